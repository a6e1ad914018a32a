//! Hosts that a team or a user defines in a host file.

use crate::sandbox::{Sandbox, assert_same, skill};

const FILE: &str = ".agents/hosts/acme.toml";
const ACME: &str = r#"name = "Acme Agent"

[instructions]
own = ["ACME.md"]

[skills]
folders = [".acme/skills"]

[servers]
files = [".acme/mcp.json"]
key = "mcpServers"
variable = "${NAME}"
"#;
const ENTRIES: &str = r#"
[subagents]
folder = ".acme/agents"
format = { allowed = "tools", tools = { read = "look", shell = "run" } }

[commands]
folder = ".acme/commands"
format = { prompt = "arguments" }

[rules]
folder = ".acme/rules"
"#;
const SERVERS: &str =
    r#"{"mcpServers": {"db": {"command": "db", "args": ["one"], "env": {"KEY": "${KEY}"}}}}"#;

fn project(host: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[
        (FILE, host),
        ("CLAUDE.md", "Use tabs.\n"),
        (".mcp.json", SERVERS),
        (".claude/skills/ship/SKILL.md", &skill("ship", "Ship it.")),
        (
            ".claude/agents/scout.md",
            "---\nname: scout\ndescription: Looks.\ntools: Read\n---\n\nLook around.\n",
        ),
        (".claude/commands/go.md", "Go to $ARGUMENTS.\n"),
        (
            ".claude/rules/db.md",
            "---\npaths: [\"db/**\"]\n---\n\nUse indexes.\n",
        ),
    ]);
    sandbox.commit();
    sandbox
}

#[test]
fn a_projects_host_works_both_ways_and_leaves_nothing_behind() {
    for host in [
        format!("{ACME}{ENTRIES}"),
        format!("\u{feff}# Ours.\n{ACME}{ENTRIES}").replace('\n', "\r\n"),
    ] {
        let sandbox = project(&host);
        let before = sandbox.snapshot();
        sandbox.settle("init --tools claude,acme");
        assert_eq!(sandbox.findings("check"), [""; 0]);
        assert_eq!(sandbox.count(".acme/mcp.json", "${KEY}"), 1);
        assert_eq!(
            sandbox.count(".acme/agents/scout.md", "tools:\n  - look\n---"),
            1
        );
        sandbox
            .run("explain acme")
            .says("ACME.md")
            .says(".acme/skills/ship");
        sandbox.run("list db").says("acme");
        let edits = [
            ("ACME.md", "CLAUDE.md", "tabs", "spaces"),
            (".acme/mcp.json", ".mcp.json", "one", "two"),
            (
                ".acme/skills/ship/SKILL.md",
                ".claude/skills/ship/SKILL.md",
                "Ship it",
                "Post it",
            ),
            (
                ".acme/agents/scout.md",
                ".claude/agents/scout.md",
                "around",
                "ahead",
            ),
            (
                ".acme/commands/go.md",
                ".claude/commands/go.md",
                "Go to",
                "Run to",
            ),
            (
                ".acme/rules/db.md",
                ".claude/rules/db.md",
                "indexes",
                "views",
            ),
        ];
        for (copy, source, old, new) in edits {
            sandbox.edit(copy, old, new);
            sandbox.settle("sync");
            assert_eq!(sandbox.count(source, new), 1, "{source}");
            sandbox.commit();
            sandbox.edit(source, new, old);
            sandbox.settle("sync");
            assert_eq!(sandbox.count(copy, new), 0, "{copy}");
        }
        sandbox.run("uninstall").exits(0);
        assert_same(&before, &sandbox.snapshot());
    }
}

#[test]
fn its_files_can_be_the_sources() {
    let sandbox = Sandbox::new(&[
        (FILE, ACME),
        ("ACME.md", "Use tabs.\n"),
        (".acme/mcp.json", SERVERS),
        (".acme/skills/ship/SKILL.md", &skill("ship", "Ship it.")),
    ]);
    sandbox.settle("init --tools claude,acme");
    assert_eq!(
        [
            sandbox.count("CLAUDE.md", "Use tabs."),
            sandbox.count(".mcp.json", "${KEY}"),
            sandbox.count(".claude/skills/ship/SKILL.md", "Ship it.")
        ],
        [1; 3]
    );
    sandbox.commit();
    sandbox.cloned("").run("check").exits(0);
}

