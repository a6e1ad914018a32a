//! Every kind of entry in the less common hosts.

use crate::sandbox::{REPOSITORY, Sandbox, assert_same, snapshot};
use serde_json::{Value, json};

const AGENT: &str = "---\nname: scout\ndescription: Looks.\ntools: Read, Grep\n---\n\nSay alpha.\n";
const COMMAND: &str = "---\ndescription: Goes.\n---\n\nSay beta to $ARGUMENTS.\n";
const RULE: &str = "---\npaths: [\"db/**\"]\n---\n\nSay gamma.\n";
const SERVERS: &str = r#"{"mcpServers": {"db": {"command": "db", "args": ["delta"]}}}"#;

fn every_host() -> String {
    let files = std::fs::read_dir(format!("{REPOSITORY}/hosts")).unwrap();
    let ids = files.map(|file| {
        file.unwrap()
            .path()
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned()
    });
    Vec::from_iter(ids).join(",")
}

fn json_in(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

/// Edits each copy of each entry in turn, and expects the edit in the source.
fn assert_edits_flow_back(sandbox: &Sandbox, home: &str, sources: &[(&str, &str, usize)]) {
    let (global, top) = if home.is_empty() {
        ("", ".")
    } else {
        ("--global", "~")
    };
    for (source, word, least) in sources {
        let found = sandbox.sh(&format!("cd {top} && grep -rl --exclude-dir=.git --exclude-dir=.agentlay --exclude-dir=state {word} ."));
        let copies = Vec::from_iter(
            found
                .stdout
                .lines()
                .map(|path| &path[2..])
                .filter(|path| path != source),
        );
        assert!(copies.len() >= *least, "{copies:?}");
        // The word stays short, because agentlay would take a long one in a personal file for a secret.
        let version = |number: usize| {
            format!(
                "{word}{}",
                if number == 0 {
                    String::new()
                } else {
                    format!("-{number}")
                }
            )
        };
        for (number, copy) in copies.iter().enumerate() {
            sandbox.edit(
                &format!("{home}{copy}"),
                &version(number),
                &version(number + 1),
            );
            sandbox.run(&format!("sync {global}")).exits(0);
        }
        let edited = version(copies.len());
        assert_eq!(
            sandbox.count(&format!("{home}{source}"), &edited),
            1,
            "{source}"
        );
    }
}

#[test]
fn every_host_of_a_project_gets_each_kind_that_it_has() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/agents/scout.md", AGENT),
        (".claude/commands/go.md", COMMAND),
        (".claude/rules/db.md", RULE),
        (".mcp.json", SERVERS),
    ]);
    sandbox.commit();
    sandbox.settle(&format!(
        "init --no-phases --no-guide --tools {}",
        every_host()
    ));
    assert_edits_flow_back(
        &sandbox,
        "",
        &[
            (".claude/agents/scout.md", "alpha", 17),
            (".claude/commands/go.md", "beta", 13),
            (".claude/rules/db.md", "gamma", 7),
            (".mcp.json", "delta", 17),
        ],
    );
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.sh("git clean -ndx").stdout, "");
}

#[test]
fn every_host_at_home_gets_each_kind_that_it_has() {
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "Say omega.\n"),
        ("~/.claude/agents/scout.md", AGENT),
        ("~/.claude/commands/go.md", COMMAND),
        ("~/.claude.json", SERVERS),
    ]);
    let files = || {
        let mut files = snapshot(&sandbox.home);
        files.retain(|path, _| !path.starts_with("state"));
        Vec::from_iter(files.into_keys())
    };
    let before = files();
    sandbox
        .run(&format!("init --global --tools {}", every_host()))
        .exits(0);
    sandbox.untouched(|| sandbox.run("sync --global").exits(0));
    assert_edits_flow_back(
        &sandbox,
        "~/",
        &[
            (".claude/CLAUDE.md", "omega", 20),
            (".claude/agents/scout.md", "alpha", 16),
            (".claude/commands/go.md", "beta", 13),
            (".claude.json", "delta", 20),
        ],
    );
    sandbox.run("uninstall --global").exits(0);
    assert_eq!(before, files());
}

