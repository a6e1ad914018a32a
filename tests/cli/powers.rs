//! No host gets a power that the source withheld.

use crate::sandbox::{Sandbox, skill};
use serde_json::{Value, json};

const SETTINGS: &str = ".claude/settings.json";
const DB: (&str, &str) = (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
const MANUAL: &str =
    "---\nname: ship\ndescription: Ships.\ndisable-model-invocation: true\n---\n\nGo.\n";

fn denying(rule: &str) -> String {
    json!({ "permissions": { "deny": [rule] } }).to_string()
}

fn data(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

fn agent(keys: &str) -> String {
    format!("---\nname: aide\ndescription: Helps.\n{keys}---\n\nLook.\n")
}

/// The hosts from which `check` says that something is withheld.
fn withheld(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.json("check");
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["code"] == "withheld");
    findings
        .map(|finding| {
            finding["fix"]
                .as_str()
                .unwrap()
                .split('"')
                .nth(1)
                .unwrap()
                .to_owned()
        })
        .collect()
}

#[test]
fn a_denied_tool_travels_with_its_server_and_goes_with_it() {
    let sandbox = Sandbox::new(&[DB, (SETTINGS, &denying("mcp__db__drop"))]);
    let before = sandbox.sh("git status --porcelain").stdout;
    sandbox.settle("init --tools all,cursor,copilot,qwen,kimi,kilo,pi");
    for file in [
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
        ".qwen/settings.json",
        ".kimi-code/mcp.json",
        ".pi/mcp.json",
    ] {
        assert_eq!(sandbox.count(file, "drop"), 1, "{file}");
    }
    assert!(!sandbox.has(".cursor/mcp.json"));
    assert_eq!(withheld(&sandbox), ["cursor"]);
    sandbox
        .run("check --verbose")
        .says("Copilot CLI reads this file itself");
    assert_eq!(
        sandbox.json("explain gemini")["guards"][0]["strength"],
        "enforced"
    );

    sandbox.write(SETTINGS, denying("mcp__db__drop*"));
    sandbox.settle("sync");
    assert_eq!(
        withheld(&sandbox),
        ["codex", "cursor", "gemini", "kimi", "qwen"]
    );
    assert!(!sandbox.has(".codex/config.toml"));
    sandbox.append(
        ".agents/agentlay.toml",
        "\n[entries.\"mcp:db\"]\naccept_weaker = [\"codex\", \"cursor\"]\n",
    );
    sandbox.settle("sync");
    assert_eq!(withheld(&sandbox), ["gemini", "kimi", "qwen"]);
    assert!(sandbox.has(".codex/config.toml") && sandbox.has(".cursor/mcp.json"));

    sandbox.sh("rm .agents/agentlay.toml && agentlay init --yes --tools all && agentlay uninstall");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, before);
}

