//! `init --local`, in a repository that has not adopted agentlay.

use crate::sandbox::{Sandbox, assert_same, skill};

fn theirs(more: &[(&str, &str)]) -> Sandbox {
    let main = skill("s", "Body.");
    let files = [
        ("CLAUDE.md", "Theirs.\n"),
        ("a [b]/CLAUDE.md", "Nested.\n"),
        (".claude/skills/s/SKILL.md", &main),
        (
            ".mcp.json",
            r#"{"mcpServers": {"n": {"command": "n-server"}}}"#,
        ),
    ];
    let sandbox = Sandbox::new(&[&files[..], more].concat());
    sandbox.commit();
    sandbox
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox) {
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn git_shows_nothing_and_uninstall_gives_every_byte_back() {
    let sandbox = theirs(&[]);
    sandbox.write(".git/info/exclude", "mine");
    let before = sandbox.snapshot();
    sandbox.settle("init --local --tools claude");
    sandbox.settle("init --tools all");
    assert_clean(&sandbox);
    assert!(
        sandbox.count("a [b]/GEMINI.md", "Nested.") == 1
            && sandbox.has(".claude/skills/work")
            && sandbox.has(".agents/skills/s")
    );
    sandbox.run("uninstall").exits(0);
    assert_same(&before, &sandbox.snapshot());
    assert_eq!(sandbox.read(".git/info/exclude"), "mine");
    sandbox.run("undo").exits(0);
    assert_clean(&sandbox);
}

#[test]
fn each_worktree_has_its_own_block() {
    let sandbox = theirs(&[]);
    sandbox.sh("git worktree add -q ../other && agentlay init --local --tools gemini && cd ../other && agentlay init --local --tools codex && agentlay check");
    sandbox.run("uninstall").exits(0);
    assert_eq!(
        sandbox
            .sh("cd ../other && ls AGENTS.md && git status --porcelain")
            .stdout,
        "AGENTS.md\n"
    );
}

#[test]
fn a_tracked_file_gives_way_to_an_alternative_or_a_note() {
    let sandbox = theirs(&[
        ("opencode.json", "{}\n"),
        (".codex/config.toml", "model = \"m\"\n"),
        ("GEMINI.md", "For Gemini.\n"),
        (".gitignore", "!/.gemini/settings.json\n"),
    ]);
    sandbox.settle("init --local --tools all");
    assert_clean(&sandbox);
    assert_eq!(sandbox.count("opencode.jsonc", "n-server"), 1);
    let mut findings = sandbox.findings("check");
    findings.retain(|finding| finding.starts_with("tracked-skipped"));
    assert_eq!(
        findings,
        [".codex/config.toml", ".gemini/settings.json", "GEMINI.md"]
            .map(|path| format!("tracked-skipped {path}:1"))
    );
    sandbox.untouched(|| {
        sandbox
            .run("init --layout single")
            .exits(1)
            .says("git tracks")
    });
    let pointer = Sandbox::new(&[
        ("AGENTS.md", "Theirs.\n"),
        ("CLAUDE.md", "See AGENTS.md.\n"),
    ]);
    pointer.commit();
    pointer.settle("init --local --tools claude");
    assert_clean(&pointer);
    assert_eq!(pointer.count(".claude/CLAUDE.md", "Theirs."), 1);
}

#[test]
fn an_edit_in_the_copy_of_a_tracked_source_is_a_question() {
    let sandbox = theirs(&[]);
    sandbox.settle("init --local --tools all");
    for script in [
        "sed -i.old s/Theirs/Mine/ AGENTS.md && rm AGENTS.md.old",
        "echo New. > .agents/skills/s/new.md",
    ] {
        sandbox.sh(script);
        sandbox.untouched(|| {
            sandbox
                .run("sync")
                .exits(1)
                .says("carrying this edit back would")
        });
        sandbox.settle("sync --prefer source");
        assert_clean(&sandbox);
    }
    sandbox.edit("AGENTS.md", "Theirs.", "Mine.");
    sandbox.settle("sync --prefer copy");
    assert_eq!(
        sandbox.sh("git status --porcelain").stdout,
        " M CLAUDE.md\n"
    );
}

#[test]
fn it_gives_way_when_the_team_commits_a_file_and_then_adopts_agentlay() {
    let team = theirs(&[]);
    let mine = team.cloned("");
    mine.settle("init --local --tools all");
    team.write("GEMINI.md", "The team's.\n");
    team.write(".gemini/settings.json", "{}\n");
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync").says("Git tracks GEMINI.md now");
    assert_clean(&mine);
    team.settle("init --tools claude");
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync");
    assert_same(&team.cloned("").snapshot(), &mine.snapshot());
    assert_eq!(mine.count(".git/info/exclude", "agentlay"), 0);
    mine.run("init --local").exits(1).says("cannot be local");
}

#[test]
fn no_local_makes_it_the_set_up_that_a_plain_init_makes() {
    let (sandbox, plain) = (theirs(&[]), theirs(&[]));
    sandbox.settle("init --local --tools all");
    sandbox.settle("init --no-local");
    plain.settle("init --tools all");
    let status = |sandbox: &Sandbox| {
        sandbox
            .sh("git status --porcelain -uall && cat .agents/agentlay.*")
            .stdout
    };
    assert_eq!(status(&sandbox), status(&plain));
    Sandbox::without_git(&[])
        .run("init --local")
        .exits(1)
        .says("git repository");
}

#[test]
fn no_other_worktree_hides_a_shared_set_up_in_silence() {
    let in_both = "git worktree add -q ../other && agentlay init --local && cd ../other && agentlay init --local";
    let (removed, kept) = (theirs(&[]), theirs(&[]));
    removed.sh(&format!("{in_both} && git worktree remove ../other"));
    removed.settle("init --no-local");
    removed.sh("git status --porcelain").says("?? .agents/");
    kept.sh(in_both);
    kept.run("init --no-local").says("Another worktree");
}

#[test]
fn a_file_that_a_later_ignore_rule_shows_is_named() {
    let sandbox = theirs(&[]);
    sandbox.settle("init --local");
    sandbox.write(".gitignore", "!/AGENTS.md\n");
    sandbox.run("check").says("git shows AGENTS.md");
}

#[test]
fn a_packs_server_is_refused_if_it_would_change_a_tracked_file() {
    let sandbox = Sandbox::new(&[
        (".mcp.json", r#"{"mcpServers": {}}"#),
        (
            "~/pack/.mcp.json",
            r#"{"mcpServers": {"db": {"command": "db"}}}"#,
        ),
    ]);
    sandbox.commit();
    sandbox.run("init --local --yes").exits(0);
    let ran = sandbox.untouched(|| sandbox.try_sh("agentlay add ~/pack --only mcp:db"));
    ran.exits(1).says("cannot change .mcp.json");
}

#[test]
fn a_file_that_is_carried_into_a_hidden_skill_is_hidden() {
    let sandbox = Sandbox::new(&[(".gitignore", ".claude/\n")]);
    sandbox.commit();
    sandbox.sh("agentlay init --local --yes --tools claude && agentlay new skill:mine");
    sandbox.write(".claude/skills/mine/notes.md", "Private.\n");
    sandbox.run("sync").exits(0);
    assert!(sandbox.has(".agents/skills/mine/notes.md"));
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn own_entries_and_their_copies_stay_hidden_when_the_team_adopts_agentlay() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.run("init --local --yes --tools claude,codex").exits(0);
    for kind in ["rule", "skill", "subagent"] {
        mine.run(&format!("new {kind}:mine --description Private"))
            .exits(0);
    }
    mine.run("new mcp:mine -- private-server").exits(0);
    team.run("init --yes --tools claude,codex").exits(0);
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync");
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
    assert!(mine.has(".claude/skills/mine/SKILL.md") && mine.has(".codex/agents/mine.toml"));
}

#[test]
fn an_own_server_is_saved_when_a_pull_replaces_its_hidden_file() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.sh("agentlay init --local --yes && agentlay new mcp:mine -- my-server");
    team.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync").says(".mcp.local.json");
    assert_eq!(mine.count(".mcp.local.json", "my-server"), 1);
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
}

#[test]
fn an_edited_file_of_a_local_pack_stays_hidden_when_the_team_adopts_agentlay() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n")]);
    team.commit();
    let mine = team.cloned("");
    let text = "---\nname: notes\ndescription: Takes notes.\n---\n\nGo.\n";
    mine.write("~/pack/rules/notes.md", "Be kind.\n");
    mine.write("~/pack/skills/notes/SKILL.md", text);
    mine.write("~/pack/agents/notes.md", text);
    mine.sh("agentlay init --local --yes --tools all --pack ~/pack");
    let files = [
        ".claude/rules/notes.md",
        ".agents/skills/notes/SKILL.md",
        ".claude/agents/notes.md",
    ];
    files
        .iter()
        .for_each(|file| mine.append(file, "Private.\n"));
    mine.run("sync").exits(0);
    team.run("init --yes --tools all").exits(0);
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync");
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
    assert_eq!(files.map(|file| mine.count(file, "Private.")), [1; 3]);
}

