//! `new`, `rename` and `remove` for the user's own entries.

use crate::sandbox::{Sandbox, assert_same, skill};

const CONFIG: &str = ".agents/agentlay.toml";
const SERVERS: &str = r#"{"mcpServers": {"docs": {"command": "docs-mcp", "args": ["alpha"]}}}"#;

fn project() -> Sandbox {
    Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/skills/ship/SKILL.md", &skill("ship", "Say alpha.")),
        (".claude/agents/scout.md", &skill("scout", "Say alpha.")),
        (".claude/commands/fix.md", "Say alpha.\n"),
        (".claude/rules/style.md", "Say alpha.\n"),
        (".mcp.json", SERVERS),
    ])
}

/// Like `Sandbox::settle`, for a command that cannot be run twice.
fn once(sandbox: &Sandbox, arguments: &str) {
    let (command, rest) = arguments.split_once(' ').unwrap();
    let flag = if arguments.contains("--global") {
        "--global"
    } else {
        ""
    };
    let planned = sandbox.untouched(|| {
        sandbox
            .run(&format!("{command} --json --dry-run {rest}"))
            .exits(0)
            .json()
    });
    let done = sandbox
        .run(&format!("{command} --json {rest}"))
        .exits(0)
        .json();
    assert_eq!(planned["changes"], done["changes"]);
    sandbox.untouched(|| {
        sandbox
            .run(&format!("sync {flag}"))
            .exits(0)
            .says("Nothing to do")
    });
    sandbox.run(&format!("check {flag}")).exits(0);
}

fn files_with(sandbox: &Sandbox, word: &str) -> Vec<String> {
    let script = format!(
        "{{ grep -rlF {word} . ; find . -path '*{word}*'; }} | grep -v '^./.git/\\|^./.agentlay/' | sort -u"
    );
    sandbox
        .sh(&script)
        .stdout
        .lines()
        .map(|line| line[2..].to_owned())
        .collect()
}

#[test]
fn each_kind_is_made_renamed_and_removed_with_every_copy() {
    for (kind, options, copy) in [
        ("skill", "", ".agents/skills/zebra/SKILL.md"),
        ("subagent", "", ".codex/agents/zebra.toml"),
        ("command", "", ".gemini/commands/zebra.toml"),
        ("rule", "--paths api/**", "AGENTS.md"),
        ("mcp", "--env REGION -- run --fast", ".codex/config.toml"),
        (
            "mcp",
            "--url https://example.com/mcp",
            ".gemini/settings.json",
        ),
    ] {
        let sandbox = project();
        once(&sandbox, &format!("new {kind}:zebra {options}"));
        assert!(
            files_with(&sandbox, "zebra").contains(&copy.to_owned()),
            "{kind}"
        );
        once(&sandbox, &format!("rename {kind}:zebra okapi"));
        assert!(
            files_with(&sandbox, "okapi").contains(&copy.replace("zebra", "okapi")),
            "{kind}"
        );
        once(&sandbox, &format!("remove {kind}:okapi"));
        assert_eq!(
            sandbox.sh("git status --porcelain -- ':!.mcp.json'").stdout,
            "",
            "{kind}"
        );
        assert_eq!(files_with(&sandbox, "okapi"), [""; 0]);
        sandbox.run("undo").exits(0);
        sandbox.run("check").exits(0);
        assert!(sandbox.has(&copy.replace("zebra", "okapi")));
    }
}

#[test]
fn a_new_entry_joins_the_others_of_its_kind_in_their_dialect() {
    let sandbox = Sandbox::new(&[
        (
            ".codex/agents/scout.toml",
            "name = \"scout\"\ndescription = \"Looks.\"\ndeveloper_instructions = \"Look.\"\n",
        ),
        (
            ".codex/config.toml",
            "# Mine.\r\n[mcp_servers.docs]\r\ncommand = \"docs\"\r\n",
        ),
    ]);
    sandbox.settle("init --yes --tools claude,codex");
    assert_eq!(
        sandbox.json("new subagent:aide")["path"],
        ".codex/agents/aide.toml"
    );
    once(&sandbox, "new mcp:notes -- notes");
    assert!(
        sandbox
            .read(".codex/config.toml")
            .ends_with("[mcp_servers.notes]\r\ncommand = \"notes\"\r\n")
    );
    assert_eq!(
        (
            sandbox.count(".mcp.json", "\"notes\""),
            sandbox.has(".claude/agents/aide.md")
        ),
        (2, true)
    );
}

