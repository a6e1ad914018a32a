//! Personal servers with secrets, and `launch`.

use crate::sandbox::Sandbox;
use serde_json::json;

pub const SECRET: &str = "sk-live-Abc123Xyz789Qwe456Rty";
const OWN_FILE: &str = "~/.config/agentlay/mcp.json";

/// A file with one server, which runs `script` with a secret in KEY.
pub fn servers(script: &str, secret: &str) -> String {
    json!({"mcpServers": {"vault": {"command": "sh", "args": ["-c", script], "env": {"KEY": secret}}}}).to_string()
}

fn at_home(file: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Brief.\n"), (file, text)]);
    let said = sandbox
        .run("init --global --yes --tools all --verbose")
        .exits(0)
        .stdout;
    assert!(!said.contains(SECRET));
    sandbox
}

#[test]
fn other_hosts_call_launch_and_no_file_gets_the_secret() {
    for file in ["~/.claude.json", OWN_FILE] {
        let sandbox = at_home(file, &servers("echo $KEY", SECRET));
        assert_eq!(
            sandbox
                .sh(&format!("cd; grep -rl {SECRET} ."))
                .stdout
                .trim(),
            file.replace('~', ".")
        );
        assert_eq!(
            sandbox.count("~/.codex/config.toml", r#"args = ["launch", "vault"]"#),
            1
        );
        assert_eq!(
            sandbox.count("~/.claude.json", "launch"),
            usize::from(file == OWN_FILE)
        );
        sandbox.edit(file, "Abc", "New");
        sandbox.untouched(|| sandbox.run("sync --global").exits(0).says("Nothing to do"));
        sandbox.untouched(|| sandbox.run("launch vault").exits(0).says("sk-live-New"));
    }
}

#[test]
fn the_streams_the_signals_and_the_status_are_the_servers() {
    let sandbox = at_home(
        OWN_FILE,
        &servers(
            "trap 'exit 9' TERM; cat; echo err >&2; touch ready; while [ -n \"$WAIT\" ]; do sleep 0.05; done; exit 7",
            SECRET,
        ),
    );
    let ran = sandbox.try_sh("echo in | agentlay launch vault").exits(7);
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("in\n", "err\n")
    );
    sandbox.try_sh("rm ready; WAIT=1 agentlay launch vault & until [ -e ready ]; do sleep 0.05; done; kill $!; wait $!").exits(9);
}

#[test]
fn variables_and_the_folder_are_filled_in_as_the_source_says() {
    let config = format!(
        "[mcp_servers.vault]\ncommand = \"sh\"\nargs = [\"-c\", \"pwd; echo $KEY $REGION\"]\ncwd = \"/usr\"\nenv_vars = [\"REGION\"]\nenv = {{ KEY = \"{SECRET}\" }}\n"
    );
    let sandbox = at_home("~/.codex/config.toml", &config);
    assert_eq!(
        sandbox.sh("REGION=north agentlay launch vault").stdout,
        format!("/usr\n{SECRET} north\n")
    );
    assert_eq!(sandbox.count("~/.claude.json", "${REGION}"), 1);
    let sandbox = at_home(OWN_FILE, &servers("echo ${ZONE:-south} ${REGION}", SECRET));
    sandbox
        .run("launch vault")
        .exits(2)
        .says("needs the variable REGION");
    assert_eq!(
        sandbox
            .sh("ZONE='${ZONE:-}' REGION=north agentlay launch vault")
            .stdout,
        "south north\n"
    );
}

#[test]
fn nothing_of_a_project_is_started() {
    let sandbox = at_home(OWN_FILE, &servers("echo personal", SECRET));
    for file in [
        ".mcp.json",
        ".agents/mcp.json",
        "conf/agentlay/mcp.json",
        "conf/.claude.json",
    ] {
        sandbox.write(
            file,
            servers("echo project", "x").replace("}}}}", r#"}}, "other": {"command": "true"}}}"#),
        );
    }
    sandbox.run("init --yes").exits(0);
    assert_eq!(
        sandbox
            .sh("XDG_CONFIG_HOME=conf CLAUDE_CONFIG_DIR=conf agentlay launch vault")
            .stdout,
        "personal\n"
    );
    sandbox
        .run("launch other")
        .exits(2)
        .says("no personal server");
}

#[test]
fn what_cannot_be_started_is_named_without_its_secret() {
    let sandbox = at_home(OWN_FILE, &servers("true", SECRET));
    for (spoil, name, words) in [
        ("true", "valut", "did you mean \"vault\""),
        (
            "sed -i 's/\"sh\"/\"absent\"/' ~/.config/agentlay/mcp.json",
            "vault",
            "could not be started",
        ),
        (
            r#"echo '{"permissions": {"deny": ["mcp__vault"]}}' > ~/.claude/settings.json"#,
            "vault",
            "switched off",
        ),
        (
            "sed -i 's/}}}}//' ~/.config/agentlay/mcp.json",
            "vault",
            "mcp.json:1",
        ),
    ] {
        sandbox.sh(spoil);
        let ran = sandbox.run(&format!("launch {name}")).exits(2).says(words);
        assert!(ran.stdout.is_empty() && !ran.stderr.contains(SECRET));
    }
}

#[test]
fn a_limit_on_a_launched_server_travels_and_an_edit_of_the_call_is_not_carried() {
    let sandbox = at_home(OWN_FILE, &servers("true", SECRET));
    sandbox.write(
        "~/.claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__vault__drop"]}}"#,
    );
    sandbox.run("sync --global").exits(0);
    sandbox.untouched(|| sandbox.run("sync --global").exits(0));
    assert_eq!(
        sandbox.count("~/.codex/config.toml", "disabled_tools = [\"drop\"]"),
        1
    );
    sandbox.edit(
        "~/.codex/config.toml",
        "\"launch\",",
        "\"launch\", \"--quiet\",",
    );
    sandbox.untouched(|| sandbox.run("sync --global").exits(1));
}

