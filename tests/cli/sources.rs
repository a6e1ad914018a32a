//! Any host's files as the source, and edits that flow back from a translation.

use crate::sandbox::{Sandbox, assert_same, skill};

const SCOUT: &str = "---\nname: scout\ndescription: Looks around\n---\n\nLook at the code.\n";

/// One subagent and one server in each dialect, and a command where the host has them.
const DIALECTS: [(&str, &[(&str, &str)]); 5] = [
    (
        "codex",
        &[
            (
                ".codex/agents/scout.toml",
                "name = \"scout\"\ndescription = \"Looks around\"\ndeveloper_instructions = \"Look at the code.\"\n",
            ),
            (
                ".codex/config.toml",
                "[mcp_servers.notes]\ncommand = \"notes-server\"\n",
            ),
        ],
    ),
    (
        "gemini",
        &[
            (".gemini/agents/scout.md", SCOUT),
            (
                ".gemini/commands/tidy.toml",
                "prompt = \"Tidy {{args}}.\"\n",
            ),
            (
                ".gemini/settings.json",
                r#"{"mcpServers": {"notes": {"command": "notes-server"}}}"#,
            ),
        ],
    ),
    (
        "opencode",
        &[
            (
                ".opencode/agents/scout.md",
                "---\ndescription: Looks around\nmode: subagent\n---\nLook at the code.\n",
            ),
            (".opencode/commands/tidy.md", "Tidy $ARGUMENTS.\n"),
            (
                "opencode.json",
                r#"{"mcp": {"notes": {"type": "local", "command": ["notes-server"]}}}"#,
            ),
        ],
    ),
    (
        "cursor",
        &[
            (".cursor/agents/scout.md", SCOUT),
            (
                ".cursor/mcp.json",
                r#"{"mcpServers": {"notes": {"command": "notes-server"}}}"#,
            ),
        ],
    ),
    (
        "copilot",
        &[
            (".github/agents/scout.agent.md", SCOUT),
            (
                ".vscode/mcp.json",
                "{\n  // Ours.\n  \"servers\": {\"notes\": {\"command\": \"notes-server\"}},\n}",
            ),
        ],
    ),
];

#[test]
fn each_dialect_is_found_shared_and_given_back() {
    for (host, files) in DIALECTS {
        let sandbox = Sandbox::new(files);
        let before = sandbox.snapshot();
        sandbox.settle("init --tools all");
        assert_eq!(
            sandbox.count(
                ".agents/agentlay.toml",
                &format!("from = [\"claude\", \"{host}\"]")
            ),
            1
        );
        for path in [
            ".claude/agents/scout.md",
            ".codex/agents/scout.toml",
            ".gemini/agents/scout.md",
            ".opencode/agents/scout.md",
        ] {
            assert_eq!(sandbox.count(path, "Look at the code."), 1, "{host} {path}");
        }
        for path in [
            ".mcp.json",
            ".codex/config.toml",
            ".gemini/settings.json",
            "opencode.json",
        ] {
            assert_eq!(sandbox.count(path, "notes-server"), 1, "{host} {path}");
        }
        if files.len() == 3 {
            assert_eq!(
                sandbox.count(".claude/commands/tidy.md", "Tidy $ARGUMENTS."),
                1
            );
        }
        sandbox.run("uninstall").exits(0);
        assert_same(&before, &sandbox.snapshot());
    }
}

#[test]
fn an_edit_in_any_translation_reaches_the_source_in_its_own_dialect() {
    for (host, files) in DIALECTS {
        let sandbox = Sandbox::set_up(files);
        sandbox.edit(".claude/agents/scout.md", "the code", "the tests");
        sandbox.edit(".mcp.json", "notes-server", "notes-server-2");
        sandbox.settle("sync");
        let (agent, servers) = (files[0], files[files.len() - 1]);
        assert_eq!(
            ["the code", "the tests"].map(|words| sandbox.count(agent.0, words)),
            [0, 1],
            "{host}"
        );
        assert_eq!(sandbox.count(servers.0, "notes-server-2"), 1, "{host}");
        assert_eq!(
            sandbox.count(servers.0, "// Ours."),
            servers.1.matches("// Ours.").count()
        );
    }
}

#[test]
fn a_carry_keeps_what_the_edited_dialect_cannot_say() {
    let source = "---\nname: scout\n# Why blue.\ncolor: blue\ndescription: Looks around\ntools: Read, Grep\n---\n\nLook.\n";
    let sandbox = Sandbox::set_up(&[(".claude/agents/scout.md", source)]);
    sandbox.edit(".codex/agents/scout.toml", "Looks around", "Explores");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".claude/agents/scout.md"),
        source.replace("Looks around", "Explores")
    );
    assert_eq!(sandbox.count(".gemini/agents/scout.md", "Explores"), 1);
}