#[test]
fn an_edit_in_a_copy_survives_a_rename_and_stops_a_removal() {
    for (id, copy) in [
        ("skill:ship", ".agents/skills/ship/SKILL.md"),
        ("subagent:scout", ".codex/agents/scout.toml"),
        ("command:fix", ".gemini/commands/fix.toml"),
        ("rule:style", "AGENTS.md"),
        ("mcp:docs", ".codex/config.toml"),
    ] {
        let sandbox = project();
        sandbox.edit(copy, "alpha", "gamma");
        sandbox.untouched(|| {
            sandbox
                .run(&format!("remove {id}"))
                .exits(1)
                .says("has an edit")
        });
        once(&sandbox, &format!("rename {id} okapi"));
        assert!(files_with(&sandbox, "gamma").len() > 1, "{id}");
    }
}

#[test]
fn what_a_person_added_to_a_copy_moves_with_it() {
    let sandbox = project();
    sandbox.edit(
        ".codex/config.toml",
        "command =",
        "# It is slow.\nstartup_timeout_sec = 30\ncommand =",
    );
    sandbox.edit(
        ".opencode/agents/scout.md",
        "mode:",
        "temperature: 0.1\nmode:",
    );
    sandbox.append(
        CONFIG,
        "\n[entries.\"mcp:docs\"] # Ours.\nexcept = [\"gemini\"]\n",
    );
    sandbox.edit(
        CONFIG,
        "# exclude = [\"examples/\", \"mcp:scratch\"]",
        "exclude = [\".codex/agents/scout.toml\"]",
    );
    once(&sandbox, "rename mcp:docs manual");
    once(&sandbox, "rename subagent:scout finder");
    assert!(
        sandbox
            .read(".codex/config.toml")
            .contains("[mcp_servers.manual]\n# It is slow.\nstartup_timeout_sec = 30\n")
    );
    assert_eq!(
        sandbox.count(".opencode/agents/finder.md", "temperature: 0.1"),
        1
    );
    assert_eq!(sandbox.count(CONFIG, "[entries.\"mcp:manual\"] # Ours."), 1);
    assert!(!sandbox.has(".codex/agents/finder.toml"));
    once(&sandbox, "remove mcp:manual");
    assert_eq!(sandbox.count(CONFIG, "[entries"), 0);
}

#[test]
fn a_rename_lifts_no_limit_and_shows_no_private_file() {
    for (id, spoil) in [
        (
            "mcp:docs",
            r#"echo '{"permissions": {"deny": ["mcp__docs__drop"]}}' > .claude/settings.json"#,
        ),
        (
            "mcp:docs",
            r#"mkdir -p ~/.claude; echo '{"permissions": {"deny": ["mcp__docs"]}}' > ~/.claude/settings.json"#,
        ),
        (
            "mcp:docs",
            "sed -i '2a disallowedTools: mcp__docs' .claude/agents/scout.md",
        ),
        (
            "skill:ship",
            r#"echo '{"skillOverrides": {"ship": "off"}}' > .claude/settings.json"#,
        ),
        (
            "subagent:scout",
            r#"echo '{"permissions": {"deny": ["Agent(scout)"]}}' > .claude/settings.json"#,
        ),
        (
            "skill:ship",
            "echo .claude/skills/ship/notes.md > .gitignore; echo Mine. > .claude/skills/ship/notes.md",
        ),
        (
            "subagent:scout",
            r#"echo '{"permission": {"task": {"scout": "deny"}}}' > opencode.json"#,
        ),
        (
            "skill:ship",
            r#"mkdir -p ~/.codex; printf '[[skills.config]]\npath = "%s/.agents/skills/ship/SKILL.md"\nenabled = false\n' "$PWD" > ~/.codex/config.toml"#,
        ),
        (
            "command:fix",
            "mv .claude/commands/fix.md fix.md; ln -s ../../fix.md .claude/commands",
        ),
    ] {
        let sandbox = project();
        sandbox.sh(&format!("{spoil}; agentlay sync"));
        sandbox.untouched(|| {
            sandbox
                .run(&format!("rename {id} okapi"))
                .exits(1)
                .says("nothing is written")
        });
    }
}