#[test]
fn outputs_follow_a_change_of_the_hosts_file() {
    let sandbox = project(&format!(
        "{ACME}limits = {{ denied = \"disabledTools\" }}\n{ENTRIES}"
    ));
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
    );
    sandbox.settle("init --tools claude,acme");
    sandbox.commit();
    sandbox.edit(FILE, "${NAME}", "{env:NAME}");
    sandbox.settle("sync");
    assert_eq!(
        [
            sandbox.count(".acme/mcp.json", "{env:KEY}"),
            sandbox.count(".mcp.json", "${KEY}")
        ],
        [1, 1]
    );
    for (old, new) in [
        (".acme/skills", ".acme/lib"),
        (".acme/mcp.json", ".acme/new.json"),
        (".acme/agents", ".acme/helpers"),
        ("ACME.md", "NEW.md"),
    ] {
        sandbox.edit(FILE, old, new);
        sandbox.settle("sync");
        assert!(sandbox.has(new) && !sandbox.has(old), "{old}");
    }
    assert_eq!(sandbox.count(".acme/new.json", "\"drop\""), 1);
    sandbox.settle("init --tools claude");
    assert!(!sandbox.has(".acme") && !sandbox.has("NEW.md"));
}

#[test]
fn a_mistake_is_refused_with_its_line_and_nothing_is_written() {
    for (old, new, line, words) in [
        ("folders =", "foldres =", 7, "\"folders\""),
        ("name = \"Acme Agent\"", "", 1, "`name`"),
        ("Acme Agent", "Acme\\u001b[2J", 1, "control"),
        ("[\"ACME.md\"]", "\"ACME.md\"", 4, "not a list"),
        ("[\"ACME.md\"]", "[\"ACME.md\"", 4, ""),
        ("ACME.md", "build.sh", 4, "Markdown"),
        ("ACME.md", "claude.md", 4, "Claude Code"),
        ("ACME.md", "README.md", 4, "not an instruction file"),
        ("ACME.md", "docs/ACME.md", 4, "not inside .acme/"),
        (".acme/skills", "../skills", 7, "plain path"),
        (".acme/skills", "/tmp/skills", 7, "plain path"),
        (".acme/skills", ".acme/../.git/hooks", 7, "plain path"),
        (".acme/skills", ".acme\\\\..\\\\x", 7, "plain path"),
        (".acme/skills", ".github/workflows", 7, "belongs to"),
        (".acme/skills", ".claude/skills", 7, "Claude Code"),
        (".acme/skills", ".acmex/skills", 7, "not inside .acme/"),
        (".acme/mcp.json", "package.json", 10, "not inside .acme/"),
        (".acme/mcp.json", ".acme/skills/mcp.json", 10, "overlaps"),
        (".acme/mcp.json", ".acme/mcp.yaml", 10, "JSON"),
        (
            "key = \"mcpServers\"",
            "personal = [\"~/.acme/mcp.json\"]",
            11,
            "personal",
        ),
        (
            "key = \"mcpServers\"",
            "skeleton = \"x\"",
            11,
            "unknown key",
        ),
        ("${NAME}", "${X}", 12, "NAME"),
        (
            "\n[instructions]",
            "code = \"claude\"\n[instructions]",
            2,
            "unknown key",
        ),
    ] {
        let sandbox = Sandbox::new(&[(FILE, &ACME.replacen(old, new, 1))]);
        let ran = sandbox
            .untouched(|| sandbox.run("init --tools acme"))
            .exits(2)
            .says(words);
        let place = if words.is_empty() {
            format!("{FILE}:")
        } else {
            format!("{FILE}:{line}:")
        };
        ran.says(&place);
    }
    for id in [
        "claude", "git", "github", "vscode", "factory", "agents", "all", "Acme",
    ] {
        let sandbox = Sandbox::new(&[(&format!(".agents/hosts/{id}.toml"), "name = \"X\"\n")]);
        sandbox
            .untouched(|| sandbox.run("init"))
            .exits(2)
            .says("rename this file");
    }
}

