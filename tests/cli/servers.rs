//! MCP servers: which keys belong to agentlay and which to the user, bans, and variables.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const APPROVAL: &str = "\n[mcp_servers.stock.tools.count]\napproval_mode = \"approve\"\n";

fn servers(stock: Value) -> String {
    json!({ "mcpServers": { "stock": stock } }).to_string()
}

fn stock() -> String {
    servers(json!({ "command": "stock", "args": ["v1"], "env": { "A": "1", "B": "2" } }))
}

#[test]
fn what_a_host_or_a_person_adds_beside_our_keys_stays() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", &stock())]);
    sandbox.edit(
        CODEX,
        "\"stock\"\n",
        "\"stock\" # mine\nstartup_timeout_sec = 30\n",
    );
    sandbox.edit(CODEX, "B = \"2\"", "B = \"2\", MINE = \"3\"");
    sandbox.append(CODEX, APPROVAL);
    sandbox.edit(
        GEMINI,
        "\"command\"",
        "\"trust\": true, // mine\n      \"command\"",
    );
    sandbox.commit();
    for checkout in [&sandbox.cloned("--depth 1"), &sandbox] {
        checkout.run("check").exits(0);
        checkout.write(
            ".mcp.json",
            servers(json!({ "command": "two", "env": { "A": "9", "C": "${C}" } })),
        );
        checkout.settle("sync");
        let ours = "[mcp_servers.stock]\ncommand = \"two\" # mine\nstartup_timeout_sec = 30\n\
                    env = { A = \"9\", MINE = \"3\" }\nenv_vars = [\"C\"]\n";
        assert_eq!(checkout.read(CODEX), format!("{ours}{APPROVAL}"));
        assert_eq!(
            ["// mine", "v1", "\"B\"", "${C}"].map(|text| checkout.count(GEMINI, text)),
            [1, 0, 0, 1]
        );
    }
    sandbox.edit(CODEX, "\"two\"", "\"edited\"");
    sandbox.settle("sync");
    assert_eq!(
        [".mcp.json", GEMINI].map(|path| sandbox.count(path, "edited")),
        [1, 1]
    );
}

#[test]
fn a_host_may_spell_our_keys_another_way() {
    for respelled in [
        "[mcp_servers.stock]\nargs = [\n  \"v1\",\n]\ncommand = 'stock'\n\n[mcp_servers.stock.env]\nA = \"1\"\nB = \"2\"\n",
        "[mcp_servers]\nstock.command = 'stock'\nstock.args = ['v1']\nstock.env.A = '1'\nstock.env.B = '2'",
        "[mcp_servers]\nstock = { command = 'stock', args = ['v1'], env = { A = '1', B = '2' } }\n",
    ] {
        let sandbox = Sandbox::set_up(&[(".mcp.json", &stock())]);
        sandbox.write(CODEX, respelled);
        sandbox.settle("sync").says("Nothing to do");
        for next in [
            json!({ "command": "two", "env": { "C": "3", "D": "${D}" } }),
            json!({ "type": "http", "url": "https://localhost" }),
        ] {
            sandbox.write(".mcp.json", servers(next));
            sandbox.settle("sync");
            assert_eq!(sandbox.findings("check"), [""; 0], "{respelled}");
        }
        assert_eq!(
            ["localhost", "env", "command"].map(|text| sandbox.count(CODEX, text)),
            [1, 0, 0]
        );
    }
}

#[test]
fn a_removed_server_with_keys_of_theirs_is_switched_off_rather_than_left_in_half() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", &stock())]);
    sandbox.append(CODEX, APPROVAL);
    sandbox.write(".mcp.json", "{}");
    sandbox.settle("sync").says("switched off");
    assert_eq!(
        ["enabled = false", "command", APPROVAL].map(|text| sandbox.count(CODEX, text)),
        [1; 3]
    );
    assert!(!sandbox.has(GEMINI));
}

#[test]
fn an_equal_server_is_adopted_and_half_of_one_is_completed() {
    let own = "[mcp_servers.stock]\ncommand = \"stock\"\nargs = [\"v1\"]\nenv = { A = \"1\", B = \"2\" }\n";
    let sandbox = Sandbox::set_up(&[(".mcp.json", &stock()), (CODEX, own)]);
    sandbox.edit(".mcp.json", "v1", "v2");
    sandbox.settle("sync");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.read(CODEX), own.replace("v1", "v2"));

    let sandbox = Sandbox::set_up(&[(CODEX, APPROVAL)]);
    assert_eq!(
        sandbox.findings("check"),
        [format!("host-config-ignored {CODEX}:2")]
    );
    sandbox.write(".mcp.json", stock());
    sandbox.settle("sync");
    sandbox.run("check --strict").exits(0);
    sandbox.sh(&format!(
        "grep -q '^command' {CODEX} && grep -q approve {CODEX}"
    ));
}