#[test]
fn a_removed_skill_leaves_its_private_files() {
    let sandbox = project();
    sandbox.sh("echo .env > .gitignore; echo A=1 > .claude/skills/ship/.env");
    sandbox
        .run("remove skill:ship")
        .exits(0)
        .says(".claude/skills/ship/.env");
    assert_eq!(
        sandbox
            .sh("find .claude .agents -path '*ship*' -type f")
            .stdout,
        ".claude/skills/ship/.env\n"
    );
}

#[test]
fn a_mistake_on_the_command_line_is_named_and_changes_nothing() {
    let sandbox = project();
    let before = sandbox.snapshot();
    for (arguments, words) in [
        (
            "new skill:ship",
            "exists already, in .claude/skills/ship/SKILL.md",
        ),
        ("new command:ship", "skill:ship exists already"),
        ("new subagent:reviewer", "exists already"),
        ("new skil:x", "did you mean \"skill\""),
        ("new skill:../x", "cannot name a skill"),
        ("new mcp:x", "needs its command"),
        ("new skill:x --url https://example.com", "for a server"),
        (
            "new mcp:x --env API_KEY=sk-live-Abc123Xyz789Qwe456Rty -- run",
            "would be committed",
        ),
        ("rename skill:shpi x", "did you mean \"skill:ship\""),
        ("rename command:fix ship", "exists already"),
        ("rename scout x", "KIND:NAME"),
        ("remove subagent:fix", "did you mean \"command:fix\""),
        ("remove skill:agentlay", "`exclude`"),
        ("remove scout", "remove subagent:scout"),
    ] {
        let ran = sandbox.run(arguments).exits(2).says(words);
        assert!(!ran.stderr.contains("Abc123"));
    }
    assert_same(&before, &sandbox.snapshot());
}

#[test]
fn a_local_set_up_hides_a_new_entry_and_renames_no_tracked_one() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Theirs.\n"),
        (".claude/commands/fix.md", "Fix.\n"),
    ]);
    sandbox.commit();
    sandbox.settle("init --yes --local --tools claude,gemini");
    once(&sandbox, "new subagent:aide");
    once(&sandbox, "rename subagent:aide helper");
    sandbox.untouched(|| sandbox.run("rename command:fix mend").exits(1));
    sandbox.run("uninstall").exits(0);
    assert_eq!(
        (
            sandbox.sh("git status --porcelain").stdout.as_str(),
            sandbox.has(".claude/agents/helper.md")
        ),
        ("", true)
    );
}

#[test]
fn personal_entries_take_the_same_commands() {
    let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Brief.\n")]);
    sandbox.run("init --global --yes --tools all").exits(0);
    for arguments in [
        "new skill:zebra --global",
        "new subagent:zebra --global",
        "new mcp:zebra --global -- run",
        "rename mcp:zebra okapi --global",
    ] {
        once(&sandbox, arguments);
    }
    for file in [
        "~/.config/agentlay/mcp.json",
        "~/.claude.json",
        "~/.codex/config.toml",
    ] {
        assert_eq!(sandbox.count(file, "okapi"), 1, "{file}");
    }
    assert!(
        sandbox.has("~/.claude/skills/zebra/SKILL.md") && sandbox.has("~/.gemini/agents/zebra.md")
    );
    for id in ["skill:zebra", "subagent:zebra", "mcp:okapi"] {
        once(&sandbox, &format!("remove {id} --global"));
    }
    assert_eq!(
        sandbox
            .try_sh("cd; grep -rl 'zebra\\|okapi' . --exclude-dir=state")
            .stdout,
        ""
    );
}