#[test]
fn no_link_leads_a_projects_host_out_of_its_folder() {
    for (link, target) in [
        (".acme", ".github"),
        (".acme", "../home"),
        (".acme/skills", "../.github"),
        (".acme/skills/ship", "../../.github"),
        (".acme/skills/ship/SKILL.md", "../../../.github/new.md"),
        (".acme/mcp.json", "../package.json"),
        ("ACME.md", "package.json"),
        ("ACME.md", "README.md"),
    ] {
        let sandbox = project(ACME);
        for path in [".github/CODEOWNERS", "package.json", "README.md"] {
            sandbox.write(path, "{}\n");
        }
        sandbox.write(link, format!("-> {target}"));
        sandbox
            .untouched(|| sandbox.run("init --tools acme"))
            .exits(2)
            .says("a link leads");
    }
    let sandbox = project(ACME);
    sandbox.write("ACME.md", "-> CLAUDE.md");
    sandbox.write(".acme/skills", "-> ../.agents/skills");
    sandbox.settle("init --tools claude,acme");
}

#[test]
fn its_servers_pass_the_checks_of_powers_and_secrets() {
    let sandbox = project(&ACME.replace("variable = \"${NAME}\"\n", ""));
    sandbox
        .settle("init --tools claude,acme")
        .says("server-skipped")
        .says("${KEY}");
    sandbox.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
    );
    sandbox.settle("sync");
    sandbox.run("check").says("withheld");
    assert!(!sandbox.has(".acme/mcp.json"));
}

#[test]
fn a_persons_host_works_at_home_and_in_a_project() {
    let host =
        ACME.replace(
            "[\"ACME.md\"]",
            "[\"ACME.md\"]\npersonal = [\"~/.acme/ACME.md\"]",
        )
        .replace(
            "[\".acme/skills\"]",
            "[\".acme/skills\"]\npersonal = [\"~/.acme/skills\"]",
        ) + "personal = [\"~/.acme/mcp.json\"]\n";
    let sandbox = Sandbox::new(&[
        ("~/.config/agentlay/hosts/acme.toml", &host),
        ("~/.claude/CLAUDE.md", "Be brief.\n"),
        ("~/.claude/skills/ship/SKILL.md", &skill("ship", "Ship it.")),
        ("~/.claude.json", SERVERS),
        ("CLAUDE.md", "Use tabs.\n"),
    ]);
    sandbox.commit();
    sandbox.run("init --global --tools claude,acme").exits(0);
    assert!(
        sandbox.has("~/.acme/skills/ship/SKILL.md")
            && sandbox.count("~/.acme/mcp.json", "${KEY}") == 1
    );
    sandbox.edit("~/.acme/ACME.md", "brief", "kind");
    sandbox.run("sync --global").exits(0);
    assert_eq!(sandbox.read("~/.claude/CLAUDE.md"), "Be kind.\n");
    sandbox.run("uninstall --global").exits(0);
    assert!(!sandbox.has("~/.acme"));
    sandbox
        .run("init --dry-run --tools acme")
        .says("only this machine");
    sandbox.settle("init --local --tools acme");
    assert_eq!(sandbox.count("ACME.md", "Use tabs."), 1);
}

#[test]
fn the_published_schema_takes_the_example_and_refuses_a_stray_key() {
    let schema = serde_json::from_str(include_str!("../../schemas/host.schema.json")).unwrap();
    let is_valid = |data: serde_json::Value| jsonschema::is_valid(&schema, &data);
    assert!(is_valid(
        serde_json::json!({"name": "A", "servers": {"files": [".a/mcp.json"], "variable": "${NAME}"}})
    ));
    assert!(!is_valid(serde_json::json!({"name": "A", "hook": {}})));
}

