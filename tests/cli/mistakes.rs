//! Mistakes that break a set-up in Claude Code or Copilot CLI. Each was seen in the real host.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

const SETTINGS: &str = ".claude/settings.json";
const AGENT: &str = ".claude/agents/scout.md";
const RULE: &str = ".claude/rules/db.md";
const COPILOT_HOOKS: &str = ".github/hooks/start.json";

fn hooks(event: &str, groups: Value) -> String {
    json!({"hooks": {event: groups}}).to_string()
}

fn handler(handler: Value) -> String {
    hooks(
        "PreToolUse",
        json!([{"matcher": "Bash", "hooks": [handler]}]),
    )
}

fn matcher(event: &str, matcher: Value) -> String {
    hooks(
        event,
        json!([{"matcher": matcher, "hooks": [{"type": "command", "command": "true"}]}]),
    )
}

fn deny(rule: &str) -> String {
    json!({"permissions": {"deny": [rule]}}).to_string()
}

fn agent(field: &str) -> String {
    format!("---\nname: scout\ndescription: Scouts.\n{field}\n---\n\nLook.\n")
}

fn rule(field: &str) -> String {
    format!("---\n{field}\n---\n\nUse indexes.\n")
}

fn set_up() -> Sandbox {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), ("db/a.sql", "")]);
    sandbox.settle("init --tools claude,copilot --no-phases");
    sandbox
}

/// Writes the file, returns the worst severity that `check` gives it, and removes it again.
fn verdict(sandbox: &Sandbox, path: &str, text: &str) -> &'static str {
    sandbox.write(path, text);
    sandbox.run("sync");
    let report = sandbox.json("check");
    let has = |severity: &&str| {
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.any(|finding| finding["path"] == path && finding["severity"] == *severity)
    };
    sandbox.sh(&format!("rm {path} && agentlay sync"));
    ["error", "warning"]
        .into_iter()
        .find(has)
        .unwrap_or("sound")
}