#[test]
fn a_new_entry_is_listed_by_its_id_and_leaves_no_old_name_behind() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n")]);
    once(&sandbox, "new skill:zebra");
    once(&sandbox, "new mcp:zebra -- run");
    let listed = sandbox.json("list mcp:zebra");
    assert_eq!(listed["entries"].as_array().unwrap().len(), 1);
    assert!(
        !sandbox
            .run("rename skill:zebra okapi")
            .exits(0)
            .stdout
            .contains("is still in")
    );
}

#[test]
fn a_source_that_agentlay_wrote_can_be_moved_onto_its_copy() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.run("new skill:notes").exits(0);
    sandbox
        .sh("mv .agents/skills/notes/SKILL.md .claude/skills/notes/ && rmdir .agents/skills/notes");
    sandbox.settle("sync");
    assert!(sandbox.has(".claude/skills/notes/SKILL.md"));
}

#[test]
fn renaming_a_skill_prints_no_value_of_its_private_files() {
    let values = "DB_PASSWORD=Tr0ub4dor\nURL=postgres://app:Tr0ub4dor@db/prod\n";
    let sandbox = Sandbox::set_up(&[(".gitignore", ".env\n")]);
    sandbox.run("new skill:db").exits(0);
    sandbox.write(".agents/skills/db/.env", values);
    for command in [
        "rename skill:db sql --dry-run",
        "rename skill:db sql --json",
        "undo --json",
        "rename skill:db sql",
    ] {
        let printed = sandbox.run(command).exits(0).stdout;
        assert!(!printed.contains("Tr0ub4dor"), "{printed}");
    }
    assert_eq!(sandbox.read(".agents/skills/sql/.env"), values);
}

#[test]
fn renaming_a_withheld_server_does_not_claim_that_a_host_got_it() {
    let config = "[mcp_servers.db]\ncommand = \"db\"\ndisabled_tools = [\"drop\"]\n";
    let sandbox = Sandbox::new(&[(".codex/config.toml", config)]);
    sandbox
        .run("init --yes --tools codex,cursor --from codex")
        .exits(0)
        .says("withheld");
    for command in ["rename mcp:db store", "remove mcp:store"] {
        let said = sandbox.run(command).exits(0).stdout;
        assert!(
            !said.contains("is given") && !said.contains("taken out"),
            "{said}"
        );
    }
}

#[test]
fn an_entry_that_is_renamed_by_hand_does_not_escape_its_table() {
    for (kind, folder, name) in [("subagent", "agents", "scout"), ("rule", "rules", "style")] {
        let sandbox = project();
        sandbox.append(
            CONFIG,
            &format!("[entries.\"{kind}:{name}\"]\nonly = [\"claude\"]\n"),
        );
        sandbox.settle("sync");
        sandbox.sh(&format!(
            "cd .claude/{folder} && sed s/{name}/okapi/ {name}.md > okapi.md && rm {name}.md"
        ));
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("entry-unknown"));
    }
}

#[test]
fn entries_in_the_dotfiles_are_made_there_and_go_with_their_folder() {
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "Use tabs.\n"),
        ("~/dotfiles/agents/scout.md", &skill("scout", "Look.")),
        ("~/.claude/agents", "-> ../dotfiles/agents"),
        ("~/.claude/skills", "-> ../dotfiles/skills"),
    ]);
    sandbox.sh("mkdir ~/dotfiles/skills && git init -q ~/dotfiles && agentlay init --global -y --tools claude,codex");
    sandbox
        .run("new --global skill:ship")
        .exits(0)
        .says("~/.claude/skills/ship/SKILL.md, then");
    sandbox.sh("mv ~/dotfiles ~/away; agentlay sync --global; mv ~/away ~/dotfiles");
    assert!(sandbox.has("~/.codex/agents/scout.toml"));
    sandbox.sh("rm -r ~/dotfiles/agents && agentlay sync --global");
    assert!(!sandbox.has("~/.codex/agents/scout.toml"));
}