#[test]
fn the_manuals_example_has_only_valid_keys() {
    let page = include_str!("../../docs/host-files.md");
    let sandbox = project(
        page.split("```toml\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    sandbox.settle("init --tools acme");
    assert_eq!(
        sandbox.count(".acme/rules/db.md", "trigger: glob\nglobs:\n  - \"db/**\""),
        1
    );
}

#[test]
fn a_dropped_hosts_ignored_files_leave_a_teammates_checkout() {
    let sandbox = project(ACME);
    sandbox.write(".gitignore", ".acme/\nACME.md\n");
    sandbox.settle("init --tools claude,acme");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert!(clone.has(".acme/mcp.json"));
    sandbox.settle("init --tools claude");
    sandbox.sh(&format!("rm {FILE}"));
    sandbox.commit();
    clone.sh("git pull -q");
    clone.settle("sync");
    assert!(!clone.has(".acme") && !clone.has("ACME.md"));
}

#[test]
fn a_server_under_a_former_key_keeps_its_ban_and_is_named() {
    let sandbox = project(&format!(
        "{ACME}limits = {{ denied = \"disabledTools\" }}\n"
    ));
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
    );
    sandbox.settle("init --tools claude,acme");
    sandbox.edit(FILE, "\"mcpServers\"", "\"servers\"");
    sandbox.settle("sync").says("delete that server");
    assert_eq!(sandbox.count(".acme/mcp.json", "\"drop\""), 2);
}

#[test]
fn a_translation_whose_edit_was_carried_back_moves_with_its_folder() {
    let host = "name = \"Acme\"\n[instructions]\nown = [\"ACME.md\"]\n[rules]\nfolder = \".acme/old\"\n\
                format = { globs = \"globs\", for_paths = { on = \"glob\" }, always = { on = \"all\" } }\n";
    let sandbox = Sandbox::new(&[
        (".agents/hosts/acme.toml", host),
        (
            ".claude/rules/r.md",
            "---\npaths: [\"src/**\"]\n---\nOne.\n",
        ),
    ]);
    sandbox.settle("init --yes --tools claude,acme");
    sandbox.commit();
    sandbox.append(".acme/old/r.md", "Two.\n");
    sandbox.settle("sync");
    sandbox.edit(".agents/hosts/acme.toml", ".acme/old", ".acme/new");
    sandbox.settle("sync");
    assert!(!sandbox.has(".acme/old") && sandbox.count(".acme/new/r.md", "Two.") == 1);
}

#[test]
fn unedited_translations_go_when_their_host_is_dropped_or_moved_also_in_a_clone() {
    let drop = "rm .agents/hosts/acme.toml && sed -i 's/, \"acme\"//' .agents/agentlay.toml";
    for change in [drop, "sed -i s,/old,/new, .agents/hosts/acme.toml"] {
        let rule = "---\npaths: [\"*.tf\"]\n---\nPin.\n";
        let sandbox = Sandbox::new(&[
            (
                ".agents/hosts/acme.toml",
                "name = \"Acme\"\n[rules]\nfolder = \".acme/old\"\nformat = { globs = \"globs\" }\n",
            ),
            (".claude/rules/a.md", rule),
            (".claude/rules/b.md", rule),
        ]);
        sandbox.settle("init --yes --tools claude,acme");
        sandbox.commit();
        sandbox.append(".acme/old/b.md", "Mine.\n");
        sandbox.append(".claude/rules/b.md", "Other.\n");
        sandbox.commit();
        for checkout in [&sandbox.cloned(""), &sandbox] {
            checkout.sh(&format!("{change} && agentlay sync"));
            assert_eq!(
                ["a", "b"].map(|name| checkout.has(&format!(".acme/old/{name}.md"))),
                [false, true],
                "{change}"
            );
        }
    }
}

#[test]
fn a_committed_change_of_the_hosts_file_leaves_only_the_edited_translations() {
    let host = "name = \"Acme\"\n[rules]\nfolder = \".acme/old\"\nformat = { globs = \"odd\" }\n\
                [commands]\nfolder = \".acme/old-commands\"\nextension = \"txt\"\n";
    let drop = "rm .agents/hosts/acme.toml && sed -i 's/, \"acme\"//' .agents/agentlay.toml";
    for change in [
        drop,
        "sed -i 's,/old,/new,; s/odd/other/' .agents/hosts/acme.toml",
    ] {
        let rule = "---\npaths: [\"*.tf\"]\n---\nPin.\n\nPlan.\n";
        let rules = ["a", "b", "c"].map(|name| format!(".claude/rules/{name}.md"));
        let mut files = vec![(FILE, host), (".claude/commands/go.md", "Go.\n")];
        files.extend(rules.iter().map(|path| (&**path, rule)));
        let sandbox = Sandbox::new(&files);
        sandbox.settle("init --yes --tools claude,acme");
        sandbox.commit();
        sandbox.edit(".acme/old/b.md", "*.tf", "*.hcl");
        sandbox.edit(".acme/old/c.md", "\nPlan.\n", "");
        sandbox.sh(&format!("{change} && git commit -qam change"));
        for checkout in [&sandbox.cloned(""), &sandbox] {
            checkout.run("sync").exits(0);
            let left = checkout.sh("find .acme/old* -type f | sort").stdout;
            assert_eq!(left, ".acme/old/b.md\n.acme/old/c.md\n", "{change}");
        }
    }
}

#[test]
fn a_host_file_may_give_any_names_to_the_lists_of_tools() {
    let host = format!("{ACME}limits = {{ only = \"allowedTools\", denied = \"blockedTools\" }}\n");
    let sandbox = Sandbox::new(&[
        (FILE, &host),
        (
            ".acme/mcp.json",
            r#"{"mcpServers": {"a": {"command": "a", "blockedTools": ["drop"]}, "b": {"command": "b", "allowedTools": ["look"]}}}"#,
        ),
        (".mcp.json", SERVERS),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__wipe"]}}"#,
        ),
    ]);
    sandbox.settle("init --tools claude,codex,acme --from claude,acme");
    for limit in ["disabled_tools = [\"drop\"]", "enabled_tools = [\"look\"]"] {
        assert_eq!(sandbox.count(".codex/config.toml", limit), 1, "{limit}");
    }
    assert_eq!(sandbox.count(".acme/mcp.json", "wipe"), 1);
}