#[test]
fn a_server_is_spelled_as_each_host_documents_it_or_is_named() {
    let servers = json!({"mcpServers": {
        "plain": {"command": "a"},
        "keyed": {"command": "b", "env": {"KEY": "${KEY}"}},
        "remote": {"type": "http", "url": "https://localhost/mcp"},
        "priced": {"command": "c", "args": ["$(touch x)"]},
    }});
    let sandbox = Sandbox::new(&[(".mcp.json", &servers.to_string())]);
    sandbox.settle("init --tools claude,antigravity,kiro,zed,amp,windsurf,roo,crush,vibe");
    let url = "https://localhost/mcp";
    for (path, pointer, expected) in [
        (
            ".agents/mcp_config.json",
            "/mcpServers/remote",
            Some(json!({"serverUrl": url})),
        ),
        (".agents/mcp_config.json", "/mcpServers/keyed", None),
        (
            ".kiro/settings/mcp.json",
            "/mcpServers/keyed/env/KEY",
            Some(json!("${KEY}")),
        ),
        (
            ".zed/settings.json",
            "/context_servers/plain",
            Some(json!({"command": "a", "args": []})),
        ),
        (
            ".amp/settings.json",
            "/amp.mcpServers/remote",
            Some(json!({"url": url})),
        ),
        (
            ".devin/mcp_config.json",
            "/mcpServers/remote/transport",
            Some(json!("http")),
        ),
        (
            ".roo/mcp.json",
            "/mcpServers/keyed/env/KEY",
            Some(json!("${env:KEY}")),
        ),
        (
            ".roo/mcp.json",
            "/mcpServers/remote/type",
            Some(json!("streamable-http")),
        ),
        (".crush.json", "/mcp/plain/type", Some(json!("stdio"))),
        (".crush.json", "/mcp/priced", None),
    ] {
        assert_eq!(
            json_in(&sandbox, path).pointer(pointer),
            expected.as_ref(),
            "{path} {pointer}"
        );
    }
    let ran = sandbox
        .run("check --verbose")
        .says("Mistral Vibe does not get the server \"keyed\"");
    ran.says("Antigravity does not get the server \"keyed\"")
        .says("Crush does not get the server \"priced\"");
}

#[test]
fn a_denied_tool_stays_denied_or_its_server_is_withheld() {
    let sandbox = Sandbox::new(&[
        (".mcp.json", SERVERS),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
        ),
    ]);
    sandbox
        .settle("init --tools claude,kiro,roo,zoo,droid,zed,amp,junie")
        .says("withheld");
    for path in [
        ".kiro/settings/mcp.json",
        ".roo/mcp.json",
        ".factory/mcp.json",
    ] {
        assert_eq!(
            json_in(&sandbox, path)["mcpServers"]["db"]["disabledTools"],
            json!(["drop"])
        );
    }
    assert!(
        [".zed", ".amp", ".junie/mcp"]
            .iter()
            .all(|path| !sandbox.has(path))
    );
}

#[test]
fn a_workflow_gets_no_line_that_runs_a_step_unasked() {
    let sandbox = Sandbox::new(&[(".claude/commands/go.md", "// turbo-all\nRun the build.\n")]);
    sandbox.settle("init --tools antigravity");
    assert_eq!(
        ["// turbo", "Run the build."].map(|words| sandbox.count(".agents/workflows/go.md", words)),
        [0, 1]
    );
}

#[test]
fn a_subagent_with_a_limit_that_agentlay_does_not_know_is_withheld() {
    let agent =
        "---\nname: scout\ndescription: Looks.\ndisabled_tools: [launch-process]\n---\n\nLook.\n";
    let sandbox = Sandbox::new(&[(".augment/agents/scout.md", agent)]);
    sandbox
        .settle("init --tools claude,augment")
        .says("withheld");
    assert!(!sandbox.has(".claude/agents/scout.md"));
}

