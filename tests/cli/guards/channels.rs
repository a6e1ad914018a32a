//! The `guard-HOST` channels of `wire`.

use super::{SETTINGS, data, said, strengths};
use crate::sandbox::{Ran, Sandbox};
use serde_json::{Value, json};

const HOSTS: [&str; 4] = ["codex", "gemini", "opencode", "copilot"];
/// A hook command with every character that a shell or a host might treat as special.
const COMMAND: &str = "echo 'it'\\''s; {hooks}' \"$CLAUDE_PROJECT_DIR\" `echo a` >> log # && exit 0; x\ncat >/dev/null; exit 2";

fn project() -> Sandbox {
    let hook = |command| json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": command }] });
    let hooks = json!({ "PreToolUse": [hook(COMMAND)], "Notification": [hook("./ring")] });
    let settings = json!({ "permissions": { "deny": ["Bash(git push:*)"] }, "hooks": hooks });
    let sandbox = Sandbox::new(&[(SETTINGS, &format!("{settings:#}\n").replace('\n', "\r\n"))]);
    sandbox.settle("init --tools all,copilot --guards");
    sandbox
}

fn channel(sandbox: &Sandbox, host: &str) -> Value {
    let channels = sandbox.untouched(|| sandbox.json("wire")["channels"].take());
    let found = channels
        .as_array()
        .unwrap()
        .iter()
        .find(|channel| channel["id"] == format!("guard-{host}"));
    found.cloned().unwrap_or_default()
}

fn install(sandbox: &Sandbox, host: &str) {
    let command = channel(sandbox, host)["command"].take();
    sandbox.sh(command.as_str().unwrap());
    sandbox.untouched(|| sandbox.sh(command.as_str().unwrap()));
}

fn state(sandbox: &Sandbox, host: &str) -> Value {
    let channel = channel(sandbox, host);
    json!([channel["installed"], channel["outdated"]])
}

#[test]
fn a_channel_is_installed_once_says_when_it_is_out_of_date_and_empties_itself() {
    let sandbox = project();
    sandbox.sh(sandbox.json("wire --host claude")["channels"][0]["command"]
        .as_str()
        .unwrap());
    for host in HOSTS {
        assert_eq!(state(&sandbox, host), json!([false, false]));
        install(&sandbox, host);
        assert_eq!(strengths(&sandbox, host), ["enforced"]);
    }
    assert!(
        HOSTS
            .iter()
            .all(|host| state(&sandbox, host) == json!([true, false]))
    );
    assert_eq!(sandbox.count(".codex/hooks.json", "agentlay "), 2);
    let notes = said(&sandbox, "check", "not-shared");
    assert!(
        notes.len() == 1 && notes[0].contains("`./ring` is not adapted"),
        "{notes:?}"
    );

    sandbox.untouched(|| sandbox.run("sync").exits(0));

    sandbox.edit(SETTINGS, "exit 2\"", "exit 3\"");
    sandbox.run("wire").says("installed, but out of date");
    assert_eq!(said(&sandbox, "check", "not-shared").len(), 5);
    for host in HOSTS {
        assert_eq!(state(&sandbox, host), json!([true, true]));
        install(&sandbox, host);
    }
    assert_eq!(
        (
            sandbox.count(SETTINGS, "exit 3"),
            sandbox.count(SETTINGS, "exit 2")
        ),
        (2, 0)
    );
    sandbox
        .run("uninstall --dry-run --verbose")
        .says("kept the hook guard-codex");

    sandbox.write(SETTINGS, "{}");
    install(&sandbox, "codex");
    assert_eq!(
        (
            sandbox.count(".codex/hooks.json", "agentlay"),
            channel(&sandbox, "codex")
        ),
        (0, Value::Null)
    );
}