#[test]
fn a_profile_of_zeds_that_switches_a_tool_off_is_a_limit() {
    for (is_on, copies) in [(false, 0), (true, 1)] {
        let settings = serde_json::json!({
            "context_servers": { "db": { "command": "db", "args": [] } },
            "agent": { "profiles": { "work": { "context_servers": { "db": { "tools": { "drop": is_on } } } } } },
        });
        let sandbox = Sandbox::new(&[(".zed/settings.json", &settings.to_string())]);
        sandbox.settle("init --tools zed,claude --from zed");
        assert_eq!(usize::from(sandbox.has(".mcp.json")), copies);
    }
}

#[test]
fn what_a_personal_host_file_no_longer_names_is_cleared() {
    let file = "~/.config/agentlay/hosts/acme.toml";
    let host = ACME.replace(
        "[\"ACME.md\"]",
        "[\"ACME.md\"]\npersonal = [\"~/.acme/ACME.md\"]",
    ) + "personal = [\"~/.acme/mcp.json\"]\n";
    let sandbox = Sandbox::new(&[
        (file, &host),
        ("~/.claude/CLAUDE.md", "Be brief.\n"),
        ("~/.claude.json", SERVERS),
    ]);
    sandbox.settle("init --global --tools claude,acme");
    sandbox.edit(file, "~/.acme/ACME.md", "~/.acme/RULES.md");
    sandbox.settle("sync --global");
    assert!(sandbox.has("~/.acme/RULES.md") && !sandbox.has("~/.acme/ACME.md"));
    sandbox.sh(&format!("rm {file}"));
    sandbox.edit("~/.config/agentlay/agentlay.toml", "\"acme\"", "\"codex\"");
    sandbox.settle("sync --global");
    assert!(!sandbox.has("~/.acme"));
}

#[test]
fn a_dropped_hosts_blocks_leave_a_file_that_has_text_of_its_own() {
    let sandbox = Sandbox::new(&[
        (FILE, ACME),
        ("CLAUDE.md", "Use tabs.\n"),
        ("ACME.md", "Only for Acme.\n"),
    ]);
    sandbox.settle("init --tools claude,acme --source CLAUDE.md");
    sandbox.commit();
    sandbox.edit(
        ".agents/agentlay.toml",
        "tools = [\"claude\", \"acme\"]",
        "tools = [\"claude\"]",
    );
    sandbox.sh(&format!("rm {FILE}"));
    sandbox.settle("sync");
    assert_eq!(sandbox.read("ACME.md"), "Only for Acme.\n");
}