#[test]
fn each_hosts_way_to_limit_a_server_reaches_codex() {
    let gemini = |more: Value| {
        json!({ "mcpServers": { "db": { "command": "db" } }, "mcp": more }).to_string()
    };
    let opencode = |permission: Value| {
        json!({ "mcp": { "db": { "type": "local", "command": ["db"] } }, "permission": permission })
            .to_string()
    };
    let hook =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash|mcp__db__drop", "hooks": [] }] } })
            .to_string();
    let policy =
        "[[rule]]\nmcpName = \"db\"\ntoolName = \"drop\"\ndecision = \"deny\"\npriority = 9\n";
    let scoped = r#"{"mcpServers": {"db": {"type": "http", "url": "https://example.test/", "oauth": {"scopes": "read list"}}}}"#;
    let denied = Some("disabled_tools = [\"drop\"]");
    let cases: [(&[(&str, &str)], _); 10] = [
        (
            &[
                DB,
                (SETTINGS, r#"{"permissions": {"ask": ["mcp__db__drop"]}}"#),
            ],
            Some("approval_mode = \"prompt\""),
        ),
        (&[DB, (SETTINGS, &hook)], Some("approval_mode = \"prompt\"")),
        (
            &[(".mcp.json", scoped)],
            Some("scopes = [\"read\", \"list\"]"),
        ),
        (
            &[(
                ".gemini/settings.json",
                &gemini(json!({ "allowed": ["other"] })),
            )],
            None,
        ),
        (
            &[
                (".gemini/settings.json", &gemini(json!({}))),
                (".gemini/policies/a.toml", policy),
            ],
            denied,
        ),
        (
            &[("opencode.json", &opencode(json!({ "db_drop": "deny" })))],
            denied,
        ),
        (
            &[(
                "opencode.json",
                &opencode(json!({ "db_*": "deny", "db_read": "allow" })),
            )],
            Some("enabled_tools = [\"read\"]"),
        ),
        (
            &[
                (".cursor/mcp.json", DB.1),
                (".cursor/cli.json", &denying("Mcp(db:drop)")),
            ],
            denied,
        ),
        (
            &[(
                ".vscode/mcp.json",
                r#"{"servers": {"db": {"command": "db", "sandboxEnabled": true}}}"#,
            )],
            None,
        ),
        (
            &[(
                ".mcp.json",
                r#"{"mcpServers": {"db": {"command": "db", "disabledTools": {"drop": true}}}}"#,
            )],
            None,
        ),
    ];
    for (files, limit) in cases {
        let sandbox = Sandbox::new(files);
        sandbox.settle("init --tools codex --from claude,gemini,opencode,cursor,copilot");
        let config = sandbox
            .has(".codex/config.toml")
            .then(|| sandbox.read(".codex/config.toml"));
        assert_eq!(
            config
                .as_ref()
                .map(|text| limit.is_some_and(|limit| text.contains(limit))),
            limit.map(|_| true),
            "{files:?}: {config:?}"
        );
        sandbox.run("uninstall").exits(0);
        assert!(!sandbox.has(".codex"), "{files:?}");
    }
}

#[test]
fn codexs_lists_of_tools_reach_the_other_hosts_or_keep_the_server_from_them() {
    let config = |key: &str| format!("[mcp_servers.db]\ncommand = \"db\"\n{key} = [\"one\"]\n");
    let sandbox = Sandbox::new(&[(".codex/config.toml", &config("disabled_tools"))]);
    sandbox.settle("init --tools all,copilot");
    assert_eq!(
        data(&sandbox, SETTINGS)["permissions"]["deny"],
        json!(["mcp__db__one"])
    );
    assert_eq!(
        data(&sandbox, ".github/copilot/settings.json")["disabledMcpServers"],
        json!(["db"])
    );
    assert_eq!(withheld(&sandbox), ["copilot"]);

    sandbox.write(".codex/config.toml", config("enabled_tools"));
    sandbox.settle("sync");
    assert_eq!(
        data(&sandbox, ".gemini/settings.json")["mcpServers"]["db"]["includeTools"],
        json!(["one"])
    );
    assert_eq!(
        data(&sandbox, "opencode.json")["permission"],
        json!({ "db_* *": { "*": "deny" }, "db_one *": { "*": "ask" } })
    );
    assert!(!sandbox.has(".mcp.json") && !sandbox.has(SETTINGS));
}

#[test]
fn a_server_is_withheld_where_its_rule_cannot_be_written_or_is_outranked() {
    for own in [
        json!({ "permission": "allow" }),
        json!({ "permission": { "db_drop *": { "*": "allow" } } }),
    ] {
        let sandbox = Sandbox::new(&[
            DB,
            (SETTINGS, &denying("mcp__db__drop")),
            ("opencode.json", &own.to_string()),
        ]);
        sandbox.settle("init --tools opencode --from claude");
        assert_eq!(data(&sandbox, "opencode.json"), own);
        assert_eq!(withheld(&sandbox), ["opencode"]);
    }
}

#[test]
fn a_damaged_file_of_rules_lifts_nothing() {
    let sandbox = Sandbox::set_up(&[DB, (SETTINGS, &denying("mcp__db__drop"))]);
    for damage in [
        "",
        "{\"permissions\": {\"de",
        "<<<<<<< a\n{}\n=======\n{}\n>>>>>>> b\n",
    ] {
        sandbox.write(SETTINGS, damage);
        sandbox.untouched(|| sandbox.run("sync").says("may ban a server"));
    }
}

#[test]
fn rules_travel_at_home_and_personal_bans_count_under_local() {
    let sandbox = Sandbox::without_git(&[
        ("~/.claude.json", DB.1),
        ("~/.claude/settings.json", &denying("mcp__db__drop")),
    ]);
    sandbox.run("init --global --tools all").exits(0);
    for file in [
        "~/.codex/config.toml",
        "~/.gemini/settings.json",
        "~/.config/opencode/opencode.json",
    ] {
        assert_eq!(sandbox.count(file, "drop"), 1, "{file}");
    }
    for file in [".claude/settings.local.json", "~/.claude/settings.json"] {
        let sandbox = Sandbox::new(&[DB]);
        sandbox.commit();
        sandbox.write(file, denying("mcp__db__drop"));
        sandbox.settle("init --local --tools opencode");
        assert_eq!(sandbox.count("opencode.json", "db_drop"), 1, "{file}");
    }
}

#[test]
fn a_personal_server_of_the_same_name_fails_check_only_where_the_two_do_harm() {
    let remote = r#"{"mcpServers": {"db": {"type": "http", "url": "https://team.example.test/"}}}"#;
    let sandbox = Sandbox::set_up(&[(".mcp.json", remote)]);
    let header = "http_headers = { Authorization = \"mine\" }";
    for (own, status) in [
        (format!("url = \"https://mine.example.test/\"\n{header}"), 1),
        ("command = \"db\"".to_owned(), 1),
        (format!("url = \"https://team.example.test/\"\n{header}"), 0),
    ] {
        sandbox.write("~/.codex/config.toml", format!("[mcp_servers.db]\n{own}\n"));
        sandbox.run("check").exits(status);
        sandbox.untouched(|| sandbox.run("sync").exits(0));
    }
}

#[test]
fn a_skill_that_only_a_person_may_start_is_kept_from_each_model() {
    let (source, switch) = (
        ".claude/skills/ship/SKILL.md",
        ".agents/skills/ship/agents/openai.yaml",
    );
    let own = source.replace("SKILL.md", "agents/openai.yaml");
    let sandbox = Sandbox::set_up(&[(source, MANUAL)]);
    assert_eq!(sandbox.count(switch, "allow_implicit_invocation: false"), 1);
    assert_eq!(
        data(&sandbox, ".gemini/settings.json")["skills"]["disabled"],
        json!(["ship"])
    );
    assert_eq!(
        data(&sandbox, "opencode.json")["permission"]["skill *"]["ship"],
        "deny"
    );
    assert_eq!(withheld(&sandbox), ["gemini"]);

    sandbox.append(switch, "interface:\n  display_name: Ship\n");
    sandbox.settle("sync");
    assert_eq!(sandbox.read(&own), "interface:\n  display_name: Ship\n");
    sandbox.settle("init --tools +amp");
    assert!(!sandbox.has(".agents/skills/ship"));
    sandbox.settle("init --tools=-amp");
    sandbox.sh(&format!("rm {own} && agentlay sync"));
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");

    let clone = sandbox.cloned("");
    clone.edit(source, "disable-model-invocation: true\n", "");
    clone.settle("sync");
    assert!(!clone.has(switch) && !clone.has(&own) && !clone.has(".gemini/settings.json"));
}

#[test]
fn codexs_switch_a_manual_rule_and_a_ban_in_the_settings_count_too() {
    let sandbox = Sandbox::set_up(&[
        (".agents/skills/ship/SKILL.md", &skill("ship", "Go.")),
        (
            ".agents/skills/ship/agents/openai.yaml",
            "policy:\n  allow_implicit_invocation: false\n",
        ),
        (
            ".cursor/rules/drill.mdc",
            "---\nalwaysApply: false\n---\nDrill.\n",
        ),
        (".claude/skills/old/SKILL.md", &skill("old", "Go.")),
        (SETTINGS, r#"{"skillOverrides": {"old": "off"}}"#),
    ]);
    assert_eq!(
        data(&sandbox, SETTINGS)["skillOverrides"],
        json!({ "old": "off", "ship": "user-invocable-only" })
    );
    assert!(
        sandbox.has(".agents/skills/drill/agents/openai.yaml")
            && !sandbox.has(".agents/skills/old")
    );
    sandbox.sh("rm .cursor/rules/drill.mdc");
    sandbox.settle("sync");
    assert!(!sandbox.has(".agents/skills/drill"));
}

#[test]
fn a_limit_that_a_host_cannot_enforce_is_stated_and_never_carried_back() {
    let (source, copy) = (".claude/agents/aide.md", ".codex/agents/aide.toml");
    let text = agent("tools: Read, Grep\n");
    let sandbox = Sandbox::set_up(&[(source, &text)]);
    assert_eq!(
        [copy, ".gemini/agents/aide.md"].map(|path| sandbox.count(path, "You are read-only")),
        [1, 0]
    );
    sandbox.edit(copy, "Look.", "Look twice.");
    sandbox.settle("sync");
    assert_eq!(sandbox.read(source), text.replace("Look.", "Look twice."));
    sandbox.edit(copy, "You are read-only", "You are free");
    sandbox.edit(copy, "twice", "thrice");
    sandbox.untouched(|| sandbox.run("sync").exits(1));
}

#[test]
fn a_subagent_gets_no_tool_that_its_own_host_keeps_from_it() {
    let hook = |matcher: &str| {
        agent(&format!(
            "hooks:\n  PreToolUse:\n    - matcher: {matcher}\n"
        ))
    };
    let tools = |list: &str| agent(&format!("tools: {list}\n"));
    let (claude, gemini, opencode) = (
        ".claude/agents/aide.md",
        ".gemini/agents/aide.md",
        ".opencode/agents/aide.md",
    );
    let copilot = ".github/agents/aide.agent.md";
    let plain = agent("");
    // Each case has the sources, the translation, and a tool that the translation must lack. If a case names no tool,
    // there must be no translation.
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, &str, &str); 10] = [
        (&[(claude, &hook("Bash|Edit"))], gemini, "run_shell_command"),
        (&[(claude, &hook("\".*\""))], gemini, ""),
        (&[(claude, &tools("{ read: true }"))], gemini, ""),
        (
            &[(claude, &plain), (SETTINGS, &denying("Agent(aide)"))],
            gemini,
            "",
        ),
        (&[(gemini, &tools("[read_file, Bash]"))], claude, "Bash"),
        (&[(gemini, &agent("kind: remote\n"))], claude, ""),
        (
            &[(
                copilot,
                &tools("['read', 'execute/getTerminalOutput', 'db/shell']"),
            )],
            claude,
            "Bash",
        ),
        (
            &[(".cursor/agents/aide.md", &agent("readonly: true\n"))],
            gemini,
            "run_shell_command",
        ),
        (
            &[
                (opencode, &plain),
                (
                    "opencode.json",
                    r#"{"agent": {"aide": {"permission": {"web*": "deny"}}}}"#,
                ),
            ],
            gemini,
            "web_fetch",
        ),
        (&[(opencode, &agent("disable: true\n"))], claude, ""),
    ];
    for (files, copy, tool) in cases {
        let sandbox = Sandbox::new(files);
        sandbox.settle("init --tools all");
        let text = sandbox.has(copy).then(|| sandbox.read(copy));
        assert_eq!(
            text.as_ref()
                .map(|text| text.contains("tools:") && !text.contains(tool)),
            (!tool.is_empty()).then_some(true),
            "{files:?}: {text:?}"
        );
    }
}