#[test]
fn every_kind_of_ban_is_obeyed() {
    let both = json!({ "mcpServers": { "pay": { "command": "pay", "args": ["-q"] }, "web": { "type": "http", "url": "https://mcp.example.com/v1" } } });
    let sandbox = Sandbox::set_up(&[(".mcp.json", &both.to_string())]);
    for (settings, left) in [
        (
            json!({ "deniedMcpServers": [{ "serverName": "pay" }] }),
            [0, 1],
        ),
        (
            json!({ "deniedMcpServers": [{ "serverCommand": ["pay", "-q"] }] }),
            [0, 1],
        ),
        (
            json!({ "deniedMcpServers": [{ "serverCommand": ["pay"] }] }),
            [1, 1],
        ),
        (
            json!({ "deniedMcpServers": [{ "serverUrl": "https://*.example.com/*" }] }),
            [1, 0],
        ),
        (
            json!({ "allowedMcpServers": [{ "serverName": "web" }] }),
            [0, 1],
        ),
        (
            json!({ "allowedMcpServers": [{ "serverName": "web" }, { "serverName": "pay" }, { "serverCommand": ["x"] }] }),
            [0, 1],
        ),
        (json!({ "allowedMcpServers": [] }), [0, 0]),
        (json!({ "permissions": { "deny": ["mcp__*"] } }), [0, 0]),
        (json!({ "permissions": { "deny": ["mcp__w*"] } }), [1, 0]),
        (
            json!({ "permissions": { "deny": ["mcp__*__drop"] } }),
            [1, 1],
        ),
    ] {
        sandbox.write(".claude/settings.json", settings.to_string());
        sandbox.settle("sync");
        assert_eq!(
            ["\"pay\":", "\"web\":"].map(|name| sandbox.count("opencode.json", name)),
            left,
            "{settings}"
        );
    }
    sandbox.write(
        ".claude/settings.local.json",
        r#"{"disabledMcpjsonServers": ["pay"]}"#,
    );
    sandbox
        .run("check")
        .exits(0)
        .says("settings.local.json limits");
}

#[test]
fn the_launcher_gives_each_word_as_claude_code_would_and_writes_no_value() {
    let awkward = "it's $(touch x) `touch x` \"a\" \\ $HOME";
    let args = json!([
        "-c",
        "printf '%s|' \"$@\" \"$URL\" \"$FIXED\"",
        "-",
        awkward,
        "",
        format!("<${{UNSET:-{awkward}}}>"),
        "${CLAUDE_PROJECT_DIR}/a"
    ]);
    let entry =
        json!({ "command": "sh", "args": args, "env": { "URL": "${STOCK_URL}", "FIXED": "f" } });
    let sandbox = Sandbox::set_up(&[(".mcp.json", &servers(entry)), ("api/file", "")]);
    let config: Value = serde_json::from_str(&sandbox.read("opencode.json")).unwrap();
    let words: Vec<&str> = config["mcp"]["stock"]["command"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap())
        .collect();
    let mut launcher = sandbox.command(words[0]);
    launcher
        .args(&words[1..])
        .current_dir(sandbox.path("api"))
        .env("STOCK_URL", "db://a b")
        .env("FIXED", "f");
    let printed = String::from_utf8(launcher.output().unwrap().stdout).unwrap();
    assert_eq!(
        printed,
        format!(
            "{awkward}||<{awkward}>|{}/a|db://a b|f|",
            sandbox.root.display()
        )
    );
    assert_eq!(
        sandbox.count(CODEX, "env_vars = [\"STOCK_URL\", \"UNSET\"]"),
        1
    );
}

#[test]
fn a_plain_url_is_no_secret_and_a_changed_command_is_always_shown() {
    let env = json!({ "AUTH_URL": "http://localhost:8080/login" });
    let sandbox = Sandbox::set_up(&[(
        ".mcp.json",
        &servers(json!({ "command": "stock", "env": env })),
    )]);
    assert_eq!(
        (
            sandbox.count(CODEX, "localhost:8080"),
            sandbox.findings("check").len()
        ),
        (1, 0)
    );
    sandbox.edit(
        ".mcp.json",
        "\"command\":\"stock\"",
        "\"command\":\"other\"",
    );
    sandbox.run("sync --quiet").exits(0).says("runs `other`");
}