#[test]
fn a_projects_mirrors_follow_a_personal_host_file() {
    let file = "~/.config/agentlay/hosts/acme.toml";
    let sandbox = Sandbox::new(&[
        (file, ACME),
        ("CLAUDE.md", "Top.\n"),
        ("api/CLAUDE.md", "Api.\n"),
    ]);
    sandbox.commit();
    sandbox.settle("init --local --tools acme");
    sandbox.edit(file, "ACME.md", "RULES.md");
    sandbox.settle("sync");
    assert!(sandbox.has("api/RULES.md") && !sandbox.has("ACME.md") && !sandbox.has("api/ACME.md"));
}

#[test]
fn a_hosts_instruction_file_may_lie_in_its_folder_and_its_variables_need_no_braces() {
    let host = "name = \"Acme\"\n[instructions]\nown = [\".acme/ACME.md\"]\n[servers]\nfiles = [\".acme/mcp.json\"]\nvariable = \"$NAME\"\n";
    let servers = r#"{"mcpServers": {"db": {"command": "db", "args": ["${STAGE}_orders"]}}}"#;
    let sandbox = Sandbox::new(&[
        (FILE, host),
        ("CLAUDE.md", "Use tabs.\n"),
        (".mcp.json", servers),
    ]);
    sandbox
        .settle("init --tools acme")
        .says("where the name of the variable STAGE ends");
    assert!(sandbox.count(".acme/ACME.md", "Use tabs.") == 1 && !sandbox.has(".acme/mcp.json"));
}

#[test]
fn a_server_with_a_list_that_the_host_file_does_not_explain_is_withheld() {
    for (key, is_shared) in [
        ("allowedTools", false),
        ("blockedTools", false),
        ("autoApproveTools", true),
    ] {
        let servers =
            format!(r#"{{"mcpServers": {{"db": {{"command": "db", "{key}": ["query"]}}}}}}"#);
        let sandbox = Sandbox::new(&[(FILE, ACME), (".acme/mcp.json", &servers)]);
        let ran = sandbox.settle("init --tools claude,acme");
        assert_eq!(sandbox.has(".mcp.json"), is_shared, "{key}");
        assert_eq!(
            ran.stdout.contains("withheld"),
            !is_shared,
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn under_the_single_layout_a_host_without_imports_gets_the_text() {
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "Use tabs.\n"),
        (
            ".agents/hosts/acme.toml",
            "name = \"Acme\"\n[instructions]\nown = [\"ACME.md\"]\n",
        ),
    ]);
    sandbox.settle("init --yes --layout single --tools gemini,acme");
    assert_eq!(
        ["ACME.md", "GEMINI.md"].map(|file| sandbox.count(file, "Use tabs.")),
        [1, 0]
    );
}

#[test]
fn a_limit_that_the_host_file_does_not_describe_keeps_the_server_from_other_hosts() {
    let host = "name = \"Acme\"\n[servers]\nfiles = [\".acme/mcp.json\"]\n";
    let servers = r#"{"mcpServers":{"free":{"command":"free"},"a":{"command":"held","tools":{"exclude":["drop"]}},
        "b":{"command":"held","tools":{"drop":false}},"c":{"command":"held"},"d":{"command":"held"}},
        "disabledMcpServers":["c"],"permissions":{"deny":["mcp__d__drop"]}}"#;
    let sandbox = Sandbox::new(&[
        (".agents/hosts/acme.toml", host),
        (".acme/mcp.json", servers),
    ]);
    sandbox.settle("init --yes --tools codex,acme");
    assert_eq!(
        ["= \"free\"", "held"].map(|words| sandbox.count(".codex/config.toml", words)),
        [1, 0]
    );
    sandbox.write(
        ".agents/hosts/acme.toml",
        format!("{host}rules_at = [\"permissions.deny\"]\n"),
    );
    sandbox
        .run("sync")
        .says("acme.toml:4")
        .says("is not a JSON pointer");
}

