//! `--global`: the same engine on the user's own files.

use crate::packs::pack_of;
use crate::sandbox::{Sandbox, Snapshot, assert_same, skill, snapshot};

const STATE: &str = "{\n  \"numStartups\": 3,\n  \"mcpServers\": {\n    \"notes\": {\n      \"command\": \"notes-server\"\n    }\n  }\n}";
const MIRRORS: [&str; 4] = [
    "~/.codex/AGENTS.md",
    "~/.gemini/GEMINI.md",
    "~/.config/opencode/AGENTS.md",
    "~/.copilot/copilot-instructions.md",
];
const TOKEN: &str = "ghp_q7Zk2Lm9Xw4Rt6Yv8Bn1Cd3Fg5Hj0Ps";

fn person() -> Sandbox {
    Sandbox::new(&[
        ("CLAUDE.md", "Project text.\n"),
        (
            "~/.claude/CLAUDE.md",
            "Be brief.\n\n@~/notes/style.md\n\nSee [more](more.md).\n",
        ),
        ("~/.claude/more.md", "More.\n"),
        ("~/notes/style.md", "Use tabs.\n"),
        ("~/.claude/rules/tests.md", "Test first.\n"),
        ("~/.claude/skills/mine/SKILL.md", &skill("mine", "Mine.")),
        (
            "~/.claude/agents/scout.md",
            "---\nname: scout\ndescription: Looks\n---\n\nLook.\n",
        ),
        ("~/.claude/commands/tidy.md", "Tidy.\n"),
        ("~/.claude.json", STATE),
        ("~/.codex/config.toml", "# Mine.\nmodel = \"m\"\n"),
    ])
}

fn at_home(sandbox: &Sandbox) -> Snapshot {
    snapshot(&sandbox.home)
        .into_iter()
        .filter(|(path, _)| !path.starts_with("state") && !path.starts_with(".cache"))
        .collect()
}

/// `Sandbox::settle`, for a command at home.
#[track_caller]
fn settle(sandbox: &Sandbox, variables: &str, arguments: &str) -> crate::sandbox::Ran {
    let run = |arguments: &str| sandbox.sh(&format!("{variables} agentlay {arguments} --global"));
    sandbox.untouched(|| run(&format!("{arguments} --dry-run")));
    let ran = run(arguments);
    sandbox.untouched(|| (run(arguments), run("check")));
    ran
}

#[test]
fn every_kind_reaches_each_host_and_uninstall_gives_home_back() {
    let sandbox = person();
    let (home, project) = (at_home(&sandbox), sandbox.snapshot());
    sandbox.run("sync --global").exits(2).says("init --global");
    settle(&sandbox, "", "init --tools all")
        .says("~/.claude/CLAUDE.md is the source")
        .says("~/.codex/AGENTS.md");
    for path in MIRRORS {
        let rules = usize::from(!path.contains("copilot"));
        let counts = [
            "Be brief.",
            "Use tabs.",
            "(~/.claude/more.md)",
            "sync --global",
            "Test first.",
            "Project text.",
            "guide",
        ]
        .map(|words| sandbox.count(path, words));
        assert_eq!(counts, [1, 1, 1, 1, rules, 0, 0], "{path}");
    }
    for path in [
        ".copilot/instructions/tests.instructions.md",
        ".codex/agents/scout.toml",
        ".copilot/agents/scout.agent.md",
        ".gemini/commands/tidy.toml",
        ".config/opencode/commands/tidy.md",
        ".config/agentlay/agentlay.lock",
    ] {
        assert!(sandbox.has(&format!("~/{path}")), "{path}");
    }
    for path in [
        "~/.codex/config.toml",
        "~/.gemini/settings.json",
        "~/.config/opencode/opencode.json",
        "~/.copilot/mcp-config.json",
    ] {
        assert_eq!(sandbox.count(path, "notes-server"), 1, "{path}");
    }
    assert_eq!(
        sandbox
            .sh("ls ~/.agents ~/.agents/skills | tr -d '\\n' | sed 's|/[^:]*:||g'")
            .stdout,
        "skillsmine"
    );
    let entry = sandbox.json("list --global mine")["entries"][0].clone();
    assert!(
        entry["path"] == "~/.claude/skills/mine/SKILL.md"
            && entry["hosts"]
                .as_array()
                .unwrap()
                .iter()
                .all(|host| host["available"] == true),
        "{entry}"
    );
    assert_eq!(
        sandbox.json("status --global")["source"],
        "~/.claude/CLAUDE.md"
    );
    assert_eq!(
        sandbox.json("explain codex --global")["files"][0]["path"],
        MIRRORS[0]
    );
    sandbox.run("uninstall --global").exits(0);
    assert_same(&home, &at_home(&sandbox));
    sandbox.sh("agentlay undo --global && agentlay check --global && agentlay undo --global");
    assert_same(&home, &at_home(&sandbox));
    assert_same(&project, &sandbox.snapshot());
}

