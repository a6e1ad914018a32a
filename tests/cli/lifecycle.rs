//! `undo`, `uninstall`, and changing the choices.

use crate::sandbox::{Sandbox, assert_same, skill};

const TRAPPED: &str = "[features]\nmodel = \"m\"\n";

#[test]
fn undo_takes_runs_back_one_by_one_with_the_codex_repair() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n"), ("~/.codex/config.toml", TRAPPED)]);
    let before = sandbox.snapshot();
    sandbox.settle("init --tools all");
    let installed = sandbox.snapshot();
    sandbox.run("uninstall").exits(0);
    sandbox.untouched(|| {
        sandbox
            .run("undo --dry-run")
            .exits(0)
            .says("+++ b/AGENTS.md")
    });
    sandbox.run("undo").exits(0);
    assert_same(&installed, &sandbox.snapshot());
    sandbox.run("undo").exits(0);
    assert_same(&before, &sandbox.snapshot());
    assert_eq!(sandbox.read("~/.codex/config.toml"), TRAPPED);
    sandbox.run("undo").exits(0).says("no run to take back");
}

#[test]
fn undo_refuses_to_overwrite_a_later_edit() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n")]);
    sandbox.append("AGENTS.md", "Later.\n");
    sandbox.untouched(|| {
        sandbox
            .run("undo")
            .exits(1)
            .says("undo-conflict] AGENTS.md")
    });
}

#[test]
fn undo_takes_back_a_run_bit_and_keeps_a_mode_that_was_set_later() {
    let (source, copy) = (".claude/skills/mine/run.sh", ".agents/skills/mine/run.sh");
    let sandbox = Sandbox::set_up(&[
        (".claude/skills/mine/SKILL.md", &skill("mine", "One.")),
        (source, "true\n"),
    ]);
    for (changed, follower) in [(source, copy), (copy, source)] {
        sandbox.sh(&format!(
            "chmod +x {changed} && agentlay sync && test -x {follower}"
        ));
        sandbox.run("undo").exits(0).says(follower);
        assert_eq!(
            [changed, follower].map(|path| sandbox.mode(path) & 0o100 != 0),
            [true, false]
        );
        sandbox.sh(&format!("chmod -x {changed}"));
    }
    sandbox.sh(&format!(
        "echo more >> {source} && agentlay sync && chmod 600 {copy} && agentlay undo"
    ));
    assert_eq!(
        (&*sandbox.read(copy), sandbox.mode(copy) & 0o777),
        ("true\n", 0o600)
    );
}

#[test]
fn an_undone_carry_is_still_an_edit() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n")]);
    sandbox.edit("AGENTS.md", "One.", "Edited.");
    sandbox.sh(
        "agentlay sync && agentlay undo && ! grep -q Edited CLAUDE.md && agentlay sync && grep -q Edited CLAUDE.md",
    );
}

#[test]
fn uninstall_in_a_fresh_clone_keeps_adopted_text_edits_and_hooks() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "# Shop\n\nOne.\n"),
        ("AGENTS.md", "# Shop\n\nOne.\n"),
    ]);
    sandbox.sh(sandbox.json("wire --host claude")["channels"][0]["command"]
        .as_str()
        .unwrap());
    sandbox.append(".agents/skills/work/SKILL.md", "Mine.\n");
    sandbox.edit("GEMINI.md", "One.", "Edited.");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone
        .run("uninstall")
        .exits(0)
        .says("kept .agents/skills/work/SKILL.md")
        .says("kept the hook claude-stop")
        .says("kept GEMINI.md");
    let files = clone
        .sh("find . -name .git -prune -o -type f -print | sort")
        .stdout;
    assert_eq!(
        files,
        "./.agents/skills/work/SKILL.md\n./.claude/settings.json\n./AGENTS.md\n./CLAUDE.md\n./GEMINI.md\n"
    );
    assert_eq!(
        (clone.read("AGENTS.md"), clone.read("GEMINI.md")),
        ("# Shop\n\nOne.\n".into(), "# Shop\n\nEdited.\n".into())
    );
}

#[test]
fn dropping_profiles_gives_what_the_neutral_core_gives() {
    let files = [
        ("CLAUDE.md", "One.\n"),
        ("a/AGENTS.md", "Two.\n"),
        (".claude/commands/go.md", "Go.\n"),
    ];
    let (dropped, neutral) = (Sandbox::set_up(&files), Sandbox::new(&files));
    dropped.settle("init --tools none");
    neutral.settle("init");
    assert_same(&neutral.snapshot(), &dropped.snapshot());
}

#[test]
fn the_stored_choice_is_obeyed() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n")]);
    sandbox.settle("init --tools gemini --no-phases");
    assert!(!sandbox.has(".agents/skills/work") && sandbox.count("AGENTS.md", "frame-task") == 0);
    for command in ["init", "update", "repair", "sync"] {
        sandbox.untouched(|| sandbox.sh(&format!("CLAUDECODE=1 agentlay {command}")));
    }
    sandbox.edit(".agents/agentlay.toml", "phases = false", "phases = true");
    sandbox.settle("sync");
    assert!(
        sandbox.has(".gemini/agents/reviewer.md") && sandbox.count("AGENTS.md", "frame-task") == 1
    );
}