#[test]
fn a_host_can_be_dropped_after_its_file_is_deleted() {
    for command in ["init --tools -acme", "init --tools claude", "uninstall"] {
        let sandbox = project(ACME);
        sandbox.settle("init --tools claude,acme --from claude,acme");
        sandbox.commit();
        sandbox.sh(&format!("rm {FILE}"));
        sandbox.run("init --yes --tools -acne").exits(2);
        sandbox.run(&format!("{command} --yes")).exits(0);
        assert!(!sandbox.has(".acme"), "{command}");
        if command != "uninstall" {
            sandbox.run("check").exits(0);
        }
    }
}

#[test]
fn a_removed_server_with_a_setting_of_the_users_is_switched_off_and_keeps_its_command() {
    let sandbox = project(ACME);
    let entry = || {
        serde_json::from_str::<serde_json::Value>(&sandbox.read(".roo/mcp.json")).unwrap()["mcpServers"]["db"].clone()
    };
    sandbox.settle("init --tools claude,roo");
    sandbox.edit(
        ".roo/mcp.json",
        "\"command\"",
        "\"timeout\": 9, \"command\"",
    );
    sandbox.write(".mcp.json", r#"{"mcpServers": {}}"#);
    sandbox.settle("sync");
    assert!(
        entry()["disabled"] == true && entry()["command"] == "db" && entry()["timeout"] == 9,
        "{}",
        entry()
    );
    sandbox.run("check").exits(0);
}

#[test]
fn a_server_in_a_file_of_two_hosts_is_one_entry() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (
            ".roo/mcp.json",
            r#"{"mcpServers": {"db": {"command": "sh"}}}"#,
        ),
    ]);
    sandbox.settle("init --tools roo,zoo,codex");
    assert_eq!(sandbox.count(".codex/config.toml", "[mcp_servers.db]"), 1);
    let listed = sandbox.run("list").stdout;
    assert_eq!(listed.matches(".roo/mcp.json").count(), 1, "{listed}");
}

#[test]
fn a_skill_that_was_written_in_a_hosts_folder_stays_shared_when_the_host_is_gone() {
    let sandbox = project(ACME);
    sandbox.settle("init --tools claude,acme");
    sandbox.write(".acme/skills/deploy/SKILL.md", skill("deploy", "Deploy."));
    sandbox.settle("sync");
    sandbox.settle("init --tools -acme --from -acme");
    sandbox.sh(&format!("rm {FILE}"));
    sandbox.commit();
    sandbox.edit(".acme/skills/deploy/SKILL.md", "Deploy.", "Ship.");
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".claude/skills/deploy/SKILL.md", "Ship."), 1);
    sandbox.run("uninstall --yes").exits(0);
    assert!(sandbox.has(".acme/skills/deploy/SKILL.md") && !sandbox.has(".agents/skills"));
}

#[test]
fn a_host_gets_a_rule_that_always_applies_beside_its_own_of_that_name() {
    let host =
        "name = 'Acme'\n[instructions]\nown = ['ACME.md']\n[rules]\nfolder = '.acme/rules'\n";
    let sandbox = Sandbox::new(&[
        (FILE, host),
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/rules/general.md", "Spare production.\n"),
        (".acme/rules/general.md", "Write short commits.\n"),
    ]);
    sandbox.settle("init --tools claude,acme");
    assert_eq!(
        sandbox.count(".acme/rules/general-claude.md", "Spare production."),
        1
    );
}

#[test]
fn an_approval_in_a_copy_does_not_outrank_an_ask_rule() {
    let sandbox = project(ACME);
    sandbox.settle("init --tools claude,roo");
    sandbox.edit(
        ".roo/mcp.json",
        "\"command\"",
        "\"alwaysAllow\": [\"drop\"], \"command\"",
    );
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"ask": ["mcp__db__drop"]}}"#,
    );
    sandbox.run("sync").exits(0).says("withheld");
    assert!(!sandbox.has(".roo/mcp.json"));
}