#[test]
fn edits_flow_back_also_into_a_file_that_its_host_rewrote() {
    let sandbox = person();
    settle(&sandbox, "", "init --tools all");
    sandbox.write(
        "~/.claude.json",
        STATE.replace('3', "4").replace("  ", "\t"),
    );
    sandbox.sh("chmod 600 ~/.claude.json");
    sandbox.run("sync --global").exits(0).says("Nothing to do");
    sandbox.append(MIRRORS[1], "\nRemembered.\n");
    sandbox.edit(MIRRORS[0], "Use tabs.", "Use spaces.");
    sandbox.edit("~/.agents/skills/mine/SKILL.md", "Mine.", "Better.");
    sandbox.edit("~/.codex/config.toml", "notes-server", "notes-2");
    sandbox
        .run("check --global")
        .exits(1)
        .says("agentlay sync --global")
        .says("error[mirror-stale] ~/.codex/AGENTS.md");
    settle(&sandbox, "", "sync");
    assert_eq!(
        (
            sandbox.read("~/notes/style.md"),
            sandbox.count("~/.claude/CLAUDE.md", "Remembered.")
        ),
        ("Use spaces.\n".into(), 1)
    );
    assert_eq!(
        sandbox.count("~/.claude/skills/mine/SKILL.md", "Better."),
        1
    );
    assert_eq!(
        (
            sandbox.read("~/.claude.json"),
            sandbox.mode("~/.claude.json")
        ),
        (
            STATE
                .replace('3', "4")
                .replace("  ", "\t")
                .replace("notes-server", "notes-2"),
            0o600
        )
    );
}

#[test]
fn the_source_is_whichever_file_has_the_text_and_can_move() {
    let sandbox = Sandbox::new(&[
        ("~/.codex/AGENTS.md", "From Codex.\n"),
        (
            "~/.codex/config.toml",
            "[mcp_servers.a]\ncommand = \"a-server\"\n",
        ),
    ]);
    settle(&sandbox, "", "init --tools claude,codex");
    assert_eq!(
        [
            ("~/.claude/CLAUDE.md", "From Codex."),
            ("~/.claude.json", "a-server")
        ]
        .map(|(path, words)| sandbox.count(path, words)),
        [1, 1]
    );
    settle(&sandbox, "", "init --source ~/.claude/CLAUDE.md");
    assert_eq!(
        (
            sandbox.read("~/.claude/CLAUDE.md"),
            sandbox.count(MIRRORS[0], "From Codex.")
        ),
        ("From Codex.\n".into(), 1)
    );
}

#[test]
fn each_hosts_variable_is_honoured_outside_home() {
    let sandbox = Sandbox::new(&[
        ("../c/CLAUDE.md", "Moved.\n"),
        ("../c/.claude.json", STATE),
        ("../c/skills/mine/SKILL.md", &skill("mine", "Mine.")),
    ]);
    let variables = "cd .. && mkdir -p x && CLAUDE_CONFIG_DIR=$PWD/c CODEX_HOME=$PWD/x GEMINI_CLI_HOME=$PWD/g XDG_CONFIG_HOME=$PWD/o COPILOT_HOME=$PWD/p";
    settle(&sandbox, variables, "init --tools all");
    for path in [
        "x/AGENTS.md",
        "x/config.toml",
        "g/.gemini/GEMINI.md",
        "g/.gemini/skills/mine",
        "o/opencode/opencode.json",
        "o/agentlay/agentlay.toml",
        "p/copilot-instructions.md",
        "p/skills/mine",
    ] {
        assert!(sandbox.has(&format!("../{path}")), "{path}");
    }
    assert_eq!(sandbox.sh("ls -A ~").stdout, ".agents\nstate\n");
    assert_eq!(
        sandbox.count(
            "../o/agentlay/agentlay.lock",
            &sandbox.root.parent().unwrap().display().to_string()[1..]
        ),
        0
    );
    sandbox.sh(&format!("{variables} agentlay uninstall --global"));
    assert_eq!(
        sandbox
            .sh("find ../x ../g ../p ../o -type f; ls -d ../x")
            .stdout,
        "../x\n"
    );
}