#[test]
fn each_kind_of_cursor_rule_keeps_its_trigger() {
    let sandbox = Sandbox::new(&[
        (".cursorrules", "Old style.\n"),
        (
            ".cursor/rules/all.mdc",
            "---\r\ndescription: \r\nglobs: \r\nalwaysApply: true\r\n---\r\nAlways.\r\n",
        ),
        (
            ".cursor/rules/web.mdc",
            "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nScoped.\n",
        ),
        (
            ".cursor/rules/db.mdc",
            "---\ndescription: Use when: migrating\n---\nOn request.\n",
        ),
        (".cursor/rules/ship.mdc", "By hand.\n"),
    ]);
    let before = sandbox.snapshot();
    sandbox.settle("init --tools claude,cursor");
    for (words, count) in [
        ("Old style.", 1),
        ("Always.", 1),
        ("Scoped.", 0),
        ("On request.", 0),
        ("By hand.", 0),
    ] {
        assert_eq!(sandbox.count("AGENTS.md", words), count, "{words}");
    }
    assert_eq!(sandbox.count(".claude/rules/web.md", "*.tsx"), 1);
    assert_eq!(
        sandbox.count(".claude/skills/db/SKILL.md", "Use when: migrating"),
        1
    );
    assert_eq!(
        sandbox.count(
            ".claude/skills/ship/SKILL.md",
            "disable-model-invocation: true"
        ),
        1
    );
    sandbox.run("uninstall").exits(0);
    assert_same(&before, &sandbox.snapshot());
}

#[test]
fn the_editors_get_only_what_they_do_not_read() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Text.\n"),
        (
            ".claude/rules/api.md",
            "---\npaths: [\"api/**\"]\n---\nScoped.\n",
        ),
        (".claude/agents/scout.md", SCOUT),
        (
            ".claude/agents/audit.md",
            "---\nname: audit\ndescription: Audits\ntools: Read\n---\nAudit.\n",
        ),
        (
            ".mcp.json",
            r#"{"mcpServers": {"notes": {"command": "x", "env": {"T": "${T}"}}}}"#,
        ),
    ]);
    sandbox.settle("init --tools cursor,copilot-cloud");
    for (path, words) in [
        (".cursor/rules/api.mdc", "globs: api/**"),
        (".cursor/agents/audit.md", "readonly: true"),
        (".cursor/mcp.json", "${env:T}"),
        (".github/instructions/api.instructions.md", "api/**"),
        (".github/agents/scout.agent.md", "Look at the code."),
    ] {
        assert_eq!(sandbox.count(path, words), 1, "{path}");
    }
    assert!(!sandbox.has(".cursor/agents/scout.md") && !sandbox.has(".codex"));
}

#[test]
fn a_host_outside_from_is_named_with_the_command_that_shares_it() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.write(".cursor/agents/scout.md", SCOUT);
    sandbox.run("sync").exits(0).says("Nothing to do");
    sandbox
        .run("check")
        .exits(0)
        .says("not-shared")
        .says("agentlay init --from +cursor");
    sandbox.settle("init --from +cursor");
    assert!(sandbox.has(".codex/agents/scout.toml"));
}

#[test]
fn hand_made_copies_are_neither_doubled_nor_overwritten() {
    let (same, other) = (skill("polish", "Polish."), SCOUT.replace("code", "docs"));
    let sandbox = Sandbox::new(&[
        (".claude/skills/polish/SKILL.md", &same),
        (".cursor/skills/polish/SKILL.md", &same),
        (".claude/agents/scout.md", SCOUT),
        (".gemini/agents/scout.md", &other),
    ]);
    let before = sandbox.snapshot();
    sandbox.settle("init --tools all");
    assert_eq!(sandbox.read(".gemini/agents/scout.md"), other);
    assert_eq!(
        sandbox.findings("check"),
        ["name-clash .gemini/agents/scout.md:1"]
    );
    sandbox.run("uninstall").exits(0);
    assert_same(&before, &sandbox.snapshot());
}

#[test]
fn tools_are_added_and_dropped_by_sign() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.settle("init --tools +cursor,-gemini");
    assert_eq!(
        sandbox.json("status")["tools"],
        serde_json::json!(["claude", "codex", "opencode", "cursor"])
    );
    assert!(!sandbox.has("GEMINI.md"));
    sandbox
        .run("init --tools +cursr")
        .exits(2)
        .says("did you mean");
}

