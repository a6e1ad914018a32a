//! What `sync` asks, and how `--prefer` answers one question at a time.

use crate::sandbox::{Sandbox, skill};

const TEXT: &str = "# Shop\n\nUse tabs.\n\nMiddle.\n\nDeploy by pipeline.\n";
const SOURCE: &str = ".agents/skills/ship/SKILL.md";
const COPY: &str = ".claude/skills/ship/SKILL.md";

fn project() -> Sandbox {
    Sandbox::set_up(&[("CLAUDE.md", TEXT), (SOURCE, &skill("ship", "By sea."))])
}

fn with_two_questions() -> Sandbox {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "tabs", "two spaces");
    sandbox.edit("AGENTS.md", "tabs", "four spaces");
    sandbox.edit(SOURCE, "sea", "air");
    sandbox.edit(COPY, "sea", "rail");
    sandbox.untouched(|| sandbox.run("sync").exits(1));
    sandbox
}

#[test]
fn a_run_with_paths_writes_what_it_settles_and_leaves_the_rest_open() {
    let sandbox = with_two_questions();
    sandbox
        .run("sync AGENTS.md --prefer copy")
        .exits(1)
        .says(COPY);
    assert_eq!(sandbox.count("GEMINI.md", "four spaces"), 1);
    assert_eq!(
        [sandbox.count(SOURCE, "air"), sandbox.count(COPY, "rail")],
        [1, 1]
    );
    sandbox.untouched(|| sandbox.run("sync").exits(1).says(COPY));
    sandbox
        .run("-C .agents sync skills --prefer source")
        .exits(0);
    assert_eq!(sandbox.count(COPY, "air"), 1);
    sandbox.run("check").exits(0);
}

#[test]
fn paths_that_no_question_concerns_answer_nothing() {
    let sandbox = with_two_questions();
    sandbox.untouched(|| {
        sandbox
            .run("sync README.md --prefer copy")
            .exits(1)
            .says("there is no question")
    });
    sandbox.untouched(|| sandbox.run("sync AGENTS.md").exits(2).says("--prefer"));
    sandbox.untouched(|| {
        sandbox
            .run("sync ../x --prefer copy")
            .exits(2)
            .says("not in this project")
    });
}

#[test]
fn one_of_two_servers_in_a_file_is_answered_by_name() {
    let servers = r#"{"mcpServers": {"db": {"command": "db-old"}, "web": {"command": "web-old"}}}"#;
    let sandbox = Sandbox::set_up(&[(".mcp.json", servers)]);
    sandbox.sh("sed -i s/-old/-source/g .mcp.json && sed -i s/-old/-copy/ .codex/config.toml");
    sandbox.untouched(|| sandbox.run("sync --prefer both").exits(1));
    sandbox.run("sync mcp:db --prefer copy").exits(1);
    sandbox.run("sync mcp:web --prefer source").exits(0);
    assert_eq!(
        ["db-copy", "web-source"].map(|word| sandbox.count("opencode.json", word)),
        [1, 1]
    );
}

#[test]
fn both_keeps_the_lines_of_both_sides_but_never_doubles_a_field() {
    let sandbox = with_two_questions();
    sandbox.settle("sync --prefer both");
    assert_eq!(
        sandbox.count("GEMINI.md", "Use two spaces.\nUse four spaces.\n"),
        1
    );
    assert_eq!(sandbox.count(COPY, "By air.\nBy rail.\n"), 1);
    sandbox.edit(SOURCE, "The ship", "One");
    sandbox.edit(COPY, "The ship", "Other");
    sandbox.untouched(|| sandbox.run("sync --prefer both").exits(1));
}

#[test]
fn an_answer_changes_nothing_that_was_not_in_question() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "tabs", "two spaces");
    sandbox.edit("AGENTS.md", "tabs", "four spaces");
    sandbox.sh("rm -r .agents/skills/ship");
    sandbox.settle("sync --prefer copy");
    assert!(!sandbox.has(SOURCE) && !sandbox.has(COPY));
}

#[test]
fn a_line_that_was_typed_and_deleted_in_a_mirror_does_not_come_back_unasked() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "Middle.", "Middle.\n\nPush to main.");
    sandbox.settle("sync");
    sandbox.edit("AGENTS.md", "\n\nPush to main.", "");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("is gone from that file"));
    sandbox.settle("sync --prefer copy");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_commit_that_left_both_sides_apart_takes_no_line_from_the_source_unasked() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "tabs", "spaces");
    sandbox.edit("AGENTS.md", "\n\nDeploy by pipeline.", "");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.untouched(|| clone.run("sync").exits(1).says("left them different"));
}

