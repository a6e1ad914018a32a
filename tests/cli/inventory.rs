//! Anything that a host reads and agentlay does not share is reported. Notes that need no action appear only on
//! request.

use crate::sandbox::Sandbox;

#[test]
fn what_only_one_host_gets_is_named_once_by_sync_and_always_by_check() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    sandbox.settle("init --tools all,copilot --from claude,opencode,copilot");
    for (path, text, word) in [
        (
            ".github/chatmodes/plan.chatmode.md",
            "---\ndescription: Plans.\n---\n\nPlan.\n",
            "plan.chatmode.md",
        ),
        (
            "api/.claude/skills/ship/SKILL.md",
            "---\nname: ship\ndescription: Ships.\n---\n\nShip.\n",
            "api/.claude/skills",
        ),
        (
            "opencode.json",
            r#"{"agent": {"scout": {"description": "Scouts.", "prompt": "Look."}}}"#,
            "scout",
        ),
        (
            ".claude/settings.json",
            r#"{"enabledPlugins": {"lint@team": true}}"#,
            "lint@team",
        ),
    ] {
        sandbox.write(path, text);
        sandbox
            .run("sync --verbose")
            .exits(0)
            .says("not-shared")
            .says(word);
        let again = sandbox.untouched(|| sandbox.run("sync --verbose"));
        assert!(!again.stdout.contains(word), "{}", again.stdout);
        sandbox.run("check --verbose").exits(0).says(word);
    }
}

#[test]
fn an_unknown_file_or_key_is_named_only_on_request() {
    let sandbox = Sandbox::set_up(&[
        (".claude/oddity.json", "{}"),
        (".claude/settings.json", r#"{"oddKey": 1}"#),
    ]);
    for word in ["oddity.json", "oddKey"] {
        assert!(!sandbox.run("check").exits(0).stdout.contains(word));
        for command in ["check --verbose", "check --json", "list"] {
            sandbox.run(command).says(word);
        }
    }
}

#[test]
fn ignore_takes_a_code_with_a_path() {
    let link = "See [the plan](gone.md).\n";
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", link), ("api/CLAUDE.md", link)]);
    sandbox.append(".agents/agentlay.toml", "ignore = [\"link-stale:api\"]\n");
    assert_eq!(sandbox.findings("check"), ["link-stale CLAUDE.md:1"]);
}

#[test]
fn from_adds_and_drops_hosts() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.settle("init --from +cursor,+codex");
    sandbox.settle("init --from=-claude,+gemini");
    let line = sandbox.sh("grep '^from' .agents/agentlay.toml").stdout;
    assert!(
        ["cursor", "codex", "gemini"]
            .iter()
            .all(|id| line.contains(id))
            && !line.contains("claude"),
        "{line}"
    );
}

#[test]
fn an_edit_of_the_reviewer_reaches_every_host_and_a_deleted_one_stays_away() {
    let files = [
        ".claude/agents/reviewer.md",
        ".codex/agents/reviewer.toml",
        ".gemini/agents/reviewer.md",
        ".opencode/agents/reviewer.md",
    ];
    for options in ["", "--local"] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
        sandbox.commit();
        sandbox.settle(&format!("init --tools all {options}"));
        for (number, path) in files.iter().enumerate() {
            sandbox.edit(path, "Reviews ", &format!("Reviews (note {number}) "));
            sandbox.settle("sync");
            assert!(
                files
                    .iter()
                    .all(|path| sandbox.count(path, &format!("(note {number})")) == 1)
            );
        }
        sandbox.sh(&format!("rm {}", files[2]));
        sandbox.run("sync").exits(0);
        assert!(!sandbox.has(files[2]));
        sandbox.settle("repair");
        assert_eq!(sandbox.count(files[2], "(note 3)"), 1);
    }
}