#[test]
fn only_repair_restores_a_deleted_payload_file_and_not_an_excluded_one() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.sh("rm -r .agents/skills/work .agents/skills/plan-work && echo 'exclude = [\"skill:plan-work\"]' >> .agents/agentlay.toml");
    sandbox.settle("update");
    assert!(!sandbox.has(".agents/skills/work") && !sandbox.has(".claude/skills/work"));
    sandbox.settle("repair");
    assert!(
        sandbox.has(".claude/skills/work/SKILL.md") && !sandbox.has(".agents/skills/plan-work")
    );
}

#[test]
fn a_lost_lock_is_rebuilt_as_it_was() {
    let sandbox = Sandbox::set_up(&[(".claude/commands/go.md", "Go.\n")]);
    sandbox.sh("rm .agents/agentlay.lock && agentlay init && git diff --exit-code");
}

#[test]
fn uninstall_in_a_fresh_clone_takes_the_original_from_git_and_leaves_no_index_of_rules() {
    let rule = (".claude/rules/db.md", "---\npaths: [db]\n---\n\nRule.\n");
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "@ai.md\n"),
        ("GEMINI.md", "@ai.md\n"),
        ("ai.md", "Text.\n"),
        rule,
    ]);
    sandbox.commit();
    sandbox.settle("init --tools all");
    sandbox.commit();
    for (options, left) in [("", "@ai.md\n"), ("--depth 1", "Text.\n")] {
        let clone = sandbox.cloned(options);
        clone.run("uninstall").exits(0);
        assert_eq!(clone.read("GEMINI.md"), left);
    }
}

#[test]
fn uninstall_gives_an_adopted_file_back_with_its_edits_and_without_the_sources_other_text() {
    let original = "## Own\r\n\r\nMine.\r\n\r\n## Shared\r\n\r\nOne.\r\nTwo.\r\nThree.\r\n";
    let sandbox = Sandbox::set_up(&[
        (
            "CLAUDE.md",
            "## Shared\n\nOne.\nTwo.\nThree.\n\n## More\n\nOnly here.\n",
        ),
        ("AGENTS.md", original),
    ]);
    sandbox.edit("AGENTS.md", "One.", "One, edited.");
    sandbox.edit("AGENTS.md", "Mine.", "Still mine.");
    sandbox.settle("sync");
    sandbox.run("uninstall").exits(0);
    let edited = original
        .replace("One.", "One, edited.")
        .replace("Mine.", "Still mine.");
    assert_eq!(sandbox.read("AGENTS.md"), edited);
    assert_eq!(sandbox.count("CLAUDE.md", "Only here."), 1);
}

#[test]
fn uninstall_keeps_a_line_that_was_added_to_the_index_of_rules() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Text.\n"),
        (".claude/rules/db.md", "---\npaths: [db]\n---\n\nRule.\n"),
    ]);
    sandbox.edit("AGENTS.md", "db.md`\n", "db.md`\n- Read `billing.md`\n");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.count("AGENTS.md", "billing.md"), 1);
}

#[test]
fn uninstall_in_a_fresh_clone_keeps_a_reordering_that_was_committed_with_init() {
    let shared = "## Shared\n\nText.\n";
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", shared),
        ("AGENTS.md", &format!("{shared}\n## Own\n\nOne.\n\nTwo.\n")),
    ]);
    sandbox.commit();
    sandbox.settle("init");
    sandbox.edit("AGENTS.md", "One.\n\nTwo.", "Two.\n\nOne.");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.run("uninstall").exits(0);
    assert_eq!(
        clone.read("AGENTS.md"),
        format!("{shared}\n## Own\n\nTwo.\n\nOne.\n")
    );
}

#[test]
fn a_clone_passes_check_without_the_files_that_git_ignores_and_sync_writes_them() {
    let private = (".claude/skills/mine/SKILL.md", &*skill("mine", "One."));
    let sandbox = Sandbox::set_up(&[(".gitignore", ".claude/\n.agents/skills/\n"), private]);
    sandbox.cloned("").run("check --strict").exits(0);

    let sandbox = Sandbox::set_up(&[
        ("AGENTS.md", "Use tabs.\n"),
        (".gitignore", ".claude/\nGEMINI.md\n"),
    ]);
    let clone = sandbox.cloned("");
    clone.run("check --strict").exits(0).says("ignored-missing");
    clone.settle("sync");
    assert!(
        [
            "GEMINI.md",
            ".claude/agents/reviewer.md",
            ".claude/skills/work/SKILL.md"
        ]
        .iter()
        .all(|path| clone.has(path))
    );
    assert_eq!(clone.sh("git status --porcelain").stdout, "");
    clone.sh(
        "rm .claude/agents/reviewer.md && agentlay sync && test ! -e .claude/agents/reviewer.md",
    );
    clone.edit("AGENTS.md", "tabs", "spaces");
    clone.run("check").exits(1).says("mirror-stale] GEMINI.md");
}

#[test]
fn relative_links_follow_a_source_that_moves_to_another_folder() {
    let text = |up: &str| {
        let top = if up.is_empty() { "./" } else { up };
        format!(
            "See [x]({up}docs/x.md#top), [y], [a](<{up}a b.md>), [f]({up}f(1)%20.md) and [all]({top}).\n\n\
             Not `[z](../docs/x.md)` or [this](#top). <img src=\"{up}x.png\">\n\n[y]: {up}docs/\n\n[^1]: x.md is short.\n"
        )
    };
    let sandbox = Sandbox::set_up(&[(".claude/CLAUDE.md", &text("../")), ("docs/x.md", "X.\n")]);
    sandbox.settle("init --source AGENTS.md");
    assert_eq!(sandbox.before_guide("AGENTS.md"), text(""));
}