#[test]
fn a_subagents_allow_does_not_outrank_the_projects_denials_in_opencode() {
    let settings =
        json!({ "permissions": { "deny": ["mcp__db__drop", "Bash(git push *)", "Bash(rm *)"] } });
    let sandbox = Sandbox::set_up(&[
        DB,
        (SETTINGS, &settings.to_string()),
        (
            ".claude/agents/aide.md",
            &agent("tools: Bash(git *), mcp__db\n"),
        ),
    ]);
    let text = sandbox.read(".opencode/agents/aide.md");
    for (allowed, denied) in [
        ("git *: allow", "git push *: deny"),
        ("db_*: allow", "db_drop: deny"),
    ] {
        assert!(
            text.find(allowed).unwrap() < text.find(denied).unwrap(),
            "{text}"
        );
    }
    assert!(!text.contains("rm *"));
}

#[test]
fn a_mistake_in_accept_weaker_is_an_error_with_its_line() {
    let sandbox = Sandbox::set_up(&[]);
    for (text, cause) in [
        ("[entries.db]\n", ":1: \"db\" does not name an entry"),
        (
            "[entries.\"mcp:db\"]\naccept_weaker = [\"codx\"]\n",
            ":2: unknown host",
        ),
        ("[entries.\"mcp:db\"]\naccept = []\n", ":2: unknown key"),
    ] {
        sandbox.write(".agents/agentlay.toml", text);
        sandbox.run("check").exits(2).says(cause);
    }
}

#[test]
fn moving_in_keeps_each_restriction_and_starts_no_further_server() {
    let rule = (".rulesync/rules/main.md", "---\nroot: true\n---\nText.\n");
    let limited = agent("opencode:\n  permission:\n    edit: deny\n");
    let servers = json!({ "mcpServers": { "db": { "command": "db", "disabledTools": ["drop"] }, "one": { "command": "one", "targets": ["cursor"] } } });
    let sandbox = Sandbox::new(&[
        rule,
        (".rulesync/subagents/aide.md", &limited),
        (".gemini/agents/aide.md", &agent("tools: [read_file]\n")),
        (".rulesync/mcp.json", &servers.to_string()),
        (
            ".mcp.json",
            r#"{"mcpServers": {"db": {"command": "db"}, "gone": {"command": "gone"}}}"#,
        ),
    ]);
    sandbox
        .settle("init --from rulesync --tools all")
        .says("mcp:gone");
    assert_eq!(sandbox.count(".opencode/agents/aide.md", "deny"), 1);
    assert_eq!(sandbox.count(".gemini/agents/aide.md", "[read_file]"), 1);
    assert_eq!(
        ["drop", "one", "gone"]
            .map(|name| sandbox.count(".codex/config.toml", &format!("\"{name}\""))),
        [1, 0, 0]
    );

    let config =
        |switch: &str| format!("{switch}\nenabled = false\n[mcp_servers.db]\ncommand = \"db\"\n");
    for (switch, in_gemini) in [("[mcp]", false), ("[agents.codex.mcp]", true)] {
        let sandbox = Sandbox::new(&[
            (".ruler/AGENTS.md", "Text.\n"),
            (".ruler/ruler.toml", &config(switch)),
        ]);
        sandbox.settle("init --from ruler --tools all");
        assert_eq!(
            [".codex/config.toml", ".gemini/settings.json"].map(|path| sandbox.has(path)),
            [false, in_gemini]
        );
    }
}

#[test]
fn the_hook_enforces_both_sides_of_a_conflict_and_the_last_whole_version_of_a_broken_file() {
    let sandbox = Sandbox::set_up(&[(SETTINGS, &denying("Bash(old *)"))]);
    let blocks = |command: &str| {
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": command } });
        sandbox
            .sh(&format!(
                "echo '{call}' | agentlay hook codex --on before-tool"
            ))
            .stdout
            .contains("deny")
    };
    let conflict = format!(
        "<<<<<<< a\n{}\n=======\n{}\n>>>>>>> b\n",
        denying("Bash(ours *)"),
        denying("Bash(theirs *)")
    );
    for (text, blocked) in [
        (conflict.as_str(), [false, true, true]),
        ("", [true, false, false]),
        ("{\"permissions\": {\"deny\": [,", [true, false, false]),
    ] {
        sandbox.write(SETTINGS, text);
        assert_eq!(["old", "ours", "theirs"].map(blocks), blocked, "{text}");
        assert!(!blocks("ls"));
    }
    sandbox.commit();
    assert!(blocks("old"));
}

#[test]
fn a_fetch_keeps_to_the_users_ban_on_a_protocol() {
    let pack = Sandbox::new(&[("skills/s/SKILL.md", &skill("s", "Go."))]);
    pack.commit();
    let sandbox = Sandbox::set_up(&[]);
    let add = format!("agentlay add file://{} --list", pack.root.display());
    sandbox
        .try_sh(&format!("GIT_ALLOW_PROTOCOL=https {add}"))
        .exits(2);
    sandbox.sh("git config --global protocol.allow never");
    sandbox.try_sh(&add).exits(2);
    sandbox.sh("git config --global protocol.file.allow always");
    sandbox.sh(&add);
}