#[test]
fn a_server_starts_in_its_own_folder_in_every_host() {
    let source = "[mcp_servers.db]\ncommand = \"node\"\nargs = [\"main.js\"]\ncwd = \"tools/db\"\n";
    let sandbox = Sandbox::new(&[(".codex/config.toml", source)]);
    sandbox.settle("init --tools all --from codex");
    for path in [".mcp.json", ".gemini/settings.json", "opencode.json"] {
        assert_eq!(sandbox.count(path, "tools/db"), 1, "{}", sandbox.read(path));
    }
}

#[test]
fn no_file_is_made_that_would_hide_copilots_own_servers() {
    let sandbox = Sandbox::new(&[
        (
            ".github/mcp.json",
            r#"{"mcpServers": {"own": {"command": "own"}}}"#,
        ),
        (".codex/config.toml", "[mcp_servers.db]\ncommand = \"db\"\n"),
    ]);
    sandbox
        .run("init --tools claude,copilot --from codex")
        .says(".github/mcp.json");
    assert!(!sandbox.has(".mcp.json"));
}

#[test]
fn the_first_source_is_not_a_file_that_git_ignores() {
    let sandbox = Sandbox::new(&[(".gitignore", "CLAUDE.md\n")]);
    sandbox.settle("init --tools all");
    assert_eq!(sandbox.count("CLAUDE.md", "agentlay:begin mirror"), 1);
    assert_eq!(sandbox.count("AGENTS.md", "agentlay:begin mirror"), 0);
}

#[test]
fn a_banned_server_that_was_edited_in_a_copy_is_a_question() {
    let sandbox = Sandbox::set_up(&[(
        ".mcp.json",
        r#"{"mcpServers": {"db": {"command": "db", "args": ["one"]}}}"#,
    )]);
    sandbox.edit(".gemini/settings.json", "one", "two");
    sandbox.write(
        ".claude/settings.json",
        r#"{"disabledMcpjsonServers": ["db"]}"#,
    );
    sandbox.run("sync").exits(1).says("--prefer source");
    sandbox.settle("sync --prefer source");
    assert!(!sandbox.has(".gemini/settings.json"));
}

#[test]
fn a_local_file_with_the_users_text_stays_hidden_after_uninstall() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    sandbox.commit();
    sandbox.settle("init --tools all --local");
    sandbox.write(
        "GEMINI.md",
        format!("My own note.\n\n{}", sandbox.read("GEMINI.md")),
    );
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.count("GEMINI.md", "My own note."), 1);
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn an_edited_reviewer_outlives_the_profile_that_held_it() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    sandbox.settle("init --tools codex,gemini,opencode");
    sandbox.append(".gemini/agents/reviewer.md", "Say gamma.\n");
    sandbox.settle("sync");
    sandbox.settle("init --tools codex,opencode");
    assert_eq!(
        sandbox.count(".codex/agents/reviewer.toml", "Say gamma."),
        1
    );

    sandbox.append(".opencode/agents/reviewer.md", "Say delta.\n");
    sandbox.settle("init --tools codex");
    assert_eq!(
        sandbox.count(".opencode/agents/reviewer.md", "Say delta."),
        1
    );
    assert_eq!(
        sandbox.count(".codex/agents/reviewer.toml", "Say gamma."),
        1
    );

    let sandbox = Sandbox::set_up(&[]);
    sandbox.settle("init --tools codex");
    assert_eq!(
        sandbox
            .sh("find . -name 'reviewer.*' -not -path './.git/*'")
            .stdout,
        "./.codex/agents/reviewer.toml\n"
    );
}

#[test]
fn text_that_its_own_host_only_shows_is_run_by_no_other() {
    let sandbox = Sandbox::set_up(&[
        (
            ".gemini/commands/g.toml",
            "prompt = \"Explain !`touch x` after !{date}.\"\n",
        ),
        (
            ".cursor/rules/care.mdc",
            "---\ndescription: Care.\n---\nNever run !`touch x` here.\n",
        ),
    ]);
    for path in [
        ".claude/commands/g.md",
        ".opencode/commands/g.md",
        ".claude/skills/care/SKILL.md",
    ] {
        assert_eq!(sandbox.count(path, " ! `touch x`"), 1, "{path}");
    }
    assert_eq!(sandbox.count(".claude/commands/g.md", " !`date`"), 1);
}