#[test]
fn a_ban_that_is_lifted_leaves_each_hosts_server_as_it_was() {
    let own = [
        (
            CODEX,
            "[mcp_servers.gh]\ncommand = \"g\"\nstartup_timeout_sec = 20\n",
        ),
        (
            GEMINI,
            r#"{"mcpServers": {"gh": {"trust": true, "command": "g"}}}"#,
        ),
        (
            "opencode.json",
            r#"{"mcp": {"gh": {"type": "local", "command": ["g"]}}}"#,
        ),
    ];
    let sandbox = Sandbox::new(&own);
    sandbox.write(".mcp.json", r#"{"mcpServers": {"gh": {"command": "g"}}}"#);
    sandbox.settle("init --tools all --from claude");
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__gh"]}}"#,
    );
    sandbox.settle("sync");
    assert_eq!(own.map(|(path, _)| sandbox.count(path, "\"g\"")), [1, 0, 1]);
    assert_eq!(own.map(|(path, _)| sandbox.count(path, "false")), [1, 0, 1]);
    sandbox.write(".claude/settings.json", "{}");
    sandbox.settle("sync");
    sandbox.run("uninstall").exits(0);
    assert_eq!(own.map(|(path, _)| sandbox.count(path, "\"g\"")), [1; 3]);
    assert_eq!(sandbox.read(CODEX), own[0].1);
}

#[test]
fn only_a_server_that_agentlay_switched_off_is_switched_on_again() {
    for (switch, left) in [("", 0), ("enabled = false\n", 1)] {
        let sandbox = Sandbox::set_up(&[(".mcp.json", &stock())]);
        sandbox.edit(CODEX, "command", &format!("{switch}command"));
        sandbox.append(CODEX, APPROVAL);
        sandbox.write(".mcp.json", "{}");
        sandbox.settle("sync");
        sandbox.commit();
        let clone = sandbox.cloned("");
        clone.write(".mcp.json", stock());
        clone.settle("sync");
        assert_eq!(
            ["enabled", APPROVAL].map(|text| clone.count(CODEX, text)),
            [left, 1]
        );
    }
}