#[test]
fn a_wildcard_before_a_tools_name_bans_every_tool_that_it_matches() {
    for (pattern, rule) in [
        ("*_delete", "mcp__db__*_delete"),
        ("*_delete_*", "mcp__db__*_delete_*"),
        ("d?_drop", "mcp__db__drop"),
    ] {
        let config = json!({ "mcp": { "db": { "type": "local", "command": ["db"] } }, "permission": { pattern: "deny" } });
        let sandbox = Sandbox::new(&[("opencode.json", &config.to_string())]);
        sandbox.settle("init --tools all");
        assert!(sandbox.read(SETTINGS).contains(rule), "{pattern}");
        let expected: &[&str] = if rule.contains('*') {
            &["codex", "gemini"]
        } else {
            &[]
        };
        assert_eq!(withheld(&sandbox), expected, "{pattern}");
    }
}

#[test]
fn a_skill_is_hidden_under_the_name_that_each_host_gives_it() {
    let sandbox = Sandbox::new(&[(".claude/skills/deploy/SKILL.md", MANUAL)]);
    sandbox.settle("init --tools all");
    assert_eq!(
        data(&sandbox, ".gemini/settings.json")["skills"]["disabled"],
        json!(["ship"])
    );
    assert_eq!(
        data(&sandbox, "opencode.json")["permission"]["skill *"],
        json!({ "ship": "deny" })
    );
}

#[test]
fn a_server_that_is_left_to_the_user_keeps_its_bans() {
    let sandbox = Sandbox::new(&[DB, (SETTINGS, &denying("mcp__db__drop"))]);
    sandbox.settle("init --tools all");
    sandbox.sh(r#"sed -i 's/= "db"/= "own"/' .codex/config.toml; sed -i 's/^\( *\)"db"$/\1"own"/; s/\["db"\]/["own"]/' opencode.json"#);
    sandbox.sh("agentlay uninstall");
    for file in [".codex/config.toml", "opencode.json"] {
        assert_eq!(
            [sandbox.count(file, "own"), sandbox.count(file, "drop")],
            [1, 1],
            "{file}"
        );
    }
    assert!(!sandbox.has(".gemini/settings.json"));
}

#[test]
fn rulesyncs_limits_for_one_host_are_kept() {
    let sandbox = Sandbox::new(&[
        (
            ".rulesync/subagents/aide.md",
            &agent("targets: [opencode]\nopencode:\n  permission:\n    bash: deny\n"),
        ),
        (
            ".rulesync/skills/ship/SKILL.md",
            "---\nname: ship\ndescription: Ships.\ncodexcli:\n  policy:\n    allow_implicit_invocation: false\n---\nGo.\n",
        ),
    ]);
    sandbox.settle("init --from rulesync --tools all");
    assert!(
        sandbox
            .read(".claude/agents/aide.md")
            .contains("disallowedTools: Bash")
    );
    assert!(sandbox.has(".agents/skills/ship/agents/openai.yaml"));
    assert_eq!(
        sandbox.count(
            ".claude/skills/ship/SKILL.md",
            "disable-model-invocation: true"
        ),
        1
    );
}

#[test]
fn an_annotated_translation_does_not_stay_in_use_unasked() {
    let ban = r#"echo '{"permissions": {"deny": ["Agent(scout)"]}}' > .claude/settings.json"#;
    let except =
        r#"printf '[entries."subagent:scout"]\nexcept = ["codex"]\n' >> .agents/agentlay.toml"#;
    let copy = ".codex/agents/scout.toml";
    for (withdrawal, side) in [ban, except]
        .iter()
        .flat_map(|it| [(it, "source"), (it, "copy")])
    {
        let source = "---\nname: scout\ndescription: Finds code.\n---\n\nFind code.\n";
        let sandbox = Sandbox::set_up(&[(".claude/agents/scout.md", source)]);
        sandbox.append(copy, "# Reviewed.\n");
        sandbox.run("sync").exits(0);
        let removal = sandbox.untouched(|| sandbox.run("remove subagent:scout"));
        removal.exits(1).says("nothing is removed");

        sandbox.sh(withdrawal);
        sandbox.run("check").exits(1);
        let question = sandbox.untouched(|| sandbox.run("sync").exits(1));
        question.says("must no longer get this entry");
        sandbox
            .run(&format!("sync {copy} --prefer {side}"))
            .exits(0);
        assert_eq!(sandbox.has(copy), side == "copy", "{withdrawal}");
        sandbox.settle("sync");
    }
}

#[test]
fn uninstall_leaves_no_copy_of_a_limited_skill_without_its_limits() {
    let source = ".claude/skills/deploy/SKILL.md";
    let text =
        "---\nname: deploy\ndescription: Deploys.\ndisable-model-invocation: true\n---\n\nGo.\n";
    let sandbox = Sandbox::set_up(&[(source, text)]);
    sandbox.append(".agents/skills/deploy/SKILL.md", "One more step.\n");
    sandbox.untouched(|| {
        sandbox
            .run("uninstall --yes")
            .exits(1)
            .says("agentlay sync")
    });
    sandbox.sh("agentlay sync && agentlay uninstall --yes");
    assert!(!sandbox.has(".agents/skills/deploy"));
    assert_eq!(sandbox.count(source, "One more step."), 1);
}

#[test]
fn a_translation_that_is_saved_without_its_limits_does_not_widen_the_source_unasked() {
    let source = "---\nname: scout\ndescription: Finds.\ndisallowedTools: Bash\n---\n\nFind.\n";
    let sandbox = Sandbox::set_up(&[(".claude/agents/scout.md", source)]);
    let bare = "---\ndescription: Finds.\nmode: subagent\n---\n\nFind more.\n";
    sandbox.write(".opencode/agents/scout.md", bare);
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("lift the limits"));
    sandbox.settle("sync --prefer source");
    assert_eq!(sandbox.read(".claude/agents/scout.md"), source);
}

#[test]
fn a_ban_in_any_of_an_entrys_hosts_keeps_it_from_the_others() {
    let page = crate::sandbox::skill("x", "Go.");
    let codex_switch = "[[skills.config]]\nname = \"x\"\nenabled = false\n";
    for (source, text, settings, ban, copy) in [
        (
            "~/.copilot/mcp-config.json",
            r#"{"mcpServers": {"x": {"command": "x", "args": [], "tools": ["*"]}}}"#,
            "~/.copilot/settings.json",
            r#"{"disabledMcpServers": ["x"]}"#,
            "~/.claude.json",
        ),
        (
            "~/.copilot/skills/x/SKILL.md",
            &page,
            "~/.copilot/settings.json",
            r#"{"disabledSkills": ["x"]}"#,
            "~/.claude/skills/x",
        ),
        (
            "~/.agents/skills/x/SKILL.md",
            &page,
            "~/.codex/config.toml",
            codex_switch,
            "~/.claude/skills/x",
        ),
        (
            ".opencode/agents/x.md",
            &page,
            "opencode.json",
            r#"{"permission": {"task": {"x": "deny"}}}"#,
            ".claude/agents/x.md",
        ),
        (
            ".gemini/agents/x.md",
            &page,
            ".gemini/policies/own.toml",
            "[[rule]]\ntoolName = \"x\"\ndecision = \"deny\"\n",
            ".claude/agents/x.md",
        ),
    ] {
        let flag = if source.starts_with('~') {
            "--global"
        } else {
            ""
        };
        let sandbox = Sandbox::new(&[(source, text)]);
        sandbox
            .run(&format!("init {flag} --yes --tools claude,codex"))
            .exits(0);
        assert!(sandbox.has(copy), "{source}");
        sandbox.write(settings, ban);
        let said = sandbox.run(&format!("sync {flag}")).exits(0).stdout;
        assert!(
            !sandbox.has(copy) && !said.contains("not in force"),
            "{source}: {said}"
        );
    }
}