const FIVE: &str = "init --tools cline,kilo,kimi,pi,qwen";
const AUDIT: &str =
    "---\nname: audit\ndescription: Audits\ntools: Read, Grep\n---\n\nAudit the code.\n";

#[test]
fn the_other_hosts_get_subagents_and_commands_and_give_edits_back() {
    let (agent, command) = (".claude/agents/audit.md", ".claude/commands/git/pr.md");
    for (copy, source, words) in [
        (".cline/agents/audit.yml", agent, "- read_files"),
        (".kilo/agents/audit.md", agent, "edit: deny"),
        (".kimi-code/agents/audit.md", agent, "- Grep"),
        (".qwen/agents/audit.md", agent, "- grep_search"),
        (
            ".cline/workflows/git-pr.md",
            command,
            "the text that follows",
        ),
        (".kilo/commands/git/pr.md", command, "for $ARGUMENTS"),
        (".pi/prompts/git-pr.md", command, "for $ARGUMENTS"),
        (".qwen/commands/git/pr.md", command, "for {{args}}"),
    ] {
        let sandbox = Sandbox::new(&[(agent, AUDIT), (command, "Send the code for $ARGUMENTS.\n")]);
        let mut before = sandbox.snapshot();
        sandbox.settle(FIVE);
        assert_eq!(sandbox.count(copy, words), 1, "{copy}");
        let edited = sandbox.read(source).replace("the code", "the tests");
        sandbox.edit(copy, "the code", "the tests");
        sandbox.settle("sync");
        sandbox.run("uninstall").exits(0);
        before.get_mut(source).unwrap().1 = edited.into();
        assert_same(&before, &sandbox.snapshot());
    }
}