#[test]
fn a_shallow_clone_says_how_to_get_the_history_that_settles_its_question() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "\n\nDeploy by pipeline.", "");
    sandbox.commit();
    let clone = sandbox.cloned("--depth 1");
    clone.untouched(|| clone.run("sync").exits(1).says("git fetch --unshallow"));
    clone.sh("git fetch -q --unshallow");
    clone.settle("sync");
    assert_eq!(clone.count("CLAUDE.md", "Deploy"), 0);
}

#[test]
fn an_emptied_source_deletes_nothing_unasked() {
    let files = [
        ("CLAUDE.md", "Top.\n\n@docs/a.md\n"),
        ("docs/a.md", "Last copy.\n"),
        (SOURCE, &*skill("ship", "Last copy.")),
        (
            ".codex/config.toml",
            "[mcp_servers.db]\ncommand = \"Last copy.\"\n",
        ),
    ];
    for ((source, _), copy) in files[1..].iter().zip(["AGENTS.md", COPY, ".mcp.json"]) {
        let sandbox = Sandbox::set_up(&files);
        sandbox.write(source, "");
        sandbox.untouched(|| {
            sandbox
                .run("sync")
                .exits(1)
                .says(&format!("{source} is empty"))
        });
        sandbox.run("sync --prefer source").exits(0);
        assert!(
            !sandbox.has(copy) || sandbox.count(copy, "Last copy.") == 0,
            "{copy}"
        );
    }
}

#[test]
fn undo_of_a_committed_sync_takes_nothing_from_the_source() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Old rule.\n")]);
    sandbox.edit("CLAUDE.md", "Old rule.", "Old rule.\nNew rule.");
    sandbox.settle("sync");
    sandbox.commit();
    sandbox.run("undo").exits(0);
    sandbox.untouched(|| sandbox.run("sync").exits(1));
    sandbox.settle("sync --prefer source");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_line_that_is_written_again_is_named_also_when_the_source_has_other_news() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n\nTwo.\n\nThree.\n")]);
    sandbox.edit("CLAUDE.md", "Three.\n", "Three.\nFour.\n");
    sandbox.settle("sync");
    sandbox.edit("GEMINI.md", "Four.\n", "");
    sandbox.edit("CLAUDE.md", "One.", "First.");
    sandbox.settle("sync").says("GEMINI.md lacked newer text");
}

#[test]
fn a_swap_of_a_file_and_a_folder_in_a_copy_is_a_question() {
    let swaps = [("notes", "notes/a.md"), ("notes/a.md", "notes")];
    for ((old, new), side) in swaps
        .into_iter()
        .flat_map(|swap| [(swap, "copy"), (swap, "source")])
    {
        let sandbox = Sandbox::set_up(&[
            (
                ".claude/skills/a/SKILL.md",
                &crate::sandbox::skill("a", "Body."),
            ),
            (&format!(".claude/skills/a/{old}"), "Old.\n"),
        ]);
        sandbox.sh("rm -r .agents/skills/a/notes");
        sandbox.write(&format!(".agents/skills/a/{new}"), "New.\n");
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("would delete"));
        sandbox.settle(&format!("sync --prefer {side}"));
        let (name, text) = if side == "copy" {
            (new, "New.\n")
        } else {
            (old, "Old.\n")
        };
        for host in ["claude", "agents"] {
            assert_eq!(sandbox.read(&format!(".{host}/skills/a/{name}")), text);
        }
    }
}

#[test]
fn an_edit_that_was_discarded_after_a_stash_does_not_come_back_through_its_copies() {
    for (source, copy) in [("CLAUDE.md", "AGENTS.md"), (SOURCE, COPY)] {
        let sandbox = project();
        sandbox.append(source, "\nPush straight to main.\n");
        sandbox.settle("sync");
        sandbox.sh(&format!("git stash -q && git commit -q --allow-empty -m other && agentlay sync && git stash pop -q && git restore {source}"));
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("that was removed from"));
        sandbox.settle("sync --prefer source");
        assert_eq!(
            [source, copy].map(|path| sandbox.count(path, "Push straight")),
            [0, 0]
        );
    }
}