#[test]
fn a_prompt_that_copilot_runs_in_another_agent_states_that_limit() {
    let prompt = |agent: &str| format!("---\ndescription: Asks.\nagent: {agent}\n---\nReview.\n");
    let sandbox = Sandbox::new(&[
        (".github/prompts/a.prompt.md", &prompt("ask")),
        (".github/prompts/b.prompt.md", &prompt("agent")),
    ]);
    let mut found = sandbox.findings("init --yes --tools claude");
    found.retain(|finding| finding.starts_with("restriction-lost"));
    assert!(
        found.len() == 1 && found[0].contains("a.prompt.md"),
        "{found:?}"
    );
}

#[test]
fn a_codex_subagents_limits_on_a_server_are_translated() {
    let agent = "name = \"docs\"\ndescription = \"Reads.\"\ndeveloper_instructions = \"Read.\"\n\
                 [mcp_servers.db]\ncommand = \"db\"\ndisabled_tools = [\"drop\"]\n[mcp_servers.web]\ncommand = \"web\"\nenabled = false\n";
    let sandbox = Sandbox::set_up(&[(".codex/agents/docs.toml", agent)]);
    assert_eq!(
        sandbox.count(
            ".claude/agents/docs.md",
            "disallowedTools: mcp__db__drop, mcp__web"
        ),
        1
    );
}

#[test]
fn an_emptied_or_mistyped_settings_file_lifts_no_ban() {
    let (settings, page) = (".claude/settings.json", crate::sandbox::skill("x", "Go."));
    for (bans, damaged) in [
        (r#"{"permissions": {"deny": ["Skill(x)", "Agent(x)"]}}"#, ""),
        (
            r#"{"disabledMcpjsonServers": ["db"]}"#,
            r#"{"disabledMcpjsonServers": "db"}"#,
        ),
    ] {
        let sandbox = Sandbox::set_up(&[
            (".claude/agents/x.md", &page),
            (".claude/skills/x/SKILL.md", &page),
            (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#),
            (settings, bans),
        ]);
        sandbox.write(settings, damaged);
        sandbox.run("sync");
        assert_eq!(
            sandbox.sh("git status --porcelain").stdout,
            format!(" M {settings}\n")
        );
    }
}

#[test]
fn a_host_that_reads_a_reserved_skill_itself_is_limited_or_named() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/skills/x/SKILL.md",
            &crate::sandbox::skill("x", "Go."),
        ),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Skill(x)"]}}"#,
        ),
    ]);
    sandbox
        .settle("init --yes --tools claude,copilot,opencode")
        .says("Copilot CLI reads this skill itself");
    assert_eq!(
        (
            sandbox.count("opencode.json", "\"x\""),
            sandbox.count(".claude/settings.json", "skillOverrides")
        ),
        (1, 0)
    );
}

#[test]
fn a_codex_subagent_without_a_shell_or_a_search_gets_neither_elsewhere() {
    let agent = "name = \"ex\"\ndescription = \"Offline.\"\ndeveloper_instructions = \"Go.\"\nweb_search = \"disabled\"\n[features]\nshell_tool = false\n";
    let sandbox = Sandbox::set_up(&[(".codex/agents/ex.toml", agent)]);
    assert_eq!(
        sandbox.count(".claude/agents/ex.md", "disallowedTools: WebSearch, Bash"),
        1
    );
}

#[test]
fn list_and_explain_agree_with_the_bans_that_travelled() {
    let page = crate::sandbox::skill("x", "Go.");
    let sandbox = Sandbox::new(&[
        (
            ".claude/skills/s/SKILL.md",
            &crate::sandbox::skill("s", "Go."),
        ),
        (".claude/agents/x.md", &page),
        (
            ".cursor/rules/man.mdc",
            "---\nalwaysApply: false\n---\nDeploy.\n",
        ),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "sh"}}}"#),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Skill(s)", "Agent(x)", "mcp__a"]}}"#,
        ),
    ]);
    sandbox
        .settle("init --yes --tools claude,opencode,gemini,copilot")
        .says("Copilot CLI reads this subagent itself");
    let strengths = |host: &str| {
        sandbox
            .run(&format!("explain {host}"))
            .stdout
            .matches("missing")
            .count()
    };
    assert_eq!((strengths("opencode"), strengths("copilot")), (0, 3));
    sandbox.run("list man").says("in gemini: switched-off");
}

#[test]
fn an_ask_rule_on_a_skill_and_a_hook_on_a_tool_of_any_server_travel() {
    let settings = r#"{"permissions": {"ask": ["Skill(x)"]},
        "hooks": {"PreToolUse": [{"matcher": "mcp__.*__write_file", "hooks": [{"type": "command", "command": "exit 2"}]}]}}"#;
    let sandbox = Sandbox::set_up(&[
        (
            ".claude/skills/x/SKILL.md",
            &crate::sandbox::skill("x", "Go."),
        ),
        (".mcp.json", r#"{"mcpServers": {"fs": {"command": "fs"}}}"#),
        (".claude/settings.json", settings),
    ]);
    assert!(sandbox.has(".agents/skills/x/agents/openai.yaml"));
    assert_eq!(sandbox.count(".codex/config.toml", "write_file"), 1);
}

#[test]
fn a_ban_for_opencodes_main_agent_travels_with_the_server() {
    let server = json!({ "db": { "type": "local", "command": ["db"] } });
    let ban = json!({ "permission": { "db_drop": "deny" } });
    let cases = [
        (json!({ "mcp": server, "agent": { "build": ban } }), "", 1),
        (
            json!({ "mcp": server, "default_agent": "lead", "agent": { "lead": ban } }),
            "",
            1,
        ),
        (json!({ "mcp": server }), "tools:\n  db_drop: false\n", 1),
        (json!({ "mcp": server, "agent": { "plan": ban } }), "", 0),
    ];
    for (config, keys, bans) in cases {
        let sandbox = Sandbox::new(&[
            ("opencode.json", &config.to_string()),
            (
                ".opencode/agents/build.md",
                &format!("---\ndescription: Builds.\nmode: primary\n{keys}---\n\nBuild.\n"),
            ),
        ]);
        sandbox.settle("init --tools opencode,codex --from opencode");
        assert_eq!(
            sandbox.count(".codex/config.toml", "drop"),
            bans,
            "{config}"
        );
    }
}