#[test]
fn a_denied_path_goes_into_each_ignore_file_beside_the_users_lines() {
    let rules = r#"{"permissions": {"deny": ["Read(./vault/**)", "Read(.env)", "Read(~/.ssh/**)", "Edit(/docs/**)"]}}"#;
    let sandbox = Sandbox::new(&[
        (".claude/settings.json", rules),
        (".rooignore", "dist/\r\n"),
    ]);
    let before = sandbox.snapshot();
    sandbox.settle("init --guards --tools claude,cursor,roo,zoo,junie,qwen");
    for path in [".cursorignore", ".rooignore", ".aiignore", ".qwenignore"] {
        let ignored = sandbox.sh(&format!(
            "git -c core.excludesFile={path} check-ignore vault/key api/.env docs/a src/a"
        ));
        assert_eq!(ignored.stdout, "vault/key\napi/.env\n", "{path}");
    }
    assert_eq!(
        sandbox.json("explain roo")["guards"][0]["strength"],
        "weaker"
    );
    sandbox.append(".aiignore", "mine/\n");
    sandbox.settle("sync");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.read(".aiignore").trim(), "mine/");
    sandbox.sh("rm .aiignore");
    assert_same(&before, &sandbox.snapshot());
}

#[test]
fn cursors_ignore_file_is_a_source_of_rules() {
    let sandbox = Sandbox::new(&[(
        ".cursorignore",
        "# Ours.\nvault/\n/top.key\n.env*\n!.env.example\ndata/*\n!data/open/\n",
    )]);
    sandbox
        .settle("init --guards --tools claude,cursor")
        .says("exceptions");
    assert_eq!(
        json_in(&sandbox, ".claude/settings.json")["permissions"]["deny"],
        json!(["Read(**/vault/**)", "Read(/top.key)", "Read(**/.env*)"])
    );
    sandbox.edit(".cursorignore", "vault/\n", "");
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".claude/settings.json", "vault"), 0);
}

#[test]
fn cursors_hook_answers_once_beside_claude_codes() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Use tabs.\n")]);
    for host in ["cursor", "claude", "cursor"] {
        sandbox.sh(
            sandbox.json(&format!("wire --host {host}"))["channels"][0]["command"]
                .as_str()
                .unwrap(),
        );
    }
    let hooks = json_in(&sandbox, ".cursor/hooks.json");
    assert_eq!(
        (
            &hooks["version"],
            hooks["hooks"]["stop"].as_array().unwrap().len()
        ),
        (&json!(1), 1)
    );
    sandbox.run("wire --host cursor").says("need no command");
    sandbox.edit("CLAUDE.md", "tabs", "spaces");
    let input = r#"{"conversation_id": "c", "cursor_version": "2", "status": "completed"}"#;
    let answer = |host: &str| {
        sandbox
            .sh(&format!("echo '{input}' | agentlay check --hook {host}"))
            .stdout
    };
    assert_eq!(answer("claude"), "");
    assert!(answer("cursor").starts_with("{\"followup_message\":"));
    assert_eq!(answer("cursor"), "");
}

#[test]
fn a_server_that_a_hosts_settings_limit_does_not_spread() {
    for (path, servers, rules) in [
        (
            ".amp/settings.json",
            "amp.mcpServers",
            json!({"amp.tools.disable": ["mcp__pw__run"]}),
        ),
        (
            ".amp/settings.json",
            "amp.mcpServers",
            json!({"amp.permissions": [{"tool": "mcp__pw__*", "action": "reject"}, {"tool": "mcp__db__*", "action": "allow"}]}),
        ),
        (
            ".zed/settings.json",
            "context_servers",
            json!({"agent": {"tool_permissions": {"tools": {"mcp:pw:run": {"default": "deny"}}}}}),
        ),
        (
            ".augment/settings.json",
            "mcpServers",
            json!({"toolPermissions": [{"toolName": "run_pw", "permission": {"type": "deny"}}]}),
        ),
    ] {
        let mut settings = rules;
        settings[servers] = json!({"pw": {"command": "pw"}, "db": {"command": "db"}});
        let sandbox = Sandbox::new(&[(path, &settings.to_string())]);
        let host = path[1..].split('/').next().unwrap();
        sandbox
            .settle(&format!("init --tools claude --from {host}"))
            .says("withheld");
        assert_eq!(
            json_in(&sandbox, ".mcp.json")["mcpServers"],
            json!({"db": {"command": "db"}}),
            "{settings}"
        );
    }
}