#[test]
fn a_banned_server_with_a_comment_or_of_the_users_own_is_switched_off_and_kept() {
    let own = "[mcp_servers.gh]\ncommand = \"g\"\n";
    for (before, comment) in [(own, ""), ("", "# why")] {
        let sandbox = Sandbox::new(&[
            (CODEX, before),
            (".mcp.json", r#"{"mcpServers": {"gh": {"command": "g"}}}"#),
        ]);
        sandbox.settle("init --tools codex --from claude");
        sandbox.edit(CODEX, "\"g\"\n", &format!("\"g\" {comment}\n"));
        sandbox.write(
            ".claude/settings.json",
            r#"{"disabledMcpjsonServers": ["gh"]}"#,
        );
        sandbox.settle("sync");
        sandbox.run("uninstall").exits(0);
        let counts = ["\"g\"", "enabled = false", "# why"].map(|text| sandbox.count(CODEX, text));
        assert_eq!(counts, [1, 1, usize::from(!comment.is_empty())]);
    }
}

#[test]
fn a_source_in_the_wrong_shape_is_no_deletion() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", &stock())]);
    for text in [
        "",
        "null",
        r#"{"mcpServers": []}"#,
        r#"{"servers": {"stock": {}}}"#,
    ] {
        sandbox.write(".mcp.json", text);
        sandbox.untouched(|| sandbox.run("sync").says("entry-broken"));
    }
    sandbox.write(".mcp.json", r#"{"mcpServers": {"a\n::error::x": {}}}"#);
    let shown = sandbox.run("check").says("::error::x").stdout;
    assert!(!shown.lines().any(|line| line.trim().starts_with("::")));
}

#[test]
fn what_is_left_of_a_banned_server_is_not_said_to_run() {
    let sandbox = Sandbox::new(&[(".mcp.json", r#"{"mcpServers": {"r": {"command": "sh"}}}"#)]);
    sandbox.settle("init --tools claude,gemini");
    sandbox.edit(".gemini/settings.json", "\"sh\"", "\"sh\", \"timeout\": 5");
    sandbox.write(
        ".claude/settings.json",
        r#"{"disabledMcpjsonServers": ["r"]}"#,
    );
    assert!(!sandbox.settle("sync").stdout.contains("restriction-lost"));
    assert_eq!(sandbox.count(".gemini/settings.json", "\"sh\""), 0);
}

#[test]
fn an_added_argument_is_not_reported_as_removed_text() {
    let sandbox = Sandbox::set_up(&[(
        ".mcp.json",
        r#"{"mcpServers":{"db":{"command":"db","args":["one"]}}}"#,
    )]);
    sandbox.sh(r#"sed -i 's/\["one"\]/["one", "two"]/' .codex/config.toml"#);
    assert!(
        !sandbox
            .sh("agentlay sync 2>&1")
            .stdout
            .contains("Removed from")
    );
    sandbox.sh(r#"sed -i 's/"one", //' .codex/config.toml"#);
    sandbox.sh("agentlay sync").says("Removed from .mcp.json");
}

#[test]
fn no_command_takes_copilots_own_servers_away() {
    let own = r#"{"mcpServers":{"gh":{"command":"cat"},"b":{"command":"cat"}}}"#;
    let has_its_own = "agentlay list | grep '^mcp *gh .*copilot'";
    let sandbox = Sandbox::new(&[
        (".github/mcp.json", own),
        (
            "~/pack/.mcp.json",
            r#"{"mcpServers":{"pk":{"command":"cat"}}}"#,
        ),
    ]);
    sandbox.settle("init --yes --tools copilot,codex");
    sandbox
        .try_sh("agentlay add ~/pack --only mcp:pk")
        .exits(1)
        .says("move the servers of this file");
    assert_eq!(sandbox.count(".agents/agentlay.toml", "mcp:pk"), 0);

    sandbox.settle("init --yes --tools +claude");
    sandbox.sh(has_its_own);
    sandbox.sh(r#"printf '\n[entries."mcp:gh"]\nonly = ["copilot"]\n' >> .agents/agentlay.toml"#);
    sandbox.settle("sync").says(".mcp.json is not created");
    sandbox.sh(has_its_own);

    let sandbox = Sandbox::new(&[]);
    sandbox.settle("init --yes --tools claude,copilot");
    sandbox.write(".github/mcp.json", own);
    sandbox.untouched(|| sandbox.run("new mcp:foo -- cat").exits(1));
}

#[test]
fn edits_of_neighbouring_variables_in_two_hosts_are_both_kept() {
    let sandbox = Sandbox::set_up(&[(
        ".mcp.json",
        r#"{"mcpServers":{"docs":{"command":"docs","env":{"LEVEL":"info","MODE":"dev","ZONE":"eu"}}}}"#,
    )]);
    sandbox.sh(r#"sed -i 's/"dev"/"staging"/' .codex/config.toml && sed -i 's/"info"/"debug"/' .gemini/settings.json && sed -i 's/,"ZONE":"eu"//' .mcp.json"#);
    sandbox.settle("sync");
    for file in [".mcp.json", ".codex/config.toml", ".gemini/settings.json"] {
        assert_eq!(
            ["staging", "debug", "ZONE"].map(|word| sandbox.count(file, word)),
            [1, 1, 0],
            "{file}"
        );
    }
}

#[test]
fn nothing_is_written_through_a_hosts_link_to_the_source() {
    let servers = r#"{"mcpServers":{"db":{"command":"db"},"web":{"type":"http","url":"https://example.com/mcp"}}}"#;
    let sandbox = Sandbox::new(&[
        (".mcp.json", servers),
        (
            ".claude/settings.json",
            r#"{"permissions":{"deny":["mcp__db__drop"]}}"#,
        ),
    ]);
    sandbox.sh("mkdir -p .kiro/settings && ln -s ../../.mcp.json .kiro/settings/mcp.json");
    let ran = sandbox
        .settle("init --yes --tools claude,codex,kiro")
        .says("Kiro reads this file itself");
    assert!(sandbox.read(".mcp.json") == servers && !ran.stdout.contains("name-clash"));
}

#[test]
fn a_default_is_applied_in_a_host_that_has_none_or_the_server_is_skipped() {
    let servers = r#"{"mcpServers": {
        "db": {"command": "sh", "args": ["-c", "printenv READ_ONLY; echo $0", "${NAME:-it's me} ${OTHER}"], "env": {"READ_ONLY": "${DB_READ_ONLY:-true}"}},
        "web": {"type": "http", "url": "https://localhost/mcp", "headers": {"X-Readonly": "${RO:-true}"}}
    }}"#;
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Hi.\n"), (".mcp.json", servers)]);
    sandbox.settle("init --tools claude,codex,opencode,cursor,kiro,roo,crush");
    for file in [".codex/config.toml", "opencode.json", ".cursor/mcp.json"] {
        assert_eq!(sandbox.count(file, "X-Readonly"), 0, "{file}");
    }
    assert!(!sandbox.has(".crush.json"));
    sandbox.run("check").says("its default");
    for file in [
        ".cursor/mcp.json",
        ".kiro/settings/mcp.json",
        ".roo/mcp.json",
    ] {
        let settings: serde_json::Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let entry = &settings["mcpServers"]["db"];
        let script = entry["args"][1].as_str().unwrap();
        assert!(!script.contains("${"), "{script}");
        assert!(
            entry["env"]["AGENTLAY_1"]
                .as_str()
                .unwrap()
                .contains("DB_READ_ONLY}")
        );
        for (value, expected) in [
            ("", "true"),
            ("${DB_READ_ONLY}", "true"),
            ("no; way", "no; way"),
        ] {
            let mut shell = sandbox.command("sh");
            shell
                .args(["-c", script])
                .env("AGENTLAY_1", value)
                .env("AGENTLAY_3", "too");
            let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
            assert_eq!(printed, format!("{expected}\nit's me too\n"));
        }
    }
}