#[test]
fn check_fails_where_the_host_drops_the_whole_file() {
    let sandbox = set_up();
    let settings = [
        hooks(
            "PreToolUse",
            json!([{"type": "command", "command": "true"}]),
        ),
        handler(json!({"command": "true"})),
        handler(json!({"type": "shell", "command": "true"})),
        handler(json!({"type": "command"})),
        matcher("PreToolUse", json!(["Bash"])),
        handler(json!({"type": "command", "command": "true", "timeout": "30"})),
        handler(json!({"type": "command", "command": "true", "timeout": 0})),
        r#"{"permissions": {"defaultMode": "readOnly"}}"#.into(),
        r#"{"includeCoAuthoredBy": "false"}"#.into(),
        r#"{"enabledPlugins": ["a@b"]}"#.into(),
        r#"{"statusLine": "date"}"#.into(),
        r#"{"permissions": {"allow": "Bash"}}"#.into(),
        "{\n  // Ours.\n  \"model\": \"opus\"\n}".into(),
        r#"{"model": "opus",}"#.into(),
    ];
    let others = [
        (
            ".mcp.json",
            r#"{"servers": {"a": {"command": "a"}}}"#.into(),
        ),
        (COPILOT_HOOKS, r#"{"version": 1, "hooks": {},}"#.into()),
    ];
    for (path, text) in settings
        .map(|text| (SETTINGS, text))
        .into_iter()
        .chain(others)
    {
        assert_eq!(verdict(&sandbox, path, &text), "error", "{text}");
    }
}

#[test]
fn check_warns_where_the_host_ignores_a_part() {
    let sandbox = set_up();
    let copilot = |event: &str, key: &str| {
        json!({"version": 1, "hooks": {event: [{"type": "command", key: "true"}]}}).to_string()
    };
    let skill =
        "---\nname: ship\ndescription: Ships.\ndisable_model_invocation: true\n---\n\nShip.\n";
    for (path, text) in [
        (SETTINGS, matcher("preToolUse", json!("Bash"))),
        (SETTINGS, matcher("PreToolUse", json!("bash"))),
        (SETTINGS, matcher("PreToolUse", json!("Bash(echo:*)"))),
        (SETTINGS, matcher("PreToolUse", json!("(Bash|Edit"))),
        (
            SETTINGS,
            handler(json!({"type": "command", "command": "./scripts/gone.sh"})),
        ),
        (SETTINGS, deny("bash(rm *)")),
        (SETTINGS, deny("Bash(rm *")),
        (SETTINGS, deny("Shell(rm *)")),
        (SETTINGS, r#"{"deny": ["Bash(rm *)"]}"#.into()),
        (
            SETTINGS,
            r#"{"mcpServers": {"a": {"command": "a"}}}"#.into(),
        ),
        (AGENT, agent("allowed-tools: Read")),
        (AGENT, agent("disallowedTools: write, edit")),
        (AGENT, agent("tools: read, grep")),
        (AGENT, agent("tools: Read, Grpe")),
        (AGENT, agent("model: sonet")),
        (RULE, rule("paths: [\"./db/**\"]")),
        (RULE, rule("paths: [\"db/[a.sql\"]")),
        (RULE, rule("globs: db/**")),
        (RULE, rule("paths:\n  - **/*.sql")),
        (".claude/skills/ship.md", skill.into()),
        (".claude/skills/ship/SKILL.md", skill.into()),
        (
            ".mcp.json",
            r#"{"mcpServers": {"a": {"command": "npx -y a"}}}"#.into(),
        ),
        (COPILOT_HOOKS, copilot("onStart", "bash")),
        (COPILOT_HOOKS, copilot("sessionStart", "run")),
    ] {
        assert_eq!(verdict(&sandbox, path, &text), "warning", "{text}");
    }
}

#[test]
fn check_is_silent_on_files_that_work() {
    let sandbox = set_up();
    for (path, text) in [
        (
            SETTINGS,
            r#"{"env": {"PORT": 80}, "aNewerKey": [1]}"#.into(),
        ),
        (
            SETTINGS,
            format!("\u{feff}{}\r\n", deny("Bash(git push:*)")),
        ),
        (
            SETTINGS,
            matcher("PreToolUse", json!("Edit|Write|mcp__db__.*")),
        ),
        (AGENT, agent("model: claude-opus-4-5\ncolor: blue")),
        (RULE, rule("paths:\n  - \"db/**/*.{sql,md}\"")),
    ] {
        assert_eq!(verdict(&sandbox, path, &text), "sound", "{text}");
    }
}

#[test]
fn repair_mends_what_has_one_right_text_and_never_allows_more() {
    let sandbox = set_up();
    let rules = |deny: &str| {
        format!("{{\"permissions\": {{\"deny\": [\"{deny}\"], \"allow\": [\"bash(ls *)\"]}}}}\n")
    };
    for (path, broken, mended) in [
        (SETTINGS, rules("bash(rm *)"), rules("Bash(rm *)")),
        (
            SETTINGS,
            matcher("preToolUse", json!("Bash")),
            matcher("PreToolUse", json!("Bash")),
        ),
        (
            SETTINGS,
            r#"{"includeCoAuthoredBy": "false",}"#.into(),
            r#"{"includeCoAuthoredBy": false}"#.into(),
        ),
        (
            AGENT,
            agent("tools: read, Grpe"),
            agent("tools: Read, Grep"),
        ),
    ] {
        sandbox.write(path, &broken);
        sandbox.untouched(|| sandbox.run("repair --dry-run").says("@@"));
        sandbox.run("repair").exits(0);
        assert_eq!(sandbox.read(path), mended);
    }
    for (path, text) in [
        (AGENT, agent("tools: Read, bash")),
        (SETTINGS, r#"{"permissions": {"allow": "Bash"}}"#.into()),
    ] {
        sandbox.write(path, &text);
        sandbox.run("repair").says(path);
        assert_eq!(sandbox.read(path), text);
    }
    sandbox.write(SETTINGS, deny("Bash(git * push:*)"));
    sandbox.run("repair").says("host-config-ignored");
    assert_eq!(sandbox.read(SETTINGS), deny("Bash(git * push:*)"));
}

#[test]
fn a_rule_in_a_dropped_file_is_not_called_enforced() {
    let sandbox = set_up();
    let strength = |text: &str| {
        sandbox.write(SETTINGS, text);
        sandbox.json("explain claude")["guards"][0]["strength"].clone()
    };
    assert_ne!(strength(&deny("Bash(rm *)")), "missing");
    assert_eq!(
        strength(r#"{"permissions": {"deny": ["Bash(rm *)"]}, "statusLine": "date"}"#),
        "missing"
    );
}

#[test]
fn a_rule_that_matches_nothing_is_not_called_enforced() {
    for rule in [
        "Read($HOME/.ssh/**)",
        "Edit(${CLAUDE_PROJECT_DIR}/.env)",
        "Bash(git:* push)",
    ] {
        let settings = format!(r#"{{"permissions": {{"deny": ["{rule}"]}}}}"#);
        let sandbox = Sandbox::set_up(&[(".claude/settings.json", &settings)]);
        sandbox.run("check").says("does nothing in Claude Code");
        let guards = sandbox.json("explain claude")["guards"].to_string();
        assert!(!guards.contains("\"enforced\""), "{guards}");
    }
}

#[test]
fn a_file_of_cursors_that_is_not_json_fails_the_check() {
    for file in [".cursor/mcp.json", ".cursor/cli.json", ".cursor/hooks.json"] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
        sandbox.settle("init --tools claude,cursor");
        sandbox.write(file, "{\n  \"a\": 1\n  \"b\": [\n");
        sandbox.run("check").exits(1).says(file);
    }
}

#[test]
fn what_gemini_has_switched_off_altogether_is_not_offered() {
    let sandbox = Sandbox::set_up(&[
        (
            ".claude/skills/ship/SKILL.md",
            &crate::sandbox::skill("ship", "Go."),
        ),
        (
            ".claude/agents/aide.md",
            "---\nname: aide\ndescription: Helps.\n---\n\nLook.\n",
        ),
    ]);
    sandbox.write(
        ".gemini/settings.json",
        r#"{"skills": {"enabled": false}, "experimental": {"enableAgents": false}}"#,
    );
    let explained = sandbox.json("explain gemini");
    assert_eq!(explained["skills"], serde_json::json!([]));
    assert!(
        !explained["cost"].to_string().contains("aide"),
        "{explained}"
    );
    assert!(
        sandbox.json("explain claude")["cost"]
            .to_string()
            .contains("aide")
    );
}

#[test]
fn explain_and_list_follow_where_a_host_starts_and_what_it_may_use() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Bash(rm:*)", "Agent"]}}"#,
        ),
        (
            ".claude/agents/aide.md",
            "---\nname: aide\ndescription: Helps.\n---\n\nLook.\n",
        ),
        ("api/CLAUDE.md", "Api.\n"),
    ]);
    sandbox.settle("init --tools claude,codex --guards");
    let strength = |call: &str| sandbox.json(call)["guards"][0]["strength"].clone();
    assert_eq!(
        [strength("explain claude"), strength("explain claude api")],
        ["enforced", "missing"]
    );
    assert_ne!(strength("explain codex"), "missing");
    let root = std::fs::canonicalize(sandbox.path("")).unwrap();
    sandbox.write(
        "~/.codex/config.toml",
        format!("[projects.{root:?}]\ntrust_level = \"untrusted\"\n"),
    );
    assert_eq!(strength("explain codex"), "missing");
    sandbox
        .run("list aide")
        .says("switch it off")
        .says("untrusted");
}