#[test]
fn the_command_reaches_the_shell_whole_and_once_whoever_runs_it() {
    let sandbox = project();
    HOSTS.iter().for_each(|host| install(&sandbox, host));
    let command = |file, event: &str, group: usize| {
        data(&sandbox, file)["hooks"][event][group]["hooks"][0]["command"].take()
    };
    let in_place = command(SETTINGS, "PreToolUse", 0);
    for (command, tool, variables, status) in [
        (
            command(".codex/hooks.json", "PreToolUse", 1),
            "Bash",
            &[][..],
            0,
        ),
        (
            command(".gemini/settings.json", "BeforeTool", 1),
            "run_shell_command",
            &[],
            0,
        ),
        (in_place.clone(), "Bash", &[("COPILOT_PROJECT_DIR", ".")], 0),
        (in_place.clone(), "Bash", &[], 2),
        (
            in_place,
            "Bash",
            &[("COPILOT_PROJECT_DIR", "."), ("PATH", "/usr/bin:/bin")],
            2,
        ),
    ] {
        sandbox.write("log", "");
        sandbox.write("event", json!({ "tool_name": tool }).to_string());
        let mut shell = sandbox.command("sh");
        shell
            .args(["-c", command.as_str().unwrap()])
            .env("CLAUDE_PROJECT_DIR", &sandbox.root)
            .envs(variables.iter().copied());
        let ran =
            Ran::of(shell.stdin(std::fs::File::open(sandbox.path("event")).unwrap())).exits(status);
        assert_eq!(ran.stdout.contains("\"block\""), status == 0, "{command}");
        assert_eq!(
            sandbox.read("log"),
            format!("it's; {{hooks}} {} a\n", sandbox.root.display())
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_or_is_anothers_is_left_as_it_is() {
    let sandbox = project();
    let commands = ["codex", "opencode"].map(|host| channel(&sandbox, host)["command"].take());
    sandbox.write(".opencode/plugins/agentlay-guard.js", "mine");
    sandbox.untouched(|| {
        sandbox
            .try_sh(commands[1].as_str().unwrap())
            .exits(1)
            .says("did not write this plugin")
    });
    install(&sandbox, "codex");
    sandbox.write(SETTINGS, "{");
    sandbox.untouched(|| {
        sandbox
            .try_sh(commands[0].as_str().unwrap())
            .exits(1)
            .says(".claude/settings.json:1")
    });
    sandbox
        .run("wire --host codex")
        .exits(0)
        .says("not valid JSON");
}

fn vetting(groups: &[(&str, u64)]) -> Value {
    let group = |(matcher, seconds): &(&str, u64)| json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": "./vet.sh", "timeout": seconds }] });
    json!({ "hooks": { "PreToolUse": groups.iter().map(group).collect::<Vec<_>>() } })
}

#[test]
fn a_hook_that_is_hidden_from_git_or_switched_off_is_not_carried() {
    let mut settings = vetting(&[("Bash", 5)]);
    let sandbox = Sandbox::new(&[
        (".gitignore", ".claude/\n"),
        (SETTINGS, &settings.to_string()),
    ]);
    sandbox.settle("init --tools all");
    assert_eq!(channel(&sandbox, "codex"), Value::Null);
    sandbox.write(".gitignore", "");
    assert_ne!(channel(&sandbox, "codex"), Value::Null);
    settings["disableAllHooks"] = true.into();
    sandbox.write(SETTINGS, settings.to_string());
    assert_eq!(channel(&sandbox, "codex"), Value::Null);
}

#[test]
fn a_hook_that_spells_out_a_secret_is_named_and_not_carried() {
    const SECRET: &str = "4TnB8sWc3YdF6hJa1GeU5oXi";
    let scanner =
        "grep -qE 'API_KEY=|password=[a-z0-9]+|ghp_[A-Za-z0-9]{36}' && vet --token $TOKEN";
    for command in [
        format!("notify https://hooks.slack.com/services/T04R7KQ2Z/B05XV9MLP/{SECRET}"),
        format!("API_KEY={SECRET} ./notify"),
        format!("curl -H 'Authorization: Bearer {SECRET}' localhost"),
    ] {
        let handlers =
            [&command[..], scanner].map(|command| json!({ "type": "command", "command": command }));
        let settings = json!({ "hooks": { "Stop": [{ "hooks": handlers }] } });
        let sandbox = Sandbox::new(&[(SETTINGS, &settings.to_string())]);
        let ran = sandbox.settle("init --tools all").says("secret-not-copied");
        assert!(!ran.stdout.contains(SECRET), "{}", ran.stdout);
        for host in ["codex", "gemini", "opencode"] {
            let file = sandbox.run(&format!("wire --render guard-{host}")).stdout;
            assert!(
                file.contains("API_KEY=|") && !file.contains(SECRET),
                "{file}"
            );
        }
    }
}

#[test]
fn a_hosts_own_copy_of_a_hook_counts_only_for_the_same_calls() {
    let sandbox = Sandbox::new(&[(SETTINGS, &vetting(&[("Edit|Bash", 5)]).to_string())]);
    sandbox.settle("init --tools all");
    for (matcher, is_needed) in [
        ("mcp__x", true),
        ("Bash", true),
        ("Bash|apply_patch", false),
    ] {
        sandbox.write(".codex/hooks.json", vetting(&[(matcher, 5)]).to_string());
        assert_eq!(
            !channel(&sandbox, "codex").is_null(),
            is_needed,
            "{matcher}"
        );
    }
}

#[test]
fn one_command_in_two_groups_stays_one_command() {
    let sandbox = Sandbox::new(&[(
        SETTINGS,
        &vetting(&[("Bash", 5), ("Bash|Edit", 300)]).to_string(),
    )]);
    sandbox.settle("init --tools claude,copilot");
    install(&sandbox, "copilot");
    let groups = data(&sandbox, SETTINGS)["hooks"]["PreToolUse"].take();
    let [first, second] = [0, 1].map(|at| groups[at]["hooks"][0]["command"].as_str().unwrap());
    assert!(
        first == second && first.contains("--timeout 300"),
        "{first}"
    );
}