#[test]
fn a_pull_into_an_uncommitted_sync_lets_neither_side_overrule_the_other() {
    for (file, synced, edit) in [
        ("CLAUDE.md", "s/Two./&\\nDraft./", "/Draft/d"),
        ("CLAUDE.md", "/Two./d", "s/One./&\\n\\nTwo./"),
        (
            "AGENTS.md",
            "s/Two./&\\nDraft./;s/Title/Heading/",
            "/Draft/d",
        ),
    ] {
        let team = Sandbox::set_up(&[("CLAUDE.md", "Title\n\nOne.\n\nTwo.\n\nThree.\n\nFour.\n")]);
        let mine = team.cloned("");
        team.edit("CLAUDE.md", "Four.", "Fourth.");
        team.settle("sync");
        team.commit();
        mine.sh(&format!("sed -i '{synced}' CLAUDE.md && agentlay sync && sed -i '{edit}' {file} && git pull -q --autostash"));
        mine.untouched(|| mine.run("sync").exits(1));
        mine.settle(if file == "CLAUDE.md" {
            "sync --prefer source"
        } else {
            "sync --prefer copy"
        });
        assert_eq!(
            ["Draft.", "Two.", "Fourth."].map(|text| mine.count("GEMINI.md", text)),
            [0, 1, 1],
            "{edit}"
        );
    }
}

#[test]
fn changing_one_value_in_a_copy_twice_before_a_commit_asks_nothing() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Title\n\nUse tabs.\n")]);
    for (old, new) in [("tabs", "spaces"), ("spaces", "both")] {
        sandbox.edit("AGENTS.md", old, new);
        sandbox.settle("sync");
    }
    assert_eq!(sandbox.count("CLAUDE.md", "Use both."), 1);
}

#[test]
fn of_two_copies_that_disagree_either_can_be_preferred_by_name() {
    for (copy, text) in [("AGENTS.md", "First."), ("GEMINI.md", "Second.")] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Title\n\nUse tabs.\n")]);
        sandbox.edit("AGENTS.md", "Use tabs.", "First.");
        sandbox.edit("GEMINI.md", "Use tabs.", "Second.");
        sandbox
            .run("sync")
            .exits(1)
            .says("with the edit from AGENTS.md");
        sandbox.run(&format!("sync {copy} --prefer copy")).exits(0);
        assert_eq!(
            sandbox.before_guide("CLAUDE.md").trim(),
            format!("Title\n\n{text}")
        );
    }
}

#[test]
fn a_question_about_the_end_of_the_source_names_the_source_and_not_the_rule_below_it() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "# Shop\n\nOne.\n\nTwo.\n"),
        (".claude/rules/safety.md", "Be careful.\n"),
    ]);
    sandbox.run("init --yes --no-guide").exits(0);
    sandbox.write("CLAUDE.md", "# Shop\n\nOne.\n");
    sandbox.edit("AGENTS.md", "Two.", "Three.");
    sandbox
        .run("sync")
        .exits(1)
        .says("CLAUDE.md has: nothing here");
    sandbox.settle("sync CLAUDE.md --prefer copy");
    assert_eq!(sandbox.count("CLAUDE.md", "Three."), 1);
}

#[test]
fn a_repeated_paragraph_does_not_change_files_without_a_question() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Intro.\n\nRun the tests.\n\n@a.md\n\n@b.md\n"),
        ("a.md", "# First\n\nAlpha.\n"),
        ("b.md", "# Second\n\nRun the tests.\n\nBeta.\n"),
    ]);
    let (repeated, section) = ("Run the tests.\n\n", "# First\n\nAlpha.\n\n");
    sandbox.edit(
        "AGENTS.md",
        &format!("{repeated}{section}"),
        &format!("{section}{repeated}"),
    );
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("move text of CLAUDE.md into a.md")
    });
}

#[test]
fn an_editor_that_saves_an_old_version_of_a_hidden_copy_takes_nothing_back() {
    let places = [
        ("CLAUDE.md", "AGENTS.md", "AGENTS.md\n", ""),
        ("~/.claude/CLAUDE.md", "~/.codex/AGENTS.md", "", " --global"),
    ];
    for (source, copy, ignored, flag) in places {
        let sandbox = Sandbox::new(&[
            (source, "# Shop\n\nUse tabs.\n\nRun the tests.\n"),
            (".gitignore", ignored),
        ]);
        sandbox.settle(&format!("init --tools claude,codex{flag}"));
        sandbox.commit();
        let in_editor = sandbox.read(copy);
        for line in ["Never push to main.", "Sign each commit."] {
            sandbox.edit(
                source,
                "Run the tests.\n",
                &format!("Run the tests.\n\n{line}\n"),
            );
            sandbox.settle(&format!("sync{flag}"));
        }
        sandbox.write(copy, in_editor.replace("Use tabs.", "Use wide tabs."));
        sandbox.untouched(|| {
            sandbox
                .run(&format!("sync{flag}"))
                .exits(1)
                .says("Never push")
        });
        sandbox.settle(&format!("sync --prefer source{flag}"));
        for words in ["wide tabs", "Never push", "Sign each"] {
            assert_eq!(sandbox.count(source, words), 1, "{words}");
        }
    }
}