#[test]
fn a_tool_that_any_hosts_hook_vets_needs_approval_elsewhere() {
    let hook = |event: &str, matcher: &str| json!({ event: [{ "matcher": matcher, "command": "vet", "hooks": [{ "type": "command", "command": "vet" }] }] });
    let servers = json!({ "my-db": { "command": "db" } });
    let cases = [
        (
            "gemini",
            vec![(
                ".gemini/settings.json",
                json!({ "mcpServers": servers, "hooks": hook("BeforeTool", "mcp_my-db_drop") })
                    .to_string(),
            )],
        ),
        (
            "codex",
            vec![
                (
                    ".codex/config.toml",
                    "[mcp_servers.my-db]\ncommand = \"db\"\n".to_owned(),
                ),
                (
                    ".codex/hooks.json",
                    json!({ "hooks": hook("PreToolUse", "^mcp__my_db__drop$") }).to_string(),
                ),
            ],
        ),
        (
            "cursor",
            vec![
                (
                    ".cursor/mcp.json",
                    json!({ "mcpServers": servers }).to_string(),
                ),
                (
                    ".cursor/hooks.json",
                    json!({ "version": 1, "hooks": hook("preToolUse", "Shell|MCP:drop") })
                        .to_string(),
                ),
            ],
        ),
    ];
    for (host, files) in cases {
        let sandbox = Sandbox::new(&Vec::from_iter(
            files.iter().map(|(path, text)| (*path, text.as_str())),
        ));
        sandbox.settle(&format!("init --tools {host},claude --from {host}"));
        assert_eq!(
            data(&sandbox, SETTINGS)["permissions"]["ask"],
            json!(["mcp__my-db__drop"]),
            "{host}"
        );
    }
}

#[test]
fn a_gemini_policy_on_one_subagent_limits_its_translations() {
    for (subagent, decision, is_limited) in [
        ("aide", "deny", true),
        ("aide", "ask_user", true),
        ("other", "deny", false),
    ] {
        let policy = format!(
            "[[rule]]\nsubagent = \"{subagent}\"\ntoolName = \"run_shell_command\"\ndecision = \"{decision}\"\npriority = 100\n"
        );
        let sandbox = Sandbox::new(&[
            (".gemini/agents/aide.md", &agent("")),
            (".gemini/policies/own.toml", &policy),
        ]);
        sandbox.settle("init --tools gemini,claude --from gemini");
        let translation = sandbox.read(".claude/agents/aide.md");
        assert_eq!(
            translation.contains("disallowedTools: Bash"),
            is_limited,
            "{translation}"
        );
    }
}

#[test]
fn a_list_of_allowed_patterns_never_becomes_an_empty_list() {
    let config = |tools: Value| {
        json!({ "mcp": { "db": { "type": "local", "command": ["db"] } }, "tools": tools })
            .to_string()
    };
    let sandbox = Sandbox::new(&[(
        "opencode.json",
        &config(json!({ "db_*": false, "db_get_*": true })),
    )]);
    sandbox.settle("init --from opencode --tools opencode,crush,codex");
    assert_eq!(withheld(&sandbox), ["codex", "crush"]);
    sandbox.write(
        "opencode.json",
        config(json!({ "db_*": false, "db_get_*": true, "db_ls": true })),
    );
    sandbox.settle("sync --verbose").says("its tools `get_*`");
    assert_eq!(
        data(&sandbox, ".crush.json")["mcp"]["db"]["enabled_tools"],
        json!(["ls"])
    );
}

#[test]
fn no_clone_gets_a_copy_whose_limit_git_ignores() {
    let sandbox = Sandbox::new(&[
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"db": {"command": "db", "excludeTools": ["drop"]}}}"#,
        ),
        (".gitignore", ".claude/\n"),
    ]);
    sandbox
        .settle("init --tools claude,gemini --from gemini")
        .says("in a fresh clone");
    assert!(!sandbox.has(".mcp.json"));
    sandbox.append(".gitignore", ".mcp.json\n");
    sandbox.settle("sync");
    assert_eq!(
        (
            sandbox.count(".mcp.json", "command"),
            sandbox.count(SETTINGS, "drop")
        ),
        (1, 1)
    );

    let sandbox = Sandbox::new(&[
        (".claude/skills/ship/SKILL.md", MANUAL),
        (".gitignore", ".gemini/\n"),
    ]);
    sandbox.settle("init --tools claude,gemini");
    assert!(!sandbox.has(".agents/skills/ship"));
}

#[test]
fn a_rule_that_only_cursors_cli_reads_does_not_earn_it_the_server() {
    let sandbox = Sandbox::new(&[DB, (SETTINGS, &denying("mcp__db__drop"))]);
    sandbox.settle("init --tools claude,cursor --guards");
    assert!(!sandbox.has(".cursor/mcp.json"));
}

#[test]
fn kiros_scopes_travel_with_its_server() {
    let scopes = json!({ "oauthScopes": ["files:read"] });
    for mut server in [json!({ "oauth": scopes }), scopes] {
        server["url"] = "https://example.com/mcp".into();
        let sandbox = Sandbox::new(&[(
            ".kiro/settings/mcp.json",
            &json!({ "mcpServers": { "files": server } }).to_string(),
        )]);
        sandbox.settle("init --tools claude,codex --from kiro");
        assert_eq!(
            (
                sandbox.count(".mcp.json", "files:read"),
                sandbox.count(".codex/config.toml", "files:read")
            ),
            (1, 1)
        );
    }
}

#[test]
fn a_skill_keeps_its_limit_when_its_host_stops_being_a_source() {
    let sandbox = Sandbox::set_up(&[
        (".claude/skills/ship/SKILL.md", &skill("ship", "Go.")),
        (
            SETTINGS,
            r#"{"skillOverrides": {"ship": "user-invocable-only"}}"#,
        ),
    ]);
    sandbox.settle("init --from +codex,-claude");
    assert!(sandbox.has(".agents/skills/ship/agents/openai.yaml"));
}

#[test]
fn geminis_ban_on_a_bare_tool_name_travels_with_each_server() {
    let settings = json!({ "mcpServers": { "gh": { "command": "gh" } }, "tools": { "exclude": ["merge_pull_request", "web_fetch", "ShellTool(rm)"] } });
    let sandbox = Sandbox::new(&[(".gemini/settings.json", &settings.to_string())]);
    sandbox.settle("init --tools gemini,codex --from gemini");
    assert_eq!(
        sandbox.count(
            ".codex/config.toml",
            "disabled_tools = [\"merge_pull_request\"]"
        ),
        1
    );
}

#[test]
fn deny_rules_that_are_not_in_a_list_lift_no_limit() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/agents/x.md",
            "---\nname: x\ndescription: d\n---\nDo.\n",
        ),
        (
            ".claude/skills/deploy/SKILL.md",
            "---\nname: deploy\ndescription: d\n---\nDo.\n",
        ),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Skill(deploy)", "Agent(x)"]}}"#,
        ),
    ]);
    sandbox.settle("init --tools all");
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": "Skill(deploy), Agent(x)"}}"#,
    );
    sandbox.run("sync").says("permissions.deny");
    assert!(!sandbox.has(".opencode/agents/x.md"));
    assert!(sandbox.has(".agents/skills/deploy/agents/openai.yaml"));
}