#[test]
fn an_account_with_only_codex_can_make_a_skill() {
    let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Use tabs.\n")]);
    sandbox.sh("agentlay init --global -y --tools claude,codex && mkdir ~/.codex-work && export CODEX_HOME=~/.codex-work && \
         agentlay init --global -y --account work --tools codex && agentlay new --global skill:ship");
    assert!(
        sandbox.has("~/.codex-work/skills/ship/SKILL.md") && !sandbox.has("~/.agents/skills/ship")
    );
}

#[test]
fn a_personal_table_stops_a_run_only_if_its_entry_was_on_this_machine() {
    let sandbox = Sandbox::new(&[("~/.claude/agents/scout.md", &skill("scout", "Look."))]);
    sandbox.sh("agentlay init --global -y --tools claude,codex");
    let tables = ["scout", "elsewhere"]
        .map(|name| format!("[entries.\"subagent:{name}\"]\nonly = [\"claude\"]\n"));
    sandbox.append("~/.config/agentlay/agentlay.toml", &tables.concat());
    sandbox.sh("agentlay new --global subagent:third");
    assert!(sandbox.has("~/.codex/agents/third.toml"));
    sandbox.sh("cd ~/.claude/agents && sed s/scout/okapi/ scout.md > okapi.md && rm scout.md");
    sandbox.untouched(|| sandbox.run("sync --global").exits(1).says("entry-unknown"));
}