#[test]
fn a_server_with_a_folder_of_its_own_still_finds_the_projects() {
    let server = r#"{"command": "sh", "args": ["${workspaceFolder}/s.sh"], "cwd": "${workspaceFolder}/tools"}"#;
    let sandbox = Sandbox::set_up(&[(
        ".vscode/mcp.json",
        &format!(r#"{{"servers": {{"vs": {server}}}}}"#),
    )]);
    for path in [
        ".mcp.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
    ] {
        assert_eq!(
            [
                sandbox.count(path, "\"../s.sh\""),
                sandbox.count(path, "\"tools\"")
            ],
            [1, 1],
            "{path}"
        );
    }
}

#[test]
fn two_rules_of_one_name_both_reach_the_mirror() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (
            ".cursor/rules/security.mdc",
            "---\nalwaysApply: true\n---\nNever push to main.\n",
        ),
        (
            ".claude/rules/security.md",
            "---\npaths: [\"api/**\"]\n---\nValidate input.\n",
        ),
    ]);
    assert_eq!(
        ["Never push", "api/**"].map(|words| sandbox.count("AGENTS.md", words)),
        [1, 1]
    );
}

#[test]
fn a_server_that_only_claude_code_can_run_is_no_fault() {
    let sandbox = Sandbox::new(&[(
        ".mcp.json",
        r#"{"mcpServers": {"live": {"type": "ws", "url": "wss://localhost"}}}"#,
    )]);
    sandbox.settle("init --tools claude");
    assert_eq!(sandbox.findings("check"), [""; 0]);
    sandbox.settle("init --tools claude,codex");
    assert_eq!(sandbox.findings("check"), ["not-shared .mcp.json:1"]);
}

#[test]
fn entries_in_a_chosen_hosts_config_and_neutral_skills_in_a_subfolder_are_named() {
    let sandbox = Sandbox::set_up(&[
        (
            "opencode.json",
            r#"{"command": {"run-tests": {"template": "Run them."}}}"#,
        ),
        (
            "api/.agents/skills/migrate/SKILL.md",
            &crate::sandbox::skill("migrate", "Go."),
        ),
    ]);
    sandbox
        .run("check")
        .says("the command \"run-tests\"")
        .says("skills in a subfolder's .agents/skills");
}

#[test]
fn a_host_that_cannot_start_is_not_shown_as_working() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    assert!(sandbox.json("explain opencode")["stopped_by"].is_null());
    sandbox.write(
        ".opencode/agents/z.md",
        "---\ndescription: Z.\ncolor: red\n---\n\nGo.\n",
    );
    sandbox
        .run("explain opencode")
        .says("does not start until .opencode/agents/z.md:3");
    sandbox.write("opencode.json", r#"{"model": 5}"#);
    sandbox
        .run("explain opencode")
        .says("OpenCode does not start until opencode.json:1");
    assert!(
        sandbox
            .json("list")
            .to_string()
            .contains("keeps this host from starting")
    );
}

#[test]
fn a_skill_in_a_groups_folder_is_named_with_the_hosts_that_lack_it() {
    let skill = "---\nname: migrate\ndescription: Writes a migration.\n---\nSteps.\n";
    for root in [".agents/skills", ".codex/skills"] {
        let sandbox = Sandbox::new(&[
            ("AGENTS.md", "Top.\n"),
            (&format!("{root}/backend/migrate/SKILL.md"), skill),
        ]);
        sandbox
            .run("init --yes --tools claude,codex")
            .exits(0)
            .says("where it does not reach Claude Code\n");
        sandbox
            .run("list migrate")
            .says("not-translatable: it is in a group's folder");
    }
}

#[test]
fn servers_in_a_config_that_agentlay_does_not_share_are_named() {
    let json = r#"{"mcp":{"db":{"type":"local","command":["cat"]}}}"#;
    for (file, text) in [
        (".opencode/opencode.json", json),
        ("pkg/opencode.json", json),
        (
            "pkg/.codex/config.toml",
            "[mcp_servers.db]\ncommand = \"cat\"\n",
        ),
    ] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "Top.\n"),
            ("pkg/CLAUDE.md", "Pkg.\n"),
            (file, text),
        ]);
        sandbox
            .run("check")
            .says(&format!("note[not-shared] {file}: only"))
            .says("gets the servers in");
    }
}