#[test]
fn a_file_that_is_added_to_a_hidden_skill_is_hidden_before_and_after_the_team_adopts_agentlay() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.sh("agentlay init --local --yes --tools claude && agentlay new skill:mine");
    let add = |file: &str| {
        mine.write(file, "Private.\n");
        mine.settle("sync");
        assert_eq!(mine.sh("git status --porcelain").stdout, "", "{file}");
    };
    add(".agents/skills/mine/one.md");
    add(".claude/skills/mine/two.md");
    team.run("init --yes --tools claude").exits(0);
    team.commit();
    mine.sh("git pull -q && agentlay sync");
    add(".agents/skills/mine/three.md");
    add(".claude/skills/mine/four.md");
    assert!(mine.has(".agents/skills/mine/four.md") && mine.has(".claude/skills/mine/one.md"));
}

#[test]
fn an_own_skill_is_saved_when_a_pull_brings_one_of_the_same_name() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.sh("agentlay init --local --yes --tools claude && agentlay new skill:release");
    let source = ".agents/skills/release/SKILL.md";
    mine.append(source, "My steps.\n");
    mine.write(".agents/skills/release/run.sh", "echo mine\n");
    team.write(".agents/skills/release/run.sh", "echo theirs\n");
    mine.run("sync").exits(0);
    team.write(
        source,
        "---\nname: release\ndescription: Releases.\n---\n\nTheirs.\n",
    );
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync").says("SKILL.local.md");
    assert_eq!(
        mine.read(".agents/skills/release/run.local.sh"),
        "echo mine\n"
    );
    assert_eq!(
        mine.count(".agents/skills/release/SKILL.local.md", "My steps."),
        1
    );
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_sync_that_asks_still_saves_the_notes_and_none_of_their_secrets() {
    let team = Sandbox::new(&[("CLAUDE.md", "# Team\n\nTabs.\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.sh("agentlay init --local --yes --tools claude,codex && agentlay new skill:mine");
    mine.write(
        ".agents/skills/mine/credentials.json",
        r#"{"password": "walrus"}"#,
    );
    mine.edit("AGENTS.md", "Tabs.", "Spaces.");
    mine.append("AGENTS.md", "\nMy note.\n");
    mine.run("sync").exits(1);
    mine.try_sh("grep -rl walrus .agentlay").exits(1);
    team.write("AGENTS.md", "# Theirs\n");
    team.commit();
    mine.sh("git pull -q && agentlay sync");
    assert_eq!(mine.count("AGENTS.local.md", "My note."), 1);
}

#[test]
fn notes_survive_a_visit_to_a_branch_that_tracks_their_file() {
    let source = ".agents/skills/mine/SKILL.md";
    let sandbox = theirs(&[]);
    sandbox.sh(&format!("git checkout -qb team && mkdir -p .agents/skills/mine && echo Theirs | tee AGENTS.md {source}"));
    sandbox.commit();
    sandbox.sh("git checkout -q main && agentlay init --local --yes --tools claude,codex");
    sandbox.append("AGENTS.md", "\nMy note.\n");
    sandbox.sh("agentlay new skill:mine --description Private && git checkout -q team && git checkout -q main");
    sandbox.settle("sync").says("is restored");
    assert_eq!(
        (
            sandbox.count("AGENTS.md", "My note."),
            sandbox.count(source, "Private")
        ),
        (1, 1)
    );
    assert_clean(&sandbox);
}

#[test]
fn a_deleted_file_stays_deleted_although_another_branch_tracks_it() {
    let source = ".claude/skills/mine/SKILL.md";
    let sandbox = theirs(&[]);
    sandbox.sh(&format!(
        "git checkout -qb team && mkdir -p .claude/skills/mine && echo Theirs > {source}"
    ));
    sandbox.commit();
    // The reflog counts in seconds.
    sandbox
        .sh("sleep 1 && git checkout -q main && agentlay init --local --yes --tools claude,codex");
    sandbox.sh("agentlay new skill:mine --description Private && rm -r .claude/skills/mine");
    sandbox.settle("sync");
    assert!(!sandbox.has(source));
}

#[test]
fn an_edit_of_an_installed_skill_is_saved_when_the_team_takes_up_agentlay() {
    let team = Sandbox::new(&[("CLAUDE.md", "Top.\n")]);
    team.commit();
    let mine = team.cloned("");
    mine.settle("init --local --tools all");
    mine.append(".agents/skills/work/SKILL.md", "My tweak.\n");
    mine.settle("sync");
    team.settle("init --tools codex");
    team.commit();
    mine.sh("git pull -q && agentlay sync");
    assert_eq!(
        mine.count(".agents/skills/work/SKILL.local.md", "My tweak."),
        1
    );
}

#[test]
fn my_own_settings_in_a_hidden_file_are_saved_when_the_team_commits_that_file() {
    let team = Sandbox::new(&[
        ("CLAUDE.md", "Top.\n"),
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#),
    ]);
    team.commit();
    let mine = team.cloned("");
    mine.settle("init --local --tools codex,gemini");
    mine.write(
        ".codex/config.toml",
        format!(
            "sandbox_mode = \"read-only\"\n{}",
            mine.read(".codex/config.toml")
        ),
    );
    mine.run("sync").exits(0);
    team.settle("init --tools codex,gemini");
    team.commit();
    mine.sh("git pull -q && agentlay sync");
    assert_eq!(mine.count(".codex/config.local.toml", "read-only"), 1);
    assert!(!mine.has(".gemini/settings.local.json"));
}