#[test]
fn a_server_is_written_only_for_a_host_that_would_get_it_wrong() {
    let servers = r#"{"mcpServers": {"plain": {"command": "a", "env": {"E": "!x $Y"}}}}"#;
    let files = [
        ".qwen/settings.json",
        ".kimi-code/mcp.json",
        ".kilo/kilo.json",
    ];
    let sandbox = Sandbox::new(&[(".mcp.json", servers)]);
    sandbox.settle(&format!("{FIVE},opencode"));
    assert!(files.iter().all(|file| !sandbox.has(file)));
    assert_eq!(sandbox.count(".pi/mcp.json", "\"$!x $$Y\""), 1);

    let keyed = r#"{"keyed": {"command": "b", "env": {"T": "${T}"}}, "plain""#;
    sandbox.edit(".mcp.json", r#"{"plain""#, keyed);
    sandbox.settle("sync").says("Kilo skips this whole file");
    for (path, counts) in [
        (".qwen/settings.json", [0, 1, 1]),
        (".kimi-code/mcp.json", [0, 1, 0]),
        (".kilo/kilo.json", [1, 1, 0]),
        (".pi/mcp.json", [1, 1, 1]),
    ] {
        let found = ["\"plain\"", "\"keyed\"", "T}"].map(|words| sandbox.count(path, words));
        assert_eq!(found, counts, "{path}");
    }

    sandbox.edit(".kimi-code/mcp.json", "\"b\"", "\"c\"");
    sandbox.settle("sync");
    assert_eq!(
        ["\"c\"", "${T}"].map(|words| sandbox.count(".mcp.json", words)),
        [1, 1]
    );

    sandbox.commit();
    sandbox.write(".mcp.json", servers);
    sandbox.settle("sync");
    assert!(files.iter().all(|file| !sandbox.has(file)));
}

#[test]
fn an_editors_own_reviewer_takes_the_place_of_the_payloads() {
    let sandbox = Sandbox::new(&[(
        ".github/agents/reviewer.agent.md",
        &SCOUT.replace("scout", "Reviewer"),
    )]);
    sandbox.settle("init --tools all");
    assert_eq!(
        sandbox.count(".claude/agents/reviewer.md", "Look at the code."),
        1
    );
    assert!(!sandbox.findings("check").join(" ").contains("target-taken"));
}

#[test]
fn a_hand_made_copy_is_not_said_to_lose_the_sources_limits() {
    let agent = AUDIT.replace("Grep", "Edit");
    let sandbox = Sandbox::new(&[(".claude/agents/audit.md", &agent)]);
    sandbox
        .settle("init --tools claude,cursor")
        .says("restriction-lost");
    sandbox.write(".cursor/agents/audit.md", agent);
    assert_eq!(sandbox.findings("check"), [""; 0]);
}

#[test]
fn cursor_rules_in_a_subfolder_are_named() {
    let sandbox = Sandbox::new(&[
        (
            "web/.cursor/rules/vue.mdc",
            "---\nalwaysApply: true\n---\nUse Vue.\n",
        ),
        ("api/.cursor/plans/next.md", "A plan.\n"),
    ]);
    sandbox
        .settle("init --tools claude,cursor")
        .says("not-shared");
    let findings = sandbox.findings("check");
    assert!(
        findings.len() == 1 && findings[0].starts_with("not-shared web/.cursor/rules"),
        "{findings:?}"
    );
}

#[test]
fn a_denied_shell_takes_a_hosts_second_shell_with_it() {
    let agent = AUDIT.replace("tools: Read, Grep", "disallowedTools: Bash");
    let sandbox = Sandbox::new(&[(".claude/agents/audit.md", &agent)]);
    sandbox.settle(FIVE);
    assert_eq!(
        sandbox.count(".kilo/agents/audit.md", "background_process: deny"),
        1
    );
    assert_eq!(sandbox.count(".qwen/agents/audit.md", "- monitor"), 1);
    assert_eq!(sandbox.count(".cline/agents/audit.yml", "run_commands"), 0);
}

#[test]
fn text_stays_text_comments_stay_comments_and_an_unread_rule_is_named() {
    let sandbox = Sandbox::set_up(&[
        (
            ".github/prompts/p.prompt.md",
            "Explain what !`touch X` would do to `println!`.\n",
        ),
        (
            ".cursor/rules/a.mdc",
            "---\nglobs: [\"*.py\"] # py\n---\nA.\n",
        ),
        (
            ".cursor/rules/b.mdc",
            "---\nglobs:\n  - \"*.ts\" # ts\n---\nB.\n",
        ),
        (".cursor/rules/C.MDC", "---\nalwaysApply: true\n---\nC.\n"),
    ]);
    for path in [
        ".claude/commands/p.md",
        ".gemini/commands/p.toml",
        ".opencode/commands/p.md",
    ] {
        assert_eq!(
            sandbox.count(path, "! `touch X` would do to `println!`."),
            1,
            "{path}"
        );
    }
    for (path, glob) in [
        (".claude/rules/a.md", "*.py"),
        (".claude/rules/b.md", "*.ts"),
    ] {
        assert_eq!([glob, "#"].map(|text| sandbox.count(path, text)), [1, 0]);
    }
    sandbox.run("check").says("C.MDC").says("lower case");
}

#[test]
fn two_rules_of_one_name_that_always_apply_both_reach_every_host() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Top.\n"),
        (".claude/rules/style.md", "Use tabs.\n"),
        (
            ".cursor/rules/style.mdc",
            "---\nalwaysApply: true\n---\n\nWrite tests.\n",
        ),
    ]);
    sandbox.settle("init --tools claude,cursor,codex --from claude,cursor");
    assert_eq!(
        sandbox.count(".claude/rules/style-cursor.md", "Write tests."),
        1
    );
    sandbox.edit(".claude/rules/style-cursor.md", "tests", "good tests");
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".cursor/rules/style.mdc", "good tests"), 1);
    assert_eq!(
        (
            sandbox.count("AGENTS.md", "good tests"),
            sandbox.count("AGENTS.md", "Use tabs")
        ),
        (1, 1)
    );
    sandbox.sh("rm .claude/rules/style.md");
    sandbox.settle("sync");
    assert!(!sandbox.has(".claude/rules/style-cursor.md"));
    assert_eq!(sandbox.count(".claude/rules/style.md", "good tests"), 1);
}

#[test]
fn arguments_in_a_shell_call_stay_one_word() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/commands/find.md",
            "See !`grep \"$ARGUMENTS\" .` and !`echo 'for $ARGUMENTS now'`.\n",
        ),
        (
            ".gemini/commands/log.toml",
            "prompt = \"See !{git log --grep {{args}}} for {{args}}.\"\n",
        ),
    ]);
    sandbox.settle("init --tools claude,gemini --from claude,gemini");
    assert_eq!(
        sandbox.count(
            ".gemini/commands/find.toml",
            "!{grep {{args}} .} and !{echo 'for '{{args}}' now'}"
        ),
        1
    );
    assert_eq!(
        sandbox.count(
            ".claude/commands/log.md",
            "!`git log --grep \"$ARGUMENTS\"` for $ARGUMENTS."
        ),
        1
    );
    sandbox.edit(".claude/commands/log.md", "See", "Read");
    sandbox.edit(".gemini/commands/find.toml", "See", "Read");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.count(
            ".gemini/commands/log.toml",
            "Read !{git log --grep {{args}}} for"
        ),
        1
    );
    assert_eq!(
        sandbox.count(".claude/commands/find.md", "Read !`grep \"$ARGUMENTS\" .`"),
        1
    );
}