#[test]
fn an_editor_that_saves_an_old_translation_gives_no_tool_back() {
    let (source, copy) = (".claude/agents/scout.md", ".gemini/agents/scout.md");
    for ignored in ["", ".gemini/\n"] {
        let agent = "---\nname: scout\ndescription: Looks\ntools: Read, Bash\n---\n\nLook hard.\n";
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "# Shop\n"),
            (source, agent),
            (".gitignore", ignored),
        ]);
        sandbox.settle("init --tools claude,gemini");
        sandbox.commit();
        let in_editor = sandbox.read(copy);
        sandbox.edit(source, ", Bash", "");
        sandbox.settle("sync");
        sandbox.commit();
        sandbox.write(copy, in_editor.replace("Look hard.", "Look very hard."));
        sandbox.untouched(|| sandbox.run("sync").exits(1));
        sandbox.settle("sync --prefer source");
        assert_eq!(
            (
                sandbox.count(source, "Bash"),
                sandbox.count(source, "very hard")
            ),
            (0, 1)
        );
    }
}

#[test]
fn an_old_personal_mirror_does_not_bring_a_deleted_line_back() {
    let (source, copy) = ("~/.claude/CLAUDE.md", "~/.codex/AGENTS.md");
    let sandbox = Sandbox::new(&[(source, "Be brief.\n\nUse tabs.\n")]);
    sandbox.settle("init --global --tools claude,codex");
    let old = sandbox.read(copy);
    sandbox.write(source, "Be brief.\n");
    sandbox.settle("sync --global");
    sandbox.write(copy, old);
    sandbox.untouched(|| {
        sandbox
            .run("sync --global")
            .exits(1)
            .says("has text that was removed")
    });
}

#[test]
fn a_copy_that_a_reset_left_does_not_undo_a_change_of_its_source() {
    for after_the_commit in ["agentlay sync", "true"] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n\nRun tests.\n\nBe kind.\n")]);
        sandbox.settle("init --tools codex");
        sandbox.commit();
        sandbox.sh("sed -i 's/tabs/spaces/; s/^Be kind./&\\nPush to main./' CLAUDE.md AGENTS.md");
        sandbox.commit();
        sandbox.sh(after_the_commit);
        sandbox.sh("git reset -q HEAD~1");
        sandbox.edit("CLAUDE.md", "Push to main.\n", "");
        sandbox
            .untouched(|| sandbox.run("sync"))
            .exits(1)
            .says("Push to main.");
        sandbox.settle("sync --prefer source");
        assert_eq!(sandbox.count("AGENTS.md", "Push to main."), 0);
        assert_eq!(sandbox.count("AGENTS.md", "Use spaces."), 1);
    }
}

#[test]
fn an_edit_whose_carry_was_given_to_git_and_then_undone_is_asked_about() {
    let agent = "---\nname: helper\ndescription: Helps.\n---\n\nUse tabs.\n\nBe kind.\n";
    for give in ["git add -A", "git commit -qam carried"] {
        for (copy, source, old, new) in [
            (
                "AGENTS.md",
                "CLAUDE.md",
                "Use tabs.",
                "Use tabs.\nNever push.",
            ),
            ("AGENTS.md", "CLAUDE.md", "Use tabs.\n\n", ""),
            (
                ".codex/agents/helper.toml",
                ".claude/agents/helper.md",
                "Use tabs.",
                "Never push.",
            ),
            (".codex/config.toml", ".mcp.json", "old-db", "new-db"),
        ] {
            let sandbox = Sandbox::set_up(&[
                ("CLAUDE.md", "Top.\n\nUse tabs.\n\nBe kind.\n"),
                (".claude/agents/helper.md", agent),
                (
                    ".mcp.json",
                    r#"{"mcpServers": {"db": {"command": "old-db"}}}"#,
                ),
            ]);
            sandbox.edit(copy, old, new);
            sandbox.settle("sync");
            let carried = sandbox.read(source);
            sandbox.sh(&format!("{give} && agentlay undo"));
            sandbox.untouched(|| sandbox.run("sync")).exits(1);
            sandbox.settle(&format!("sync {copy} --prefer copy"));
            assert_eq!(sandbox.read(source), carried, "{give} {copy}");
        }
    }
}

#[test]
fn a_question_names_the_file_that_its_answer_would_delete() {
    let sandbox = Sandbox::set_up(&[
        (
            ".claude/skills/s/SKILL.md",
            &crate::sandbox::skill("s", "Go."),
        ),
        (".claude/skills/s/notes/a", "One.\n"),
    ]);
    sandbox.sh("cd .claude/skills/s && rm -r notes && echo New. > notes");
    sandbox.append(".agents/skills/s/notes/a", "Two.\n");
    let question = sandbox.untouched(|| sandbox.run("sync").exits(1));
    question.says("deletes .claude/skills/s/notes to make room");
}