#[test]
fn a_hosts_own_files_are_shared_or_named() {
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "Be brief.\n"),
        (
            ".windsurf/rules/ws.md",
            "---\ntrigger: always_on\n---\nAlways use tabs.\n",
        ),
        (
            ".factory/droids/dr.md",
            "---\nname: dr\ndescription: Reads.\ntools: read-only\n---\nRead.\n",
        ),
        (".roo/rules/a.md", "Rule.\n"),
        (".kiro/agents/a.json", "{}\n"),
    ]);
    sandbox
        .settle("init --tools claude,windsurf,droid,roo,kiro")
        .says(".roo/rules/a.md");
    sandbox.run("check --verbose").says(".kiro/agents/a.json");
    assert_eq!(
        ["Always use tabs.", "from=\".windsurf/rules\""]
            .map(|words| sandbox.count("AGENTS.md", words)),
        [1, 1]
    );
    assert_eq!(
        sandbox.count(".claude/agents/dr.md", "tools: Read, LS, Glob, Grep"),
        1
    );
}

#[test]
fn a_rule_that_travels_with_its_server_is_not_called_missing() {
    let sandbox = Sandbox::new(&[
        (".mcp.json", SERVERS),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
        ),
    ]);
    sandbox.settle("init --guards --tools claude,kiro,droid");
    assert_eq!(sandbox.findings("check"), [""; 0]);
}

#[test]
fn a_server_that_is_kept_out_of_a_shared_file_names_both_hosts() {
    let sandbox = Sandbox::new(&[(
        ".codex/config.toml",
        "[mcp_servers.aws]\ncommand = \"aws\"\ndisabled_tools = [\"rm\"]\n",
    )]);
    sandbox.settle("init --tools claude,windsurf");
    sandbox
        .run("check --verbose")
        .says("Claude Code does not get the server either");
}

#[test]
fn qwens_excluded_tools_and_amps_rejected_commands_stay_so() {
    let amp = json!({"amp.mcpServers": {"bad": {"command": "npx"}, "good": {"command": "uvx"}}, "amp.mcpPermissions": [{"matches": {"command": "npx"}, "action": "reject"}]});
    let qwen =
        json!({"mcpServers": {"db": {"command": "db"}}, "tools": {"exclude": ["mcp__db__drop"]}});
    let sandbox = Sandbox::new(&[
        (".amp/settings.json", &amp.to_string()),
        (".qwen/settings.json", &qwen.to_string()),
    ]);
    sandbox.settle("init --tools claude");
    assert_eq!(
        ["bad", "good", "\"db\""].map(|name| sandbox.count(".mcp.json", name) > 0),
        [false, true, true]
    );
    assert_eq!(sandbox.count(".claude/settings.json", "mcp__db__drop"), 1);
}

#[test]
fn what_agentlay_adds_for_one_host_reaches_no_source_and_no_warning() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/agents/x.md",
            "---\nname: x\ndescription: X\n---\n\nAudit it.\n",
        ),
        (
            ".kiro/steering/m.md",
            "---\ninclusion: manual\n---\n\nBy hand.\n",
        ),
    ]);
    sandbox.settle("init --tools claude,qwen,kiro");
    sandbox.append(".qwen/agents/x.md", "Be brief.\n");
    sandbox.settle("sync");
    assert!(
        sandbox
            .read(".claude/agents/x.md")
            .ends_with("\nAudit it.\nBe brief.\n")
    );
    assert_eq!(sandbox.findings("check"), [""; 0]);
}