#[test]
fn a_linked_folder_of_rules_is_shared_or_named() {
    let sandbox = Sandbox::set_up(&[
        ("standards/security.md", "Be safe.\n"),
        (".claude/rules/own.md", "Own.\n"),
    ]);
    sandbox.sh(
        "ln -s ../../standards .claude/rules/team && mkdir ~/out && ln -s ~/out .claude/rules/out",
    );
    sandbox
        .settle("sync")
        .says(".claude/rules/out: only Claude Code gets the rules behind this link");
    sandbox.run("explain claude").says("team/security.md");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.edit("AGENTS.md", "Be safe.", "Be safer.");
    clone.settle("sync");
    assert_eq!(clone.read("standards/security.md"), "Be safer.\n");
}

#[test]
fn a_folders_only_instructions_in_codexs_override_are_named() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        ("pay/AGENTS.override.md", "Use cents.\n"),
    ]);
    sandbox
        .run("check")
        .exits(0)
        .says("pay/AGENTS.override.md: only Codex gets");
}

#[test]
fn a_colon_and_a_star_in_the_middle_of_a_rule_are_reported_unless_the_colon_is_meant() {
    for (pattern, is_idle) in [
        ("git push:* --force", true),
        ("rm:*-rf*", true),
        ("npm run test:* --watch", false),
        ("git push:*", false),
    ] {
        let settings = format!(r#"{{"permissions":{{"deny":["Bash({pattern})"]}}}}"#);
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "Use tabs.\n"),
            (".claude/settings.json", &settings),
        ]);
        assert_eq!(
            sandbox.run("check").stdout.contains("does nothing"),
            is_idle,
            "{pattern}"
        );
    }
}

#[test]
fn an_input_of_vs_code_becomes_a_variable_of_its_own_and_is_named() {
    let servers = r#"{"servers":{"db":{"command":"db","args":["${input:path}"],"env":{"A":"${input:acme-key}"}}}}"#;
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Use tabs.\n"), (".vscode/mcp.json", servers)]);
    let copy = sandbox.read(".mcp.json");
    assert!(
        copy.contains("${DB_PATH}") && copy.contains("${ACME_KEY}"),
        "{copy}"
    );
    sandbox
        .run("check")
        .exits(0)
        .says("set ACME_KEY and DB_PATH");
}

#[test]
fn broken_settings_limit_no_skill_that_they_do_not_name() {
    let page = |name| format!("---\nname: {name}\ndescription: Does it.\n---\n\nDo it.\n");
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/skills/sk/SKILL.md", &page("sk")),
        (".claude/skills/push/SKILL.md", &page("push")),
    ]);
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions":{"ask":"Bash(git push:*)"}}"#,
    );
    sandbox.untouched(|| sandbox.run("sync"));
}

#[test]
fn list_advises_no_sync_where_that_cannot_help() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        ("AGENTS.override.md", "Other.\n"),
        (".claude/rules/all.md", "Sign commits.\n"),
        (
            ".claude/agents/scout.md",
            "---\nname: scout\ndescription: Looks.\n---\n\nLook.\n",
        ),
        (
            ".claude/settings.json",
            r#"{"permissions":{"deny":["Agent(reviewer)"]}}"#,
        ),
        (".mcp.json", r#"{"mcpServers":{"db":{"command":"sh"}}}"#),
        (
            ".agents/agentlay.toml",
            "tools = ['claude', 'codex']\nexclude = ['.codex/agents/scout.toml', '.codex/config.toml']\n",
        ),
    ]);
    sandbox.settle("sync");
    let listed = sandbox.run("list").says("does not load that text").stdout;
    assert!(!listed.contains("not-synced"), "{listed}");
}