#[test]
fn codex_passes_on_the_variables_that_a_container_inherits() {
    let server = r#"{"mcpServers": {"gh": {"command": "docker", "args": ["run", "-e", "GH_HOST", "-e", "A=1", "gh"]}}}"#;
    let sandbox = Sandbox::set_up(&[(".mcp.json", server)]);
    assert_eq!(
        sandbox.count(".codex/config.toml", "env_vars = [\"GH_HOST\"]"),
        1
    );
    sandbox.edit(".codex/config.toml", "A=1", "A=2");
    sandbox.settle("sync");
    assert_eq!(sandbox.read(".mcp.json"), server.replace("A=1", "A=2"));
}

#[test]
fn a_command_with_a_built_in_name_is_shared_and_a_rule_that_is_switched_off_is_not() {
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "Top.\n"),
        ("CLAUDE.md", "@AGENTS.md\n"),
        (".gemini/commands/plan.toml", "prompt = \"Plan it.\"\n"),
        (".gemini/commands/ship.md", "Ship it.\n"),
        (".claude/rules/old.md", "Use spaces.\n"),
        (
            ".claude/settings.json",
            r#"{"claudeMdExcludes": ["**/rules/old.md"]}"#,
        ),
    ]);
    sandbox.settle("init --tools all --from claude,gemini");
    assert_eq!(sandbox.count(".opencode/commands/plan.md", "Plan it."), 1);
    assert_eq!(sandbox.count("AGENTS.md", "spaces"), 0);
    sandbox.run("check").says(".gemini/commands/ship.md");
    sandbox.write(".claude/settings.json", "{}");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", "spaces"), 1);
}

#[test]
fn a_rule_that_agents_md_imports_still_reaches_the_hosts_that_expand_no_imports() {
    let sandbox = Sandbox::set_up(&[
        (
            "AGENTS.md",
            "Follow @.cursor/rules/core.mdc and @.claude/rules/style.md always.\n",
        ),
        (".claude/rules/style.md", "Use tabs.\n"),
        (
            ".cursor/rules/core.mdc",
            "---\nalwaysApply: true\n---\n\nWrite tests.\n",
        ),
    ]);
    assert_eq!(
        (
            sandbox.count("AGENTS.md", "Use tabs."),
            sandbox.count("AGENTS.md", "Write tests.")
        ),
        (1, 1)
    );
}

#[test]
fn a_clone_can_change_its_source_hosts_without_a_question() {
    let rule = "---\nalwaysApply: true\n---\nUse pnpm.\n";
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), (".cursor/rules/r.mdc", rule)]);
    sandbox.settle("init --tools all --from claude");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("init --from +cursor");
    assert_eq!(clone.count("AGENTS.md", "Use pnpm."), 1);
    clone.commit();
    let next = clone.cloned("");
    next.settle("init --from -cursor");
    assert_eq!(next.count("AGENTS.md", "Use pnpm."), 0);
    assert_eq!(next.read(".cursor/rules/r.mdc"), rule);
}

#[test]
fn an_edit_of_a_translations_globs_leaves_the_other_globs_as_they_are() {
    let rule = |globs: &[&str]| {
        let items = String::from_iter(globs.iter().map(|glob| format!("  - \"{glob}\"\n")));
        format!("---\npaths:\n{items}---\n\nUse indexes.\n")
    };
    let own = ["src/**/*.ts", "!src/gen/**", "/Makefile"];
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/rules/p.md", &rule(&own)),
    ]);
    sandbox.settle("init --tools claude,cursor");
    sandbox.edit(".cursor/rules/p.mdc", "src/**/*.ts", "lib/**/*.ts");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".claude/rules/p.md"),
        rule(&[own[1], own[2], "lib/**/*.ts"])
    );
}

#[test]
fn a_clone_can_delete_one_of_two_rules_without_a_question() {
    let rule = |name| format!("---\nalwaysApply: true\n---\n# {name}\n\nRule {name}.\n");
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".cursor/rules/a.mdc", &rule("a")),
        (".cursor/rules/b.mdc", &rule("b")),
    ]);
    sandbox.settle("init --tools all,cursor");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.sh("rm .cursor/rules/b.mdc");
    clone.commit();
    clone.settle("sync");
    assert_eq!(clone.count("AGENTS.md", "Rule "), 1);
}