#[test]
fn a_server_with_scopes_stays_out_of_a_file_that_a_host_would_read_without_them() {
    let config = "[mcp_servers.oa]\nurl = \"https://example.com/m\"\nscopes = [\"read\"]\n";
    for (hosts, is_shared) in [
        ("claude", true),
        ("claude,kimi", false),
        ("claude,windsurf", false),
    ] {
        let sandbox = Sandbox::new(&[(".codex/config.toml", config)]);
        sandbox.settle(&format!("init --tools codex,{hosts}"));
        assert_eq!(sandbox.has(".mcp.json"), is_shared, "{hosts}");
    }
}

#[test]
fn broken_settings_that_stop_one_host_take_no_skill_from_the_others() {
    let skill = "---\nname: deploy\ndescription: d\ndisable-model-invocation: true\n---\nDo.\n";
    let sandbox = Sandbox::set_up(&[(".claude/skills/deploy/SKILL.md", skill)]);
    sandbox.append(".gemini/settings.json", "}");
    sandbox.untouched(|| sandbox.run("check").exits(1));
    sandbox.run("sync");
    assert!(sandbox.has(".agents/skills/deploy/SKILL.md"));
}

#[test]
fn a_server_is_withheld_where_an_agents_allow_rule_would_outrank_its_ban() {
    for (file, text, is_withheld) in [
        (
            "opencode.json",
            r#"{"agent":{"build":{"permission":{"*":"allow"}}}}"#,
            true,
        ),
        (
            "opencode.json",
            r#"{"agent":{"dba":{"tools":{"db*":true}}}}"#,
            true,
        ),
        (
            ".opencode/agents/build.md",
            "---\nmode: primary\npermission:\n  db_*: allow\n---\nBuild.\n",
            true,
        ),
        (
            "opencode.json",
            r#"{"agent":{"build":{"permission":{"bash":"allow","db_query":"allow"}}}}"#,
            false,
        ),
        (
            "opencode.json",
            r#"{"agent":{"build":{"disable":true,"permission":{"*":"allow"}}}}"#,
            false,
        ),
    ] {
        let sandbox = Sandbox::new(&[
            (
                ".mcp.json",
                r#"{"mcpServers":{"db":{"command":"db-server"}}}"#,
            ),
            (
                ".claude/settings.json",
                r#"{"permissions":{"deny":["mcp__db__drop"]}}"#,
            ),
            (file, text),
        ]);
        sandbox.settle("init --yes --tools claude,opencode");
        assert_eq!(
            sandbox.count("opencode.json", "db-server") == 0,
            is_withheld,
            "{text}"
        );
    }
}

#[test]
fn a_hook_on_a_servers_tool_counts_in_every_host_that_has_hooks() {
    let servers = r#"{"mcpServers":{"db":{"command":"db-server"}}}"#;
    let event = |matcher| {
        format!(
            r#"{{"PreToolUse":[{{"matcher":"{matcher}","hooks":[{{"type":"command","command":"exit 2"}}]}}]}}"#
        )
    };
    let wrapped = |matcher| format!(r#"{{"hooks":{}}}"#, event(matcher));
    let augment =
        wrapped("mcp:drop_db").replacen('{', r#"{"mcpServers":{"db":{"command":"db-server"}},"#, 1);
    let copilot = r#"{"version":1,"hooks":{"preToolUse":[{"type":"command","matcher":"db-drop","bash":"exit 2"}]}}"#;
    for (host, source, file, text) in [
        (
            "droid",
            ".factory/mcp.json",
            ".factory/settings.json",
            wrapped("mcp__db__drop"),
        ),
        (
            "droid",
            ".factory/mcp.json",
            ".factory/hooks.json",
            event("mcp__db__drop"),
        ),
        (
            "windsurf",
            ".devin/mcp_config.json",
            ".devin/hooks.v1.json",
            event("^mcp__db__drop$"),
        ),
        (
            "augment",
            ".augment/settings.json",
            ".augment/settings.json",
            augment,
        ),
        (
            "copilot",
            ".github/mcp.json",
            ".github/hooks/vet.json",
            copilot.to_owned(),
        ),
    ] {
        let sandbox = Sandbox::new(&[(source, servers), (file, &text)]);
        sandbox.settle(&format!("init --yes --tools {host},opencode"));
        let settings = sandbox.read("opencode.json").replace([' ', '\n'], "");
        assert!(
            settings.contains("db-server") && settings.contains(r#""db_drop*":{"*":"ask"}"#),
            "{file}: {settings}"
        );
    }
}

#[test]
fn a_host_that_reads_the_source_and_ignores_its_list_of_tools_is_named() {
    let sandbox = Sandbox::new(&[(
        ".mcp.json",
        r#"{"mcpServers":{"db":{"command":"db","enabledTools":["query"]}}}"#,
    )]);
    sandbox
        .run("init --yes --tools claude,copilot")
        .says("Copilot CLI reads this file itself, and runs the server \"db\" without its limit");
}

#[test]
fn a_skill_that_runs_in_a_limited_subagent_is_named() {
    for (agent, count) in [("Explore", 1), ("general-purpose", 0)] {
        let skill = format!(
            "---\nname: s\ndescription: Looks.\ncontext: fork\nagent: {agent}\n---\nLook.\n"
        );
        let sandbox = Sandbox::set_up(&[(".claude/skills/s/SKILL.md", &skill)]);
        assert_eq!(
            sandbox
                .run("check --verbose")
                .stdout
                .matches("`agent`")
                .count(),
            count,
            "{agent}"
        );
    }
}

#[test]
fn a_subagent_keeps_a_denial_whatever_becomes_of_the_servers_files() {
    let files = [
        (".mcp.json", r#"{"mcpServers":{"db":{"command":"dbs"}}}"#),
        (
            ".claude/settings.json",
            r#"{"permissions":{"deny":["mcp__db__drop"]}}"#,
        ),
        (
            ".claude/agents/ro.md",
            "---\nname: ro\ndescription: Reads.\ntools: Read, mcp__db\n---\nRead.\n",
        ),
    ];
    // Without `.mcp.json`, the server may be a personal one.
    for step in [
        "sed -i 's/}$//' .mcp.json",
        "sed -i 's/}$//' .claude/settings.json",
        ": > .claude/settings.json",
        "rm .mcp.json",
    ] {
        let sandbox = Sandbox::set_up(&files);
        sandbox.sh(step);
        sandbox.run("sync");
        assert_eq!(
            sandbox.count(".opencode/agents/ro.md", "db_drop: deny"),
            1,
            "{step}"
        );
    }
}

#[test]
fn a_broken_settings_file_shares_nothing_that_it_had_switched_off() {
    for step in [
        "sed -i 's/}$//' .claude/settings.json",
        ": > .claude/settings.json",
    ] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "Top.\n"),
            (
                ".claude/settings.json",
                r#"{"skillOverrides":{"risky":"off"},"claudeMdExcludes":["**/old.md"]}"#,
            ),
            (
                ".claude/skills/risky/SKILL.md",
                "---\nname: risky\ndescription: Risks.\n---\nGo.\n",
            ),
            (".claude/rules/old.md", "An old rule.\n"),
        ]);
        sandbox.sh(step);
        sandbox.run("sync");
        assert!(
            !sandbox.has(".agents/skills/risky") && sandbox.count("AGENTS.md", "An old rule.") == 0,
            "{step}"
        );
    }
}