#[test]
fn a_personal_server_is_not_renamed_past_the_rules_of_a_project() {
    for (section, settings) in [
        (r#"{"disabledMcpServers": ["db"]}"#, "{}"),
        ("{}", r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#),
    ] {
        let sandbox = Sandbox::new(&[(".claude/settings.json", settings)]);
        let root = &sandbox.root;
        sandbox.write("~/.claude.json", format!(r#"{{"mcpServers": {{"db": {{"command": "db"}}}}, "projects": {{{root:?}: {section}}}}}"#));
        sandbox.sh("agentlay init --global -y --tools claude,codex");
        sandbox.untouched(|| {
            sandbox
                .run("rename --global mcp:db store")
                .exits(1)
                .says("for the project")
        });
    }
}

#[test]
fn a_server_that_was_renamed_elsewhere_does_not_escape_this_machines_limits() {
    for (file, limit, moved) in [
        (
            "~/.codex/config.toml",
            "disabled_tools = [\"drop\"]\n",
            "sed -i /disabled_tools/d ~/.codex/config.toml",
        ),
        (
            "~/.claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
            "sed -i s/_db_/_store_/ ~/.claude/settings.json",
        ),
    ] {
        let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "# Me\n")]);
        sandbox.sh("agentlay init --global -y --tools claude,codex && agentlay new --global mcp:db -- mock");
        sandbox.sh(&format!("touch {file}"));
        sandbox.append(file, limit);
        sandbox.sh("agentlay sync --global");
        sandbox.edit("~/.config/agentlay/mcp.json", "\"db\"", "\"store\"");
        sandbox.untouched(|| {
            sandbox
                .run("sync --global")
                .exits(1)
                .says("is now called \"store\"")
        });
        sandbox.sh(&format!("{moved} && agentlay sync --global"));
    }
}

#[test]
fn a_skill_that_codex_switches_off_by_its_path_stays_off() {
    let switch = |path: &str| {
        format!("[[skills.config]]\npath = \"{path}/wipe/SKILL.md\"\nenabled = false\n")
    };
    for path in ["~/.codex/skills", "skills", "./skills"] {
        let sandbox = Sandbox::new(&[
            ("~/.codex/skills/wipe/SKILL.md", &skill("wipe", "Go.")),
            ("~/.codex/config.toml", &switch(path)),
        ]);
        sandbox.sh("agentlay init --global -y --tools claude,codex --from codex");
        assert!(!sandbox.has("~/.agents/skills/wipe"), "{path}");
    }
    let sandbox = Sandbox::new(&[
        ("~/.claude/skills/wipe/SKILL.md", &skill("wipe", "Go.")),
        ("~/.codex/config.toml", &switch("~/.agents/skills")),
    ]);
    sandbox.sh("agentlay init --global -y --tools claude,codex && \
         CODEX_HOME=~/.codex-work agentlay init --global -y --account work --tools codex");
    sandbox.untouched(|| {
        sandbox
            .run("sync --account default")
            .exits(1)
            .says("by its path")
    });
}

#[test]
fn what_codex_takes_as_plain_text_is_not_filled_in() {
    let config = "[mcp_servers.cx]\ncommand = \"sh\"\nargs = [\"-c\", 'echo \"${MODE} $OTHER\"']\n\
                  env = { MODE = \"own\", OTHER = \"a${B:-}c\" }\n";
    let sandbox = Sandbox::new(&[("~/.codex/config.toml", config)]);
    sandbox.sh("agentlay init --global -y --tools claude,codex --from codex");
    assert_eq!(
        sandbox.sh("MODE=outer agentlay launch cx").stdout,
        "own a${B:-}c\n"
    );
    assert_eq!(
        ["launch", "${"].map(|text| sandbox.count("~/.claude.json", text).min(1)),
        [1, 0]
    );
}

#[test]
fn a_new_personal_skill_does_not_reach_an_account_that_is_added_later() {
    let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Use tabs.\n")]);
    sandbox.sh("agentlay init --global -y --tools all && agentlay new --global skill:diary && \
         CODEX_HOME=~/.codex-work agentlay init --global -y --account work --tools codex && agentlay sync --account default");
    assert!(
        sandbox.has("~/.codex/skills/diary/SKILL.md") && !sandbox.has("~/.agents/skills/diary")
    );
}

#[test]
fn a_rename_does_not_show_git_an_ignored_env_file() {
    let sandbox = project();
    sandbox.sh("echo .claude/skills/ship/.env > .gitignore && echo A=b > .claude/skills/ship/.env");
    sandbox.untouched(|| {
        sandbox
            .run("rename skill:ship boat")
            .exits(1)
            .says("would be shown")
    });
}

#[test]
fn a_rule_whose_edit_was_carried_back_can_be_limited_before_a_commit() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "Say alpha.", "Say beta.");
    sandbox.settle("sync");
    sandbox.append(CONFIG, "[entries.\"rule:style\"]\nexcept = [\"codex\"]\n");
    sandbox.settle("sync");
    assert_eq!(
        ["AGENTS.md", ".claude/rules/style.md"].map(|path| sandbox.count(path, "beta")),
        [0, 1]
    );
}

#[test]
fn a_personal_entry_that_arrives_under_a_new_name_does_not_escape_this_machines_ban() {
    let sandbox = Sandbox::new(&[
        ("~/.claude/skills/ship/SKILL.md", &skill("ship", "Go.")),
        (
            "~/.claude/settings.json",
            r#"{"permissions": {"deny": ["Skill(ship)"]}}"#,
        ),
    ]);
    sandbox.settle("init --global --tools claude,codex");
    sandbox.sh("cd ~/.claude/skills && mv ship send && sed -i s/ship/send/ send/SKILL.md");
    sandbox.untouched(|| {
        sandbox
            .run("sync --global")
            .exits(1)
            .says("restricts only the old name")
    });
    sandbox.edit("~/.claude/settings.json", "ship", "send");
    sandbox.settle("sync --global");
    assert!(sandbox.has("~/.agents/skills/send/agents/openai.yaml"));
}