#[test]
fn a_rule_that_claude_code_skips_switches_no_server_off_there() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".mcp.json", r#"{"mcpServers":{"db":{"command":"sh"}}}"#),
        (
            ".claude/settings.json",
            r#"{"permissions":{"deny":["mcp__db(*)"]}}"#,
        ),
    ]);
    assert_eq!(
        sandbox.json("list db")["entries"][0]["hosts"][0]["available"],
        true
    );
    assert!(!sandbox.has(".codex/config.toml"));
}

#[cfg(unix)]
#[test]
fn the_links_of_a_linked_rule_count_from_where_it_is() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        ("docs/ai/guide.md", "Guide.\n"),
        (
            "docs/ai/rules/ts.md",
            "---\npaths: [\"*.ts\"]\n---\n\nSee [it](../guide.md).\n",
        ),
    ]);
    sandbox.sh("mkdir .claude && ln -s ../docs/ai/rules .claude/rules");
    sandbox.settle("init --tools claude,cursor");
    sandbox.run("check --deny-warnings").exits(0);
    assert_eq!(
        sandbox.count(".cursor/rules/ts.mdc", "(../../docs/ai/guide.md)"),
        1
    );
}

#[test]
fn an_editors_variable_in_claude_codes_servers_is_named_and_shared_as_it_was_meant() {
    let servers = r#"{"mcpServers":{"db":{"type":"http","url":"https://db.example/mcp","headers":{"Authorization":"Bearer ${env:TOK}"}}}}"#;
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Use tabs.\n"), (".mcp.json", servers)]);
    let printed = sandbox
        .run("check")
        .says("does not fill in `${env:TOK}`")
        .stdout;
    assert!(!printed.contains("secret"), "{printed}");
    assert_eq!(
        sandbox.count(".codex/config.toml", "bearer_token_env_var = \"TOK\""),
        1
    );
}

#[test]
fn an_unknown_file_of_a_less_common_host_is_named() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".continue/mcpServers/db.yaml", "name: db\n"),
        (".rooignore", "secrets/\n"),
        (".kiro/specs/plan.md", "A plan.\n"),
    ]);
    sandbox.settle("init --tools continue,roo,kiro");
    let printed = sandbox
        .run("check")
        .says("db.yaml")
        .says(".rooignore")
        .stdout;
    assert!(!printed.contains("plan.md"), "{printed}");
    sandbox.run("check --verbose").says(".kiro/specs/plan.md");
}

#[test]
fn a_hosts_config_in_a_subfolder_is_checked_and_named() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    sandbox.settle("init --tools all");
    sandbox.write(
        "web/.codex/config.toml",
        "[mcp_servers.db]\ncommand = cat\n",
    );
    sandbox.write("web/opencode.json", "{\"mcp\": {}\n");
    sandbox.write(
        "web/.claude/settings.json",
        r#"{"permissions": {"deny": ["Read(.env)"],}}"#,
    );
    sandbox
        .run("check")
        .exits(0)
        .says("web/.codex/config.toml:2")
        .says("web/opencode.json:")
        .says("web/.claude/settings.json:1");
    sandbox.write("web/src/a.txt", "");
    for host in ["codex", "opencode"] {
        let stopped = |folder: &str| {
            sandbox
                .run(&format!("explain {host} {folder} --json"))
                .stdout
                .contains("\"stopped_by\": {")
        };
        assert!(
            stopped("web") && stopped("web/src") && !stopped("."),
            "{host}"
        );
    }

    sandbox.write(
        "web/.codex/config.toml",
        "developer_instructions = \"Use pnpm.\"\n",
    );
    sandbox.write("web/opencode.json", r#"{"model": "a/b"}"#);
    sandbox.write(
        "web/.claude/settings.json",
        r#"{"permissions": {"deny": ["Read(.env)"]}}"#,
    );
    let plain = sandbox
        .run("check")
        .exits(0)
        .says("`developer_instructions`")
        .says("`permissions`");
    assert!(!plain.stdout.contains("`model`"), "{}", plain.stdout);
    sandbox.run("check --verbose").says("`model`");
}