#[test]
fn a_subagent_that_is_limited_after_git_came_to_ignore_it_loses_its_old_copies() {
    let sandbox = Sandbox::set_up(&[(
        ".claude/agents/s.md",
        "---\nname: s\ndescription: Looks.\n---\nLook.\n",
    )]);
    sandbox.sh("echo .claude/ >> .gitignore && git rm -rq --cached .claude && agentlay sync");
    assert!(sandbox.has(".opencode/agents/s.md"));
    sandbox.sh("sed -i '/^name/a tools: Read' .claude/agents/s.md");
    sandbox.run("sync").says("is withheld from OpenCode");
    assert!(!sandbox.has(".opencode/agents/s.md"));
}

#[test]
fn excluding_a_narrowing_translation_keeps_the_warning_on_the_host_that_reads_the_source() {
    let agent = "---\nname: c\ndescription: Reads.\ntools: Read, Grep\n---\nRead.\n";
    let sandbox = Sandbox::new(&[(".claude/agents/c.md", agent)]);
    sandbox.settle("init --yes --tools claude,cursor");
    sandbox
        .run("check")
        .says("move it out of .claude/agents, which Cursor reads itself");
    sandbox.sh(
        r#"sed -i '1i exclude = [".cursor/agents/c.md"]' .agents/agentlay.toml && agentlay sync"#,
    );
    sandbox
        .run("check")
        .says("the limits that the excluded .cursor/agents/c.md would hold");
}

#[test]
fn a_subagent_whose_front_matter_is_not_first_is_not_translated_without_its_limits() {
    for (path, limit) in [
        (".github/agents/a.agent.md", "tools: [read]"),
        (".cursor/agents/a.md", "readonly: true"),
        (".opencode/agents/a.md", "permission:\n  edit: deny"),
    ] {
        for above in ["\n", "<!-- Copyright -->\n", "```chatagent\n"] {
            let page = format!("{above}---\nname: a\ndescription: Looks.\n{limit}\n---\n\nLook.\n");
            let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), (path, &page)]);
            sandbox
                .run("init --yes --tools gemini --from copilot,cursor,opencode")
                .says("first line");
            assert!(!sandbox.has(".gemini/agents/a.md"), "{page}");
        }
    }
}

#[test]
fn a_server_that_only_one_of_opencodes_agents_may_call_is_withheld() {
    let config = r#"{"mcp":{"db":{"type":"local","command":["db"]}},"tools":{"db*":false},"agent":{"dba":{"description":"Data.","tools":{"db*":true}}}}"#;
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), ("opencode.json", config)]);
    sandbox
        .settle("init --tools claude,codex,opencode")
        .says("accept_weaker");
    assert!(!sandbox.has(".mcp.json") && !sandbox.has(".codex/config.toml"));
}

#[test]
fn amps_ban_on_a_bare_name_limits_every_server() {
    let settings = r#"{"amp.mcpServers":{"web":{"command":"web"}},"amp.tools.disable":["navigate","builtin:edit_file","Bash"]}"#;
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".amp/settings.json", settings),
    ]);
    sandbox.settle("init --tools claude,amp");
    assert_eq!(
        data(&sandbox, SETTINGS)["permissions"]["deny"],
        serde_json::json!(["mcp__web__navigate"])
    );
}

#[test]
fn a_host_that_offers_a_skill_for_people_is_named_also_when_it_finds_the_copy_first() {
    let page = "---\nname: wipe\ndescription: Wipes.\ndisable-model-invocation: true\n---\nWipe.\n";
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/skills/wipe/SKILL.md", page),
    ]);
    sandbox.settle("init --tools claude,codex,copilot-cloud");
    sandbox.run("check").says("offers it to its model");
    let moved = Sandbox::new(&[(".rulesync/skills/wipe/SKILL.md", page)]);
    moved.settle("init --from rulesync --tools claude,goose");
    assert!(moved.has(".claude/skills/wipe/SKILL.md") && !moved.has(".agents/skills/wipe"));
}

#[test]
fn a_command_that_runs_in_a_subagent_states_that_limit_elsewhere() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Hi.\n"),
        (
            ".claude/commands/audit.md",
            "---\ndescription: Audits.\ncontext: fork\nagent: Explore\n---\n\nAudit.\n",
        ),
    ]);
    sandbox
        .settle("init --tools claude,gemini,opencode")
        .says("restriction-lost");
    for file in [".gemini/commands/audit.toml", ".opencode/commands/audit.md"] {
        assert_eq!(
            sandbox.count(file, "`agent: Explore` were in force"),
            1,
            "{file}"
        );
    }
}

#[test]
fn a_server_that_two_sources_define_reaches_a_third_host_with_the_limits_of_both() {
    let gemini = |excluded: &str, tools: &str| {
        format!(
            r#"{{"mcp": {{"excluded": [{excluded}]}}, "mcpServers": {{"db": {{"command": "db-mcp"{tools}}}, "prod": {{"command": "prod-mcp"}}}}}}"#
        )
    };
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Hi.\n"),
        (
            ".mcp.json",
            r#"{"mcpServers": {"db": {"command": "db-mcp"}, "prod": {"command": "prod-mcp"}}}"#,
        ),
        (
            ".gemini/settings.json",
            &gemini(r#""prod""#, r#", "excludeTools": ["drop"]"#),
        ),
    ]);
    let (codex, opencode) = (".codex/config.toml", "opencode.json");
    sandbox
        .settle("init --tools all")
        .says("switches it off in Gemini CLI");
    assert_eq!(
        [
            sandbox.count(codex, "prod-mcp"),
            sandbox.count(opencode, "prod-mcp")
        ],
        [0, 0]
    );
    assert_eq!(
        [
            sandbox.count(codex, "drop"),
            sandbox.count(opencode, "db_drop")
        ],
        [1, 1]
    );
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.edit(".mcp.json", "db-mcp", "db2");
    clone.settle("sync");
    assert_eq!(
        [clone.count(codex, "db2"), clone.count(codex, "drop")],
        [1, 1]
    );

    sandbox.write(".gemini/settings.json", gemini("", ""));
    sandbox.settle("sync");
    assert_eq!(
        [
            sandbox.count(codex, "prod-mcp"),
            sandbox.count(codex, "drop")
        ],
        [1, 0]
    );

    // A limit that agentlay wrote into the user's entry is not the user's, so its source can lift it.
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__db__wipe"]}}"#,
    );
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".gemini/settings.json", "wipe"), 1);
    sandbox.write(".claude/settings.json", r#"{"permissions": {"deny": []}}"#);
    sandbox.settle("sync");
    assert_eq!(
        [
            sandbox.count(".gemini/settings.json", "wipe"),
            sandbox.count(codex, "wipe")
        ],
        [0, 0]
    );
}