#[test]
fn a_remote_server_with_a_secret_header_is_named_with_the_variable_to_set() {
    let text = json!({"mcpServers": {"issue-tracker": {"type": "http", "url": "https://example.com/mcp", "headers": {"Authorization": format!("Bearer {SECRET}")}}}});
    let sandbox = at_home(OWN_FILE, &text.to_string());
    sandbox
        .run("check --global")
        .says("Bearer ${ISSUE_TRACKER_TOKEN}");
    assert!(!sandbox.has("~/.codex/config.toml"));
}

#[test]
fn a_secret_on_the_command_line_goes_into_the_private_source_alone() {
    let sandbox = at_home("~/.claude.json", "{}\n");
    let new = format!("--global mcp:vault --env KEY={SECRET} -- printenv KEY");
    assert!(
        !sandbox
            .run("new --global --dry-run mcp:x --env X_TOKEN=SEKRET -- run --token Pa55word")
            .exits(0)
            .stdout
            .replace("Pa55word", "SEKRET")
            .contains("SEKRET")
    );
    assert!(
        !sandbox
            .run(&format!("new --dry-run {new}"))
            .exits(0)
            .stdout
            .contains(SECRET)
    );
    assert!(
        !sandbox
            .run(&format!("new --json {new}"))
            .exits(0)
            .stdout
            .contains(SECRET)
    );
    assert_eq!(
        (
            sandbox.mode(OWN_FILE) & 0o777,
            sandbox.run("launch vault").stdout.trim()
        ),
        (0o600, SECRET)
    );
}

#[test]
fn dotfiles_set_up_a_second_machine_and_the_first_sees_no_change() {
    for place in ["ln -s", "cp -R"] {
        let first = at_home(OWN_FILE, &servers("echo $KEY", SECRET));
        first.sh("cd; mkdir dotfiles; mv .config/agentlay .claude/CLAUDE.md dotfiles");
        let install = format!(
            "mkdir -p ~/.config ~/.claude; {place} {0}/agentlay ~/.config; {place} {0}/CLAUDE.md ~/.claude",
            first.path("~/dotfiles").display()
        );
        first.sh(&install);
        let second = Sandbox::new(&[]);
        second.sh(&install);
        first.untouched(|| second.run("sync --global").exits(0));
        for file in [
            "~/.codex/AGENTS.md",
            "~/.codex/config.toml",
            "~/.claude.json",
            "~/.config/agentlay/agentlay.lock",
        ] {
            assert_eq!(first.read(file), second.read(file), "{file}");
        }
        second.run("launch vault").says(SECRET);
        first.untouched(|| first.run("sync --global").exits(0).says("Nothing to do"));
    }
}

#[test]
fn a_dollar_sign_in_a_gemini_password_is_no_variable() {
    let settings = r#"{"mcpServers": {"ge": {"command": "printenv", "args": ["DB_PASSWORD"], "env": {"DB_PASSWORD": "Xy7$kQ9vLm2Zp"}}}}"#;
    let sandbox = Sandbox::new(&[("~/.gemini/settings.json", settings)]);
    sandbox.sh("agentlay init --global --yes --tools all && ! grep -r kQ9v ~/.claude.json ~/.codex ~/.config");
    assert_eq!(sandbox.run("launch ge").stdout, "Xy7$kQ9vLm2Zp\n");
    let without_agentlay = format!(
        "PATH=/usr/bin:/bin {} list --global",
        crate::sandbox::BINARY
    );
    sandbox
        .sh(&without_agentlay)
        .says("agentlay is not on PATH");
    sandbox.edit(
        "~/.gemini/settings.json",
        "printenv",
        "/opt/Zq81kX9f/server",
    );
    assert!(!sandbox.run("launch ge").exits(2).stderr.contains("Zq81"));
    sandbox
        .run("launch ge --dry-run")
        .exits(2)
        .says("not on PATH");
}