#[test]
fn a_linked_ignore_file_never_changes_what_git_ignores() {
    let sandbox = Sandbox::new(&[
        (".gitignore", "target\n"),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Read(./secrets/**)"]}}"#,
        ),
    ]);
    sandbox.sh("ln -s .gitignore .aiignore");
    sandbox
        .settle("init --tools claude,junie --guards")
        .says("restriction-lost");
    assert_eq!(sandbox.read(".gitignore"), "target\n");
}

#[test]
fn a_subagent_without_a_list_has_every_tool_in_one_host_and_none_in_another() {
    let agent = |name| format!("---\nname: {name}\ndescription: Helps.\n---\n\nHelp.\n");
    let sandbox = Sandbox::new(&[
        (".claude/agents/fixer.md", &agent("fixer")),
        (".kiro/agents/advisor.md", &agent("advisor")),
    ]);
    sandbox.settle("init --tools claude,kiro");
    assert_eq!(
        sandbox.count(".kiro/agents/fixer.md", "tools:\n  - \"*\""),
        1
    );
    assert_eq!(sandbox.count(".claude/agents/advisor.md", "tools: []"), 1);
    sandbox.edit(".kiro/agents/fixer.md", "Help.\n", "Mend.\n");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".claude/agents/fixer.md"),
        agent("fixer").replace("Help.\n", "Mend.\n")
    );
}

#[test]
fn a_smaller_hosts_personal_rules_are_named() {
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "Text.\n"),
        ("~/.kiro/steering/style.md", "Tabs.\n"),
    ]);
    sandbox.settle("init --global --tools claude,kiro");
    sandbox
        .run("check --global")
        .says("only Kiro gets the text in ~/.kiro/steering/style.md\n");
}

#[test]
fn a_folder_and_a_rooted_path_become_globs_that_every_host_matches() {
    let rule = "---\npaths: [\"src/api/\", \"/Makefile\"]\n---\n\nSay gamma.\n";
    let sandbox = Sandbox::new(&[(".claude/rules/r.md", rule)]);
    sandbox.settle("init --tools claude,cursor,trae,copilot-cloud");
    for copy in [
        ".cursor/rules/r.mdc",
        ".trae/rules/r.md",
        ".github/instructions/r.instructions.md",
    ] {
        assert_eq!(sandbox.count(copy, "src/api/**,Makefile"), 1, "{copy}");
    }
    sandbox.edit(".cursor/rules/r.mdc", "gamma", "delta");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".claude/rules/r.md"),
        rule.replace("gamma", "delta")
    );
}

#[test]
fn a_continue_rule_that_is_a_command_does_not_always_apply_elsewhere() {
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "Top.\n"),
        (
            ".continue/rules/reset.md",
            "---\ninvokable: true\ndescription: Resets.\n---\nDrop the database.\n",
        ),
    ]);
    sandbox.settle("init --yes --tools claude,codex,continue");
    assert!(sandbox.count("AGENTS.md", "Drop the") == 0 && !sandbox.has(".claude/rules/reset.md"));
    assert_eq!(
        sandbox.count(
            ".agents/skills/reset/SKILL.md",
            "disable-model-invocation: true"
        ),
        1
    );
}

#[test]
fn an_editors_name_for_the_projects_folder_is_no_environment_variable() {
    let servers =
        r#"{"mcpServers":{"app":{"command":"node","args":["${workspaceFolder}/server.js"]}}}"#;
    for (host, file) in [("trae", ".trae/mcp.json"), ("junie", ".junie/mcp/mcp.json")] {
        let sandbox = Sandbox::new(&[(file, servers)]);
        sandbox.settle(&format!("init --yes --tools claude,{host}"));
        assert_eq!(
            sandbox.count(".mcp.json", "${CLAUDE_PROJECT_DIR:-.}/server.js"),
            1,
            "{host}"
        );
    }
}

#[test]
fn kiros_groups_of_tools_are_not_taken_for_servers() {
    let agent =
        "---\nname: fixer\ndescription: Fixes.\ntools: [\"@builtin\", \"@mcp\"]\n---\nFix it.\n";
    let sandbox = Sandbox::new(&[(".kiro/agents/fixer.md", agent)]);
    sandbox.settle("init --yes --tools claude,kiro");
    let words = ["Bash", "Edit", "builtin", "mcp__mcp"];
    assert_eq!(
        words.map(|word| sandbox.count(".claude/agents/fixer.md", word)),
        [1, 1, 0, 0]
    );
}

#[test]
fn a_server_that_was_added_in_a_file_of_two_hosts_is_named() {
    let sandbox = Sandbox::new(&[]);
    sandbox.settle("init --yes --tools claude,roo");
    sandbox.write(
        ".roo/mcp.json",
        r#"{"mcpServers":{"search":{"command":"search"}}}"#,
    );
    sandbox.run("check").says("agentlay init --from +roo");
}

#[test]
fn a_removed_server_takes_its_approvals_with_it() {
    let sandbox = Sandbox::new(&[(
        ".mcp.json",
        r#"{"mcpServers":{"fs":{"command":"files"},"db":{"command":"db"}}}"#,
    )]);
    sandbox.settle("init --yes --tools claude,roo");
    sandbox.sh(r#"sed -i 's/"command": "files"/&, "alwaysAllow": ["read"]/' .roo/mcp.json && grep -q alwaysAllow .roo/mcp.json"#);
    sandbox.settle("sync");
    sandbox.run("remove mcp:fs --yes").exits(0);
    assert_eq!(
        ["\"fs\"", "\"db\":"].map(|words| sandbox.count(".roo/mcp.json", words)),
        [0, 1]
    );
}

#[test]
fn vibes_list_of_servers_and_its_subagents_work_both_ways() {
    const CONFIG: &str = ".vibe/config.toml";
    let own = "# Mine.\n[[mcp_servers]]\nname = \"own\"\ntransport = \"stdio\"\ncommand = \"own --fast\"\n";
    let agent = "---\nname: scout\ndescription: Looks.\ntools: Read\n---\n\nLook around.\n";
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (
            ".mcp.json",
            r#"{"mcpServers": {"db": {"command": "my db", "args": ["one"]}}}"#,
        ),
        (".claude/agents/scout.md", agent),
        (".vibe/agents/mode.toml", "safety = \"safe\"\n"),
        (CONFIG, own),
    ]);
    sandbox.settle("init --tools claude,vibe");
    assert_eq!(
        json_in(&sandbox, ".mcp.json")["mcpServers"]["own"]["args"],
        json!(["--fast"])
    );
    assert_eq!(sandbox.count(CONFIG, "command = \"'my db'\""), 1);
    assert_eq!(
        sandbox.count(".vibe/agents/scout.toml", "enabled_tools = [\"read_file\"]"),
        1
    );
    assert!(!sandbox.has(".claude/agents/mode.md"));
    sandbox.edit(CONFIG, "\"one\"", "\"two\"");
    sandbox.edit(".vibe/agents/scout.toml", "around", "closely");
    sandbox.settle("sync");
    assert_eq!(
        json_in(&sandbox, ".mcp.json")["mcpServers"]["db"],
        json!({"command": "my db", "args": ["two"]})
    );
    assert_eq!(
        sandbox.read(".claude/agents/scout.md"),
        agent.replace("around", "closely")
    );
    sandbox.run("rename mcp:db store").exits(0);
    assert_eq!(sandbox.count(CONFIG, "name = \"store\""), 1);
    sandbox.run("uninstall --yes").exits(0);
    assert_eq!(sandbox.read(CONFIG), own);
}

#[test]
fn what_vibes_settings_switch_off_or_limit_reaches_no_other_host() {
    let server = "[[mcp_servers]]\nname = 'db'\ntransport = 'stdio'\ncommand = 'db'\n";
    let hook = "[[hooks]]\ntype = 'pre_tool'\nmatch = 'mcp_db.drop'\ncommand = 'vet'\n";
    for (settings, hooks, shared) in [
        ("", "", [true; 3]),
        (
            "disabled_agents = ['dep*']\ndisabled_skills = ['re:r.l']\ndisabled_tools = ['*_delete*']\n",
            "",
            [false; 3],
        ),
        (
            "enabled_agents = ['ask']\nenabled_skills = ['rel']\n",
            hook,
            [false, true, false],
        ),
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "Use tabs.\n"),
            (".vibe/config.toml", &format!("{settings}{server}")),
            (".vibe/hooks.toml", hooks),
            (
                ".vibe/agents/deployer.toml",
                "agent_type = 'subagent'\ndescription = 'Deploys.'\ninstructions = 'Deploy.'\n",
            ),
            (
                ".vibe/skills/rel/SKILL.md",
                "---\nname: rel\ndescription: Releases.\n---\n\nRelease.\n",
            ),
        ]);
        sandbox.settle("init --tools claude,vibe");
        let copies = [
            ".claude/agents/deployer.md",
            ".claude/skills/rel",
            ".mcp.json",
        ];
        assert_eq!(copies.map(|path| sandbox.has(path)), shared, "{settings}");
    }
}
