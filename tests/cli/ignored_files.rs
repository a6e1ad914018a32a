//! One person's ignored files change nothing that the team commits.

use crate::sandbox::{Sandbox, skill};

const TEXT: (&str, &str) = ("CLAUDE.md", "# Shop\n\nUse tabs.\n");

fn agent(body: &str) -> String {
    format!("---\nname: scout\ndescription: Looks\n---\n\n{body}\n")
}

#[test]
fn an_ignored_entry_does_not_take_the_place_of_the_teams_namesake() {
    let server =
        |command: &str| format!(r#"{{"mcpServers": {{"db": {{"command": "{command}"}}}}}}"#);
    let cases = [
        (
            ".gemini/agents/scout.md",
            agent("Ours."),
            ".claude/agents/scout.md",
            agent("Mine."),
        ),
        (
            ".claude/agents/scout.md",
            agent("Ours."),
            ".gemini/agents/own.md",
            agent("Mine."),
        ),
        (
            ".claude/commands/go.md",
            "Ours.\n".into(),
            ".claude/skills/go/SKILL.md",
            skill("go", "Mine."),
        ),
        (
            ".gemini/settings.json",
            server("ours"),
            ".mcp.json",
            server("mine"),
        ),
    ];
    for (shared, ours, ignored, mine) in cases {
        let team = Sandbox::new(&[TEXT, (shared, &ours), (".gitignore", ignored)]);
        team.settle("init --tools all --from claude,gemini");
        team.commit();
        let clone = team.cloned("");
        clone.write(ignored, &mine);
        clone.settle("sync");
        assert_eq!(clone.sh("git status --porcelain").stdout, "", "{ignored}");
        assert_eq!(clone.read(ignored), mine);
    }
}

#[test]
fn an_edit_of_an_ignored_pack_file_is_settled_at_the_pinned_commit() {
    let path = ".agents/skills/a/SKILL.md";
    let pack = Sandbox::new(&[("skills/a/SKILL.md", &skill("a", "First."))]);
    pack.commit();
    let team = Sandbox::set_up(&[TEXT, (".gitignore", "skills/\n")]);
    team.settle(&format!(
        "add file://{} --as kit --all",
        pack.root.display()
    ));
    team.commit();
    let mine = team.cloned("");
    mine.run("add kit").exits(0);
    mine.edit(path, "First.", "Mine.");
    pack.edit("skills/a/SKILL.md", "First.", "Second.");
    pack.commit();
    team.settle("update kit");
    team.commit();
    pack.edit("skills/a/SKILL.md", "Second.", "Third.");
    pack.commit();
    mine.sh("git pull -q");
    mine.run("add kit").says("agentlay add kit --prefer source");
    mine.settle("add kit --prefer source");
    assert_eq!(mine.count(path, "Second."), 1);
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
}

#[test]
fn rescued_notes_stay_hidden_when_the_team_adopts_agentlay() {
    let team = Sandbox::new(&[TEXT]);
    team.commit();
    let mine = team.cloned("");
    mine.settle("init --local --tools codex");
    mine.append("AGENTS.md", "\nMy note.\n");
    mine.settle("sync");
    team.settle("init --tools codex");
    team.commit();
    mine.sh("git pull -q");
    mine.settle("sync");
    assert_eq!(mine.read("AGENTS.local.md"), "My note.\n");
    assert_eq!(mine.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_source_that_became_private_gives_no_new_text_to_files_that_git_shows() {
    let sources = [
        (".claude/agents/scout.md", agent("Early.")),
        (".claude/skills/a/SKILL.md", skill("a", "Early.")),
        (
            ".mcp.json",
            r#"{"mcpServers": {"db": {"command": "Early."}}}"#.into(),
        ),
    ];
    for (path, text) in sources {
        let sandbox = Sandbox::set_up(&[TEXT]);
        sandbox.write(path, text);
        sandbox.settle("sync");
        sandbox.write(".git/info/exclude", path.trim_end_matches("SKILL.md"));
        sandbox.edit(path, "Early.", "only-mine");
        sandbox.settle("sync").says("private-skipped");
        sandbox.commit();
        sandbox.try_sh("git grep only-mine").exits(1);
    }
}

#[test]
fn another_branchs_ignored_copy_does_not_become_a_source() {
    let sandbox = Sandbox::new(&[TEXT, (".gitignore", ".claude/skills/\n")]);
    sandbox.commit();
    sandbox.sh("git branch old");
    sandbox.write(".agents/skills/a/SKILL.md", skill("a", "Body."));
    sandbox.settle("init --tools claude");
    sandbox.commit();
    sandbox.sh("git checkout -q old");
    sandbox.settle("init --tools claude");
    assert!(!sandbox.has(".agents/skills/a") && !sandbox.has(".claude/skills/a"));
}

#[test]
fn an_ignored_copy_follows_a_change_of_branch_after_its_edit_was_committed() {
    let sandbox = Sandbox::set_up(&[TEXT, (".gitignore", "GEMINI.md\n")]);
    sandbox.sh("git checkout -qb feature");
    sandbox.edit("GEMINI.md", "Use tabs.", "Indent with four spaces.");
    sandbox.settle("sync");
    sandbox.commit();
    sandbox.sh("git checkout -q -");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("GEMINI.md", "Use tabs."), 1);
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_clone_passes_the_check_after_a_shared_skill_has_become_private() {
    let text = "---\nname: deploy\ndescription: Deploys.\n---\n\nGo.\n";
    let sandbox = Sandbox::set_up(&[(".claude/skills/deploy/SKILL.md", text)]);
    sandbox.sh(
        "echo /.claude/skills/deploy/ > .gitignore && git rm -rq --cached .claude/skills/deploy",
    );
    sandbox.run("sync").exits(0);
    sandbox.commit();
    sandbox.cloned("").run("check").exits(0);
}

#[test]
fn codex_gets_the_reviewer_although_git_ignores_claudes_folder() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Top.\n"), (".gitignore", ".claude/\n")]);
    sandbox.settle("init --tools claude,codex");
    sandbox.run("check --deny-warnings").exits(0);
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert!(clone.has(".codex/agents/reviewer.toml") && clone.has(".claude/agents/reviewer.md"));
    assert_eq!(clone.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_clone_agrees_with_the_checkout_that_began_to_ignore_claudes_folder() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox.sh("echo .claude/ > .gitignore && git rm -rq --cached .claude");
    sandbox.settle("sync");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.run("check").exits(0);
    clone.settle("sync");
    assert_eq!(clone.sh("git status --porcelain").stdout, "");
}

#[test]
fn the_payloads_skills_reach_claude_code_although_git_ignores_the_neutral_folder() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Hi.\n"), (".gitignore", ".agents/skills/\n")]);
    sandbox.settle("init --tools claude,codex");
    assert!(sandbox.has(".claude/skills/work/SKILL.md"));
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.run("check").exits(0);
    clone.settle("sync");
    assert!(clone.has(".agents/skills/work/SKILL.md"));
    assert_eq!(clone.sh("git status --short").stdout, "");
}

#[test]
fn a_data_file_that_appears_in_an_ignored_skill_copy_is_not_shown_to_git_unasked() {
    let sandbox = Sandbox::set_up(&[
        (".gitignore", ".claude/\n"),
        (
            ".agents/skills/s/SKILL.md",
            &crate::sandbox::skill("s", "Go."),
        ),
    ]);
    sandbox.write(".claude/skills/s/notes.md", "Notes.\n");
    sandbox.settle("sync");
    assert!(sandbox.has(".agents/skills/s/notes.md"));
    sandbox.write(".claude/skills/s/state.json", "{}");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("put the new file"));
    sandbox.settle("sync --prefer copy");
    assert!(sandbox.has(".agents/skills/s/state.json"));
}