#[test]
fn a_missing_prompt_and_a_script_that_cannot_run_are_reported() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "$CLAUDE_PROJECT_DIR/vet.sh"}]}]}}"#;
    let sandbox = Sandbox::set_up(&[(".claude/settings.json", hooks), ("vet.sh", "true\n")]);
    sandbox.run("check").exits(0).says("chmod +x vet.sh");
    sandbox.sh("chmod +x vet.sh && agentlay check --deny-warnings");
    sandbox.write(
        "opencode.json",
        r#"{"agent": {"build": {"prompt": "{file:./gone.txt}"}}}"#,
    );
    sandbox.run("check").exits(1).says("stops OpenCode");
    sandbox.run("explain opencode").says("does not start");
}

#[test]
fn a_subagent_that_claude_code_refuses_to_start_is_listed_as_broken() {
    let agent = "---\nname: aide\ndescription: Helps.\ntools: read, grep\n---\n\nLook.\n";
    Sandbox::set_up(&[(".claude/agents/aide.md", agent)])
        .run("list aide")
        .says("refuses to start it");
}

#[test]
fn list_still_shows_the_servers_while_a_settings_file_is_broken() {
    let sandbox = Sandbox::new(&[(".mcp.json", r#"{"mcpServers": {"db": {"command": "sh"}}}"#)]);
    sandbox.settle("init --tools claude,codex --no-phases");
    let servers = || {
        let listed = sandbox.run("list").stdout;
        let mut rows = listed.lines();
        rows.find(|line| line.starts_with("mcp"))
            .unwrap()
            .to_owned()
    };
    let before = servers();
    assert!(before.contains("codex"), "{before}");
    sandbox.write(".claude/settings.json", r#"{"model": "a" "theme": "b"}"#);
    assert_eq!(servers(), before);
}

#[test]
fn list_knows_a_rule_that_a_personal_setting_hides() {
    let sandbox = Sandbox::new(&[(".claude/rules/team.md", "Use tabs.\n")]);
    sandbox.settle("init --tools claude,codex --no-phases");
    sandbox.write(
        ".claude/settings.local.json",
        r#"{"claudeMdExcludes": ["**/team.md"]}"#,
    );
    let listed = sandbox.json("list");
    let mut entries = listed["entries"].as_array().unwrap().iter();
    let hosts = &entries.find(|entry| entry["name"] == "team").unwrap()["hosts"];
    assert_eq!(
        [&hosts[0]["available"], &hosts[1]["available"]],
        [false, true],
        "{hosts}"
    );
}

#[test]
fn rules_under_an_unknown_key_of_permissions_are_named() {
    let sandbox = Sandbox::set_up(&[(
        ".claude/settings.json",
        r#"{"permissions": {"blocked": ["Read(.env)"]}}"#,
    )]);
    sandbox.run("check").says("ignores `permissions.blocked`");
}

#[test]
fn a_rule_on_an_absolute_path_with_one_slash_is_not_called_enforced() {
    let sandbox = Sandbox::set_up(&[("etc/app.conf", "")]);
    for (path, is_dead) in [
        ("/Users/me/.ssh/**", true),
        ("$HOME/.ssh/**", true),
        ("$PWD/keys/**", true),
        ("/etc/**", false),
        ("/keys/**", false),
    ] {
        sandbox.sh(&format!(
            r#"echo '{{"permissions":{{"deny":["Read('"{path}"')"]}}}}' > .claude/settings.json"#
        ));
        for command in ["check", "explain claude"] {
            assert_eq!(
                sandbox.run(command).stdout.contains("starts with one `/`"),
                is_dead,
                "{command}: {path}"
            );
        }
    }
}

#[test]
fn a_matcher_with_a_glob_in_brackets_matches_nothing() {
    let sandbox = Sandbox::set_up(&[]);
    for matcher in ["Write(*.env)", "Edit(**/*.ts)", "Bash(*)"] {
        let hooks = format!(
            r#"{{"hooks":{{"PreToolUse":[{{"matcher":"{matcher}","hooks":[{{"type":"command","command":"true"}}]}}]}}}}"#
        );
        sandbox.write(".claude/settings.json", hooks);
        sandbox
            .run("check")
            .says(&format!("\"{matcher}\" matches nothing"));
    }
}

#[test]
fn a_broken_file_of_codexs_rules_or_of_the_editors_servers_is_named_with_its_line() {
    let sandbox = Sandbox::new(&[]);
    sandbox.settle("init --yes --tools all,copilot");
    for rule in [
        r#"prefix_rule(pattern = ["rm"], decision = "forbidden""#,
        r#"prefix_rule(pattern = ["rm"], decision = "deny")"#,
    ] {
        sandbox.write(".codex/rules/team.rules", format!("# Ours.\n{rule}\n"));
        sandbox
            .run("check")
            .exits(1)
            .says("team.rules:2: Codex cannot load this file");
    }
    sandbox.write(".gemini/policies/team.toml", "[[rule]]\ndecision = deny\n");
    sandbox
        .run("check")
        .says("team.toml:2: Gemini CLI cannot load this file");
    sandbox.write(".vscode/mcp.json", "{\n\"servers\": {\n");
    sandbox
        .run("check")
        .says("warning[host-config-ignored] .vscode/mcp.json:");
}