#[test]
fn a_shared_config_keeps_the_table_of_a_server_that_each_machine_has_for_itself() {
    let config = "~/.config/agentlay/agentlay.toml";
    let sandbox = Sandbox::new(&[(
        "~/.claude.json",
        r#"{"mcpServers": {"db": {"command": "db"}}}"#,
    )]);
    sandbox.settle("init --global --tools claude,codex,gemini");
    sandbox.append(config, "\n[entries.\"mcp:db\"]\nexcept = [\"codex\"]\n");
    sandbox.sh("git init -q ~/.config");
    sandbox.settle("sync --global");
    sandbox.run("rename --global mcp:db db2").exits(0);
    sandbox.settle("sync --global");
    assert!(
        !sandbox.has("~/.codex/config.toml")
            && sandbox.count("~/.gemini/settings.json", "db2") == 1
    );
    sandbox.run("remove --global mcp:db2").exits(0);
    assert_eq!(
        (
            sandbox.count(config, "\"mcp:db\""),
            sandbox.count(config, "\"mcp:db2\"")
        ),
        (1, 1)
    );
}

#[test]
fn a_setting_that_keeps_a_skill_from_one_host_is_no_ban_on_the_next_machine() {
    let (config, settings) = (
        "~/.config/agentlay/agentlay.toml",
        "~/.claude/settings.json",
    );
    let source = ("~/.claude/skills/ship/SKILL.md", &*skill("ship", "Go."));
    let first = Sandbox::new(&[source]);
    first.settle("init --global --tools claude,codex");
    let without_table = first.read(config);
    first.append(
        config,
        "\n[entries.\"skill:ship\"]\nexcept = [\"claude\"]\n",
    );
    first.settle("sync --global");
    for is_in_git in [false, true] {
        let second = Sandbox::new(&[source, (config, &without_table)]);
        if is_in_git {
            second.sh("git init -q ~/.claude && agentlay sync --global");
        }
        second.write(config, first.read(config));
        second.write(settings, first.read(settings));
        second.settle("sync --global");
        assert!(second.has("~/.agents/skills/ship/SKILL.md"));
        second.write(config, &without_table);
        second.settle("sync --global");
        assert_eq!(second.count(settings, "off"), 0);
    }
}

#[test]
fn a_machine_that_found_two_identical_skills_asks_before_it_removes_the_last() {
    let (own, neutral, text) = (
        "~/.claude/skills/diary",
        "~/.agents/skills/diary",
        skill("diary", "Write."),
    );
    let sandbox = Sandbox::new(&[
        (&format!("{own}/SKILL.md"), &text),
        (&format!("{neutral}/SKILL.md"), &text),
        ("~/.agents/skills/other/SKILL.md", &skill("other", "Go.")),
    ]);
    sandbox.settle("init --global --tools claude");
    sandbox.sh(&format!("rm -r {neutral}"));
    sandbox.untouched(|| {
        sandbox
            .run("sync --global")
            .exits(1)
            .says("kept on purpose")
    });
    sandbox.settle("sync --global --prefer copy");
    assert_eq!(sandbox.read(&format!("{own}/SKILL.md")), text);
    sandbox.run("remove --global skill:diary").exits(0);
    assert!(!sandbox.has(own) && !sandbox.has(neutral));
}

#[test]
fn a_rename_does_not_part_a_skill_from_its_dependencies_or_its_history() {
    for part in ["node_modules/a/index.js", ".git/HEAD"] {
        let sandbox = Sandbox::new(&[
            (
                "~/.claude/skills/browser/SKILL.md",
                &skill("browser", "Go."),
            ),
            (&format!("~/.claude/skills/browser/{part}"), "x\n"),
        ]);
        sandbox.settle("init --global --tools claude,codex");
        sandbox.untouched(|| {
            sandbox
                .run("rename --global skill:browser web")
                .exits(1)
                .says("does not move")
        });
    }
}