#[test]
fn links_into_a_dotfiles_repository_stay_links_and_serve_a_second_machine() {
    let first = Sandbox::new(&[
        ("claude/CLAUDE.md", "Mine.\n"),
        ("claude/skills/a/SKILL.md", &skill("a", "A.")),
        ("agentlay/.keep", ""),
        (".gitignore", "*.md\n"),
    ]);
    let link = "mkdir -p ~/.claude ~/.config && ln -s $PWD/claude/CLAUDE.md $PWD/claude/skills ~/.claude/ && ln -s $PWD/agentlay ~/.config/";
    first.sh(link);
    settle(&first, "", "init --tools claude,codex");
    first.edit(MIRRORS[0], "Mine.", "Edited.");
    settle(&first, "", "sync");
    first.sh("test -L ~/.claude/CLAUDE.md && git add -Af && git commit -qm mine");
    let second = first.cloned("");
    second.sh(link);
    settle(&second, "", "sync");
    assert!(second.count(MIRRORS[0], "Edited.") == 1 && second.has("~/.agents/skills/a/SKILL.md"));
    assert_eq!(second.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_literal_secret_is_neither_copied_nor_shown() {
    let sandbox = person();
    sandbox.write(
        "~/.claude.json",
        STATE.replace(
            "\"command\"",
            &format!("\"env\": {{\"API_TOKEN\": \"{TOKEN}\"}},\n\"command\""),
        ),
    );
    sandbox.write("~/.claude/skills/mine/key.txt", TOKEN);
    sandbox.append("~/.claude/commands/tidy.md", TOKEN);
    sandbox.write(
        "~/.codex/config.toml",
        "[mcp_servers.own]\ncommand = \"x\"\nenv = { DB = \"hunter2\" }\n",
    );
    let shown = sandbox.sh("agentlay init --global --tools all --from claude --dry-run; agentlay init --global --tools all --from claude --json").says("secret-not-copied").stdout;
    assert!(
        !shown.contains(TOKEN) && !shown.contains("hunter2"),
        "{shown}"
    );
    sandbox.edit(MIRRORS[0], "Be brief.", TOKEN);
    assert!(
        !sandbox
            .sh("agentlay sync --global --json")
            .stdout
            .contains(TOKEN)
    );
    let holders = sandbox
        .sh(&format!(
            "cd ~ && grep -rl --exclude-dir=state {TOKEN} . | sort"
        ))
        .stdout;
    assert_eq!(
        holders,
        "./.claude.json\n./.claude/commands/tidy.md\n./.claude/skills/mine/key.txt\n./.codex/AGENTS.md\n"
    );
}

#[test]
fn packs_are_installed_at_home() {
    let ((pack, url), sandbox) = (
        pack_of(&[
            ("skills/a/SKILL.md", &skill("a", "One.")),
            ("rules/r.md", "Rule.\n"),
        ]),
        person(),
    );
    settle(&sandbox, "", "init --tools claude,codex");
    let before = at_home(&sandbox);
    settle(&sandbox, "", &format!("add {url} --all --as p"));
    pack.edit("skills/a/SKILL.md", "One.", "Two.");
    pack.commit();
    settle(&sandbox, "", "update");
    assert_eq!(
        [
            ("~/.claude/skills/a/SKILL.md", "Two."),
            (MIRRORS[0], "Rule.")
        ]
        .map(|(path, words)| sandbox.count(path, words)),
        [1, 1]
    );
    sandbox.run("remove p --global").exits(0);
    assert_same(&before, &at_home(&sandbox));
}

#[test]
fn doctor_shows_personal_and_project_text_together() {
    let sandbox = person();
    sandbox.write("CLAUDE.md", "Be brief.\n");
    sandbox.write(
        ".claude/skills/mine/SKILL.md",
        skill("mine", "The project's."),
    );
    sandbox
        .run("doctor")
        .exits(0)
        .says("CLAUDE.md doubles ~/.claude/CLAUDE.md")
        .says("~/.claude/skills/mine/SKILL.md has the same name");
}

#[test]
fn copies_are_private_and_a_listing_shows_no_token() {
    let sandbox = person();
    sandbox.edit(
        "~/.claude/agents/scout.md",
        "Looks",
        &format!("Uses {TOKEN}"),
    );
    settle(&sandbox, "", "init --tools all");
    assert_eq!(MIRRORS.map(|path| sandbox.mode(path) & 0o777), [0o600; 4]);
    let listing = sandbox.run("list --global --json").says("scout");
    assert!(!listing.stdout.contains(TOKEN));
}

#[test]
fn uninstall_leaves_the_folder_that_a_link_to_the_config_leads_to() {
    let sandbox = person();
    sandbox.sh("mkdir -p ~/dot/agentlay ~/.config && ln -s ~/dot/agentlay ~/.config/");
    sandbox.run("init --global --tools all").exits(0);
    sandbox.run("uninstall --global").exits(0);
    sandbox.run("init --global --tools all").exits(0);
    assert!(sandbox.has("~/dot/agentlay/agentlay.toml"));
}

#[test]
fn rules_reach_every_host_before_there_are_instructions() {
    let rule = "~/.claude/rules/tools.md";
    let sandbox = Sandbox::new(&[(rule, "Use uv.\n")]);
    sandbox.run("init --global --yes --tools all").exits(0);
    sandbox.edit("~/.codex/AGENTS.md", "Use uv.", "Use uv and ruff.");
    sandbox.run("sync --global").exits(0);
    assert_eq!(sandbox.read(rule), "Use uv and ruff.\n");
    assert_eq!(sandbox.count("~/.gemini/GEMINI.md", "ruff"), 1);
    sandbox.run("check --global").exits(0);

    sandbox.run("uninstall --global --yes").exits(0);
    assert!(!sandbox.has("~/.codex/AGENTS.md") && !sandbox.has("~/.gemini/GEMINI.md"));
    sandbox.run("undo --global").exits(0);

    for source in ["~/.claude/CLAUDE.md", "~/.codex/AGENTS.md"] {
        let sandbox = Sandbox::new(&[(rule, "Use uv.\n")]);
        sandbox.run("init --global --yes --tools all").exits(0);
        sandbox.sh(&format!("printf '\\nBe brief.\\n' >> {source}"));
        sandbox.run("sync --global").exits(0);
        for file in ["~/.codex/AGENTS.md", "~/.gemini/GEMINI.md"] {
            let counts = ["Be brief.", "Use uv."].map(|words| sandbox.count(file, words));
            assert_eq!(counts, [1, 1], "{source} {file}");
        }
        assert_eq!(sandbox.count("~/.claude/CLAUDE.md", "Use uv."), 0);
        sandbox.run("check --global").exits(0);
    }
}

#[test]
fn an_edit_of_a_rule_in_a_mirror_stops_its_removal_and_outlives_its_host() {
    let rule = "~/.claude/rules/style.md";
    let sandbox = Sandbox::new(&[(rule, "Use tabs.\n")]);
    sandbox
        .run("init --global --yes --tools claude,codex,gemini")
        .exits(0);
    sandbox.edit("~/.gemini/GEMINI.md", "tabs", "spaces");
    sandbox.untouched(|| sandbox.run("remove --global rule:style").exits(1));
    sandbox.run("init --global --yes --tools -gemini").exits(0);
    assert_eq!(sandbox.read(rule), "Use spaces.\n");
    assert!(!sandbox.has("~/.gemini/GEMINI.md") && !sandbox.has("~/.claude/CLAUDE.md"));
}

#[test]
fn a_packs_skill_whose_copy_came_with_the_dotfiles_stays_the_packs() {
    let text = "---\nname: release\ndescription: Releases.\n---\n\nOld.\n";
    let sandbox = Sandbox::new(&[("~/pack/skills/release/SKILL.md", text)]);
    sandbox.sh("agentlay init --global --yes --tools claude,codex --pack ~/pack");
    sandbox.sh(
        "mkdir -p ~/two/.config && cp -r ~/.claude ~/two && cp -r ~/.config/agentlay ~/two/.config",
    );
    let on_second = |command: &str| {
        sandbox.sh(&format!(
            "env -i PATH=\"$PATH\" HOME=\"$HOME/two\" agentlay {command} --global"
        ))
    };
    on_second("sync");
    on_second("add pack");
    sandbox.edit("~/pack/skills/release/SKILL.md", "Old.", "New.");
    on_second("update");
    assert_eq!(
        sandbox.count("~/two/.claude/skills/release/SKILL.md", "New."),
        1
    );
    on_second("remove pack");
    assert!(
        !sandbox.has("~/two/.claude/skills/release")
            && !sandbox.has("~/two/.agents/skills/release")
    );
}

#[test]
fn a_skill_is_not_written_back_through_a_link_whose_folder_is_gone() {
    let text = "---\nname: mine\ndescription: Mine.\n---\n\nGo.\n";
    let sandbox = Sandbox::new(&[("~/dotfiles/skills/mine/SKILL.md", text)]);
    sandbox.sh("mkdir -p ~/.claude && ln -s ~/dotfiles/skills ~/.claude/skills");
    sandbox
        .run("init --global --yes --tools claude,codex")
        .exits(0);
    sandbox.sh("rm -r ~/dotfiles/skills");
    sandbox.run("sync --global").exits(0);
    assert!(!sandbox.has("~/dotfiles/skills") && sandbox.has("~/.agents/skills/mine/SKILL.md"));
    sandbox.sh("mkdir ~/dotfiles/skills && agentlay sync --global");
    assert!(!sandbox.has("~/.agents/skills/mine"));
}

#[test]
fn a_host_that_has_no_file_for_personal_instructions_is_named() {
    let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Be brief.\n")]);
    let ran = sandbox.settle("init --global --tools claude,cursor,aider");
    assert!(!ran.stdout.contains("needs no files"));
    ran.says("do not reach Cursor and Aider");
}
