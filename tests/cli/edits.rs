//! Edits flow both ways, and none is lost.

use crate::sandbox::{Sandbox, skill};

const SOURCE: &str =
    "# Shop\n\nOne.\n\n<!-- why -->\n\nTwo, ask @bob.\n\n@docs/a.md\n\n## End\n\nThree.\n";

fn project() -> Sandbox {
    Sandbox::set_up(&[
        ("CLAUDE.md", SOURCE),
        ("docs/a.md", "## Style\n\n- tabs\n- short lines\n"),
    ])
}

#[test]
fn an_edit_in_a_mirror_reaches_its_source_and_the_other_mirrors() {
    let sandbox = project();
    sandbox.edit("GEMINI.md", "Two, ask \\@bob.", "Two, ask \\@eve.");
    sandbox.edit(
        "AGENTS.md",
        "- short lines\n",
        "- short lines\n- no globals\n",
    );
    sandbox.edit("AGENTS.md", "Three.\n", "Three.\n\nFour.\n");
    sandbox.edit("CLAUDE.md", "One.", "Uno.");
    sandbox.run("check").exits(1).says("mirror-stale");
    sandbox
        .settle("sync")
        .says("AGENTS.md is carried back to CLAUDE.md and docs/a.md");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        SOURCE.replace("One", "Uno").replace("bob", "eve") + "\nFour.\n"
    );
    assert_eq!(
        sandbox.read("docs/a.md"),
        "## Style\n\n- tabs\n- short lines\n- no globals\n"
    );
    assert_eq!(
        (
            sandbox.count("GEMINI.md", "no globals"),
            sandbox.count("AGENTS.md", "ask @eve")
        ),
        (1, 1)
    );
}

#[test]
fn deleting_an_import_in_a_mirror_spares_the_imported_file() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "## Style\n\n- tabs\n- short lines\n\n", "");
    sandbox.settle("sync").says("no longer imports docs/a.md");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        SOURCE.replace("@docs/a.md\n\n", "")
    );
    assert_eq!(sandbox.count("docs/a.md", "tabs"), 1);
}

#[test]
fn a_committed_edit_is_carried_in_a_fresh_clone() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "Three.", "Drei.");
    sandbox.commit();
    sandbox.edit("CLAUDE.md", "One.", "Eins.");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert_eq!(
        (
            clone.count("CLAUDE.md", "Drei."),
            clone.count("AGENTS.md", "Eins.")
        ),
        (1, 1)
    );
    let shallow = sandbox.cloned("--depth 1");
    shallow.untouched(|| {
        shallow
            .run("sync")
            .exits(1)
            .says("no record of which one was edited")
    });
    assert!(
        shallow
            .findings("check")
            .iter()
            .all(|finding| finding.starts_with("mirror-stale"))
    );
}

#[test]
fn a_paragraph_that_both_sides_have_is_not_doubled() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Zero.\n\nOne.\n\nTwo.\n\nThree.\n")]);
    sandbox.edit("CLAUDE.md", "One.\n", "One.\n\nNew.\n");
    sandbox.settle("sync");
    sandbox.edit("CLAUDE.md", "One.", "Reworded.");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert_eq!(clone.read("CLAUDE.md"), sandbox.read("CLAUDE.md"));
}

#[test]
fn a_committed_line_that_is_taken_out_of_a_mirror_again_leaves_the_source() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "Three.\n", "Three.\nFour.\n");
    sandbox.settle("sync");
    sandbox.commit();
    sandbox.edit("AGENTS.md", "Four.\n", "");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert_eq!(clone.before_guide("CLAUDE.md"), SOURCE);
}

#[test]
fn an_edit_that_is_made_again_after_git_threw_it_away_is_asked_about() {
    for (discard, first_line, before_sync) in [
        ("git restore .", "One.", "true"),
        ("git reset -q --hard", "Uno.", "git add -A"),
        ("git stash -q", "Uno.", "true"),
    ] {
        let sandbox = project();
        let carries = |first_line: &str, before_sync: &str, command: &str| {
            sandbox.edit("AGENTS.md", "Three.\n", "Three.\n\nFour.\n");
            sandbox.edit("AGENTS.md", "One.", first_line);
            sandbox.sh(before_sync);
            if command != "sync" {
                sandbox.untouched(|| {
                    sandbox
                        .run("sync")
                        .exits(1)
                        .says("made here again")
                        .says("| Four.")
                });
            }
            sandbox.settle(command);
            assert_eq!(sandbox.count("CLAUDE.md", "Four."), 1, "{discard}");
        };
        carries("One.", "true", "sync");
        sandbox.sh(discard);
        carries(first_line, before_sync, "sync --prefer copy");
    }
}

#[test]
fn a_committed_edit_is_not_dropped_after_git_threw_the_first_carry_away() {
    for discard in [
        "git reset --hard",
        "git stash",
        "git checkout -b other && git commit -am carried && git checkout main",
    ] {
        let sandbox = project();
        sandbox.edit("AGENTS.md", "- tabs", "- spaces");
        sandbox.commit();
        sandbox.settle("sync");
        sandbox.sh(discard);
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("no longer in docs/a.md"));
        sandbox.settle("sync --prefer copy");
        assert_eq!(
            ["docs/a.md", "AGENTS.md"].map(|path| sandbox.count(path, "- spaces")),
            [1, 1],
            "{discard}"
        );
    }
}

#[test]
fn a_stash_that_comes_back_and_a_restored_source_are_no_edits_of_the_mirror() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "One.", "Uno.");
    sandbox.sh("agentlay sync && git stash && git stash pop && git status");
    sandbox.edit("CLAUDE.md", "Uno.", "Eins.");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", "Eins."), 1);
    sandbox.sh("git restore CLAUDE.md");
    sandbox.settle("sync");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn edits_are_carried_without_git() {
    let sandbox = Sandbox::without_git(&[("CLAUDE.md", "One.\n\nTwo.\n")]);
    sandbox.settle("init");
    sandbox.edit("AGENTS.md", "Two.", "Zwei.");
    sandbox.settle("sync");
    assert_eq!(sandbox.read("CLAUDE.md"), "One.\n\nZwei.\n");
}

#[test]
fn switching_branches_and_restoring_are_not_edits() {
    let sandbox = project();
    sandbox.sh("git checkout -qb other");
    sandbox.edit("CLAUDE.md", "One.", "Other.");
    sandbox.settle("sync");
    sandbox.commit();
    sandbox.sh("git checkout -q main");
    sandbox.edit("CLAUDE.md", "Three.", "Main.");
    sandbox.settle("sync");
    sandbox.sh("git restore AGENTS.md");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        SOURCE.replace("Three.", "Main.")
    );
    sandbox.commit();
    sandbox.sh("git merge -q other -m merge");
    sandbox.run("check").exits(0);
}

#[test]
fn a_collision_writes_nothing_until_a_side_is_preferred() {
    for (side, winner) in [("source", "Mine."), ("copy", "Theirs.")] {
        let sandbox = project();
        sandbox.edit("CLAUDE.md", "One.", "Mine.");
        sandbox.edit("AGENTS.md", "One.", "Theirs.");
        sandbox.edit("AGENTS.md", "Three.", "Apart.");
        sandbox.untouched(|| {
            sandbox
                .run("sync")
                .exits(1)
                .says("mirror-conflict] AGENTS.md:7")
                .says("| Mine.")
                .says("| Theirs.")
        });
        sandbox.settle(&format!("sync --prefer {side}"));
        assert_eq!(
            sandbox.before_guide("CLAUDE.md"),
            SOURCE.replace("One.", winner).replace("Three.", "Apart.")
        );
    }
}

#[test]
fn conflict_markers_are_never_copied() {
    let sandbox = project();
    for (branch, words) in [("other", "Left."), ("second", "Right.")] {
        sandbox.sh(&format!(
            "git checkout -q main && git checkout -qb {branch}"
        ));
        sandbox.edit("CLAUDE.md", "One.", words);
        sandbox.settle("sync");
        sandbox.commit();
    }
    sandbox.try_sh("git merge other").exits(1);
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("merge-conflict] CLAUDE.md:3")
    });
    sandbox.sh("git checkout --theirs CLAUDE.md");
    sandbox.settle("sync");
    assert_eq!(
        (
            sandbox.count("GEMINI.md", "Left."),
            sandbox.count("GEMINI.md", "<<<")
        ),
        (1, 0)
    );
}

#[test]
fn a_mirror_is_kept_when_it_may_be_the_last_copy() {
    for change in [
        "rm CLAUDE.md",
        ": > CLAUDE.md",
        "echo @AGENTS.md > CLAUDE.md",
        "echo 'See AGENTS.md.' > CLAUDE.md",
        "ln -sf AGENTS.md CLAUDE.md",
    ] {
        let sandbox = project();
        sandbox.sh(change);
        sandbox
            .run("sync")
            .exits(1)
            .says("agentlay init --source AGENTS.md");
        sandbox.settle("init --source AGENTS.md");
        assert_eq!(
            (
                sandbox.count("AGENTS.md", "Three."),
                sandbox.count("AGENTS.md", "begin mirror")
            ),
            (1, 0),
            "{change}"
        );
    }
}

#[test]
fn the_source_moves_there_and_back() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", SOURCE),
        ("docs/a.md", "Imported.\n"),
        ("api/CLAUDE.md", "Nested.\n"),
    ]);
    sandbox
        .settle("init --source AGENTS.md")
        .says("The source moves from CLAUDE.md to AGENTS.md");
    assert_eq!(
        (
            sandbox.before_guide("AGENTS.md"),
            sandbox.read("api/AGENTS.md")
        ),
        (SOURCE.into(), "Nested.\n".into())
    );
    assert_eq!(sandbox.count("CLAUDE.md", "Imported."), 1);
    assert_eq!(sandbox.findings("check"), ["import-unexpanded AGENTS.md:9"]);
    sandbox.settle("init --source CLAUDE.md");
    assert_eq!(sandbox.before_guide("CLAUDE.md"), SOURCE);
}

#[test]
fn a_note_in_the_guide_moves_above_it() {
    let sandbox = project();
    sandbox.edit(
        "CLAUDE.md",
        "## Agent set-up\n",
        "## Agent set-up\n\nMy note.\n",
    );
    sandbox.run("check").exits(1).says("guide-stale");
    sandbox.settle("sync");
    assert!(sandbox.before_guide("CLAUDE.md").ends_with("My note.\n"));
    assert_eq!(sandbox.count("GEMINI.md", "My note."), 1);
}

#[test]
fn syncing_mirrors_leaves_the_lock_alone() {
    let sandbox = project();
    sandbox.write("new/CLAUDE.md", "New.\n");
    sandbox.append("CLAUDE.md", "\nMore.\n");
    sandbox.settle("sync");
    assert_eq!(sandbox.sh("git status --porcelain .agents").stdout, "");
}

#[test]
fn an_edit_after_restoring_a_mirror_deletes_nothing_but_an_edit_of_a_new_line_counts() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "One.\n", "One.\n\nNew.\n");
    sandbox.settle("sync");
    sandbox.sh("git restore AGENTS.md");
    sandbox.edit("AGENTS.md", "Three.", "Drei.");
    sandbox.untouched(|| sandbox.run("sync").exits(1));
    sandbox.run("sync --prefer source").exits(0);
    sandbox.edit("AGENTS.md", "New.", "Neu.");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        SOURCE
            .replace("One.\n", "One.\n\nNeu.\n")
            .replace("Three.", "Drei.")
    );
}

#[test]
fn a_few_words_do_not_replace_a_whole_file_unasked() {
    let json = "{\n  \"name\": \"x\"\n}\n";
    for (source, old, new, cause) in [
        (
            "See @package.json.\n",
            format!("```text\n{json}```\n"),
            "Use pnpm.\n",
            "cannot be carried back",
        ),
        (
            "See @package.json.\n",
            json.into(),
            "Use pnpm.\n",
            "would replace all of",
        ),
        (
            "Text.\n",
            "Text.\n".into(),
            "See CLAUDE.md.\n",
            "would replace all of",
        ),
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", source), ("package.json", json)]);
        sandbox.edit("AGENTS.md", &old, new);
        sandbox.untouched(|| sandbox.run("sync").exits(1).says(cause));
        sandbox.settle("sync --prefer source");
        assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
    }
}

#[test]
fn rewrapping_our_own_lines_is_no_edit() {
    let sandbox = project();
    sandbox.edit("AGENTS.md", "there and run", "there\n> and run");
    sandbox.edit("AGENTS.md", "mend what it", "mend\n  what it");
    sandbox.untouched(|| sandbox.run("sync").exits(0));
}

#[test]
fn the_source_moves_into_a_hosts_folder_and_into_an_imported_file() {
    for (target, words) in [
        (".claude/CLAUDE.md", "@../docs/a.md"),
        ("docs/a.md", "Three."),
    ] {
        let sandbox = project();
        sandbox.settle(&format!("init --source {target}"));
        assert_eq!(
            (
                sandbox.count(target, words),
                sandbox.count("AGENTS.md", "short lines")
            ),
            (1, 1)
        );
    }
}

#[test]
fn moving_imported_text_in_a_mirror_moves_its_import() {
    let (style, long) = (
        "## Style\n\nTabs.\n\nInner.\n\n",
        "## A\n\na\n\n## B\n\nb\n\n## C\n\nc\n\n",
    );
    let source = format!("# Shop\n\n@./docs/a.md\n\n{long}End.\n");
    let files = [
        ("CLAUDE.md", source.as_str()),
        ("docs/a.md", "## Style\n\nTabs.\n\n@b.md\n"),
        ("docs/b.md", "Inner.\n"),
    ];
    for (mirror, after, import) in [
        ("AGENTS.md", style, "@./docs/a.md\n\n"),
        ("GEMINI.md", style, "@./docs/a.md\n\n"),
        ("AGENTS.md", "", ""),
    ] {
        let sandbox = Sandbox::set_up(&files);
        sandbox.edit(mirror, &format!("{style}{long}"), &format!("{long}{after}"));
        sandbox.settle("sync");
        assert_eq!(
            sandbox.before_guide("CLAUDE.md"),
            format!("# Shop\n\n{long}{import}End.\n")
        );
        assert_eq!(sandbox.sh("git status --porcelain docs").stdout, "");
    }
}

const GIT_RULES: &str = "Sign every commit.\nRebase first.\n";

#[test]
fn text_that_a_sentence_imports_is_neither_dropped_nor_doubled() {
    let (sentence, test) = (
        "Follow @git.md always.\n\n",
        "## Test\n\nOne.\n\nTwo.\n\nThree.\n\nFour.\n\n",
    );
    let inlined = format!("## Git\n\n{sentence}{GIT_RULES}\n");
    let source = format!("## Git\n\n{sentence}{test}End.\n");
    for (old, new, expected) in [
        (
            sentence.to_owned(),
            "Follow these:\n\n".to_owned(),
            source.replace(sentence, "Follow these:\n\n@git.md\n\n"),
        ),
        (
            format!("{inlined}{test}"),
            format!("{test}{inlined}"),
            format!("{test}## Git\n\n{sentence}End.\n"),
        ),
        (inlined.clone(), String::new(), format!("{test}End.\n")),
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", &source), ("git.md", GIT_RULES)]);
        sandbox.edit("AGENTS.md", &old, &new);
        sandbox.settle("sync");
        assert_eq!(
            (sandbox.before_guide("CLAUDE.md"), sandbox.read("git.md")),
            (expected, GIT_RULES.into())
        );
    }
}

#[test]
fn an_edit_that_would_empty_a_file_or_reach_another_repository_is_a_conflict() {
    for (source, file, new, words) in [
        (
            "Follow @git.md always.\n",
            "git.md",
            "",
            "replace all of git.md",
        ),
        (
            "Text.\n",
            ".claude/rules/git.md",
            "",
            "replace all of .claude/rules/git.md",
        ),
        (
            "Text.\n\n@shared/git.md\n",
            "shared/git.md",
            "Sign every commit.\nMerge.\n",
            "another repository",
        ),
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", source), (file, GIT_RULES)]);
        sandbox.write("shared/.git", "gitdir: elsewhere\n");
        sandbox.edit("AGENTS.md", GIT_RULES, new);
        sandbox.untouched(|| sandbox.run("sync").exits(1).says(words));
    }
}

#[test]
fn a_sparse_checkout_does_not_pass_for_a_deletion() {
    let sandbox = project();
    for (cone, missing) in [
        (".agents docs", ".claude .codex"),
        (".agents .claude .codex .gemini .opencode", "add docs"),
    ] {
        sandbox.sh(&format!("git sparse-checkout set {cone}"));
        sandbox.untouched(|| {
            sandbox
                .run("sync")
                .exits(1)
                .says("sparse checkout")
                .says(missing)
        });
    }
    sandbox.sh("git sparse-checkout add docs && agentlay check");
}

#[test]
fn the_source_moves_to_a_file_that_imports_a_mirror() {
    let sandbox = Sandbox::set_up(&[
        ("AGENTS.md", "# Shop\n\nTabs.\n"),
        ("CLAUDE.md", "@AGENTS.md\n\n## Mine\n\nPlan.\n"),
    ]);
    sandbox.settle("init --source docs/ai.md");
    sandbox.settle("init --source CLAUDE.md");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        "# Shop\n\nTabs.\n\n## Mine\n\nPlan.\n"
    );
}

#[test]
fn moving_the_source_doubles_nothing_and_leaves_nothing_to_sync() {
    let text = "# Shop\n\nTabs.\n";
    for files in [
        &[
            ("CLAUDE.md", "## Mine\n\nPlan.\n"),
            ("AGENTS.md", text),
            ("GEMINI.md", text),
        ][..],
        &[
            (".claude/CLAUDE.md", text),
            ("CLAUDE.md", "@.claude/CLAUDE.md\n"),
        ],
    ] {
        let sandbox = Sandbox::set_up(files).cloned("");
        sandbox.settle("init --source AGENTS.md");
        sandbox.edit("GEMINI.md", "Tabs.", "Spaces.");
        sandbox.settle("sync");
        assert_eq!(
            (
                sandbox.count("GEMINI.md", "Tabs."),
                sandbox.count("AGENTS.md", "Spaces.")
            ),
            (0, 1)
        );
    }
}

#[test]
fn imported_text_stays_in_the_mirror_wherever_its_sentence_goes() {
    let (sentence, tests) = (
        "See @git.md first.\n\n",
        "## Tests\n\nOne.\n\nTwo.\n\nThree.\n",
    );
    let source = format!("# Top\n\n{sentence}@docs/test.md\n");
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", &source),
        ("git.md", GIT_RULES),
        ("docs/test.md", tests),
    ]);
    sandbox.edit(
        "AGENTS.md",
        &format!("{sentence}{GIT_RULES}\n{tests}"),
        &format!("{tests}\n{sentence}{GIT_RULES}"),
    );
    sandbox.settle("sync");
    assert_eq!(sandbox.count("GEMINI.md", GIT_RULES), 1);

    let table = "| a | b |\n|-|-|\n| x | @git.md |\n| y | z |\n";
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", table), ("git.md", GIT_RULES)]);
    sandbox.edit("AGENTS.md", "@git.md", "below");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        table.replace("@git.md", "below") + "\n@git.md\n"
    );
}

#[test]
fn a_mirror_goes_when_its_host_reads_the_new_source() {
    let sandbox = Sandbox::set_up(&[
        (".claude/CLAUDE.md", "Text.\n"),
        ("api/.claude/CLAUDE.md", "Nested.\n"),
    ]);
    sandbox.settle("init --source AGENTS.md");
    sandbox.settle("init --source CLAUDE.md");
    assert!(!sandbox.has(".claude/CLAUDE.md") && !sandbox.has("api/.claude"));
}

#[test]
fn moving_the_source_names_a_link_or_pointer_that_is_in_the_way() {
    for (text, words) in [
        ("-> CLAUDE.md", "the text stays in CLAUDE.md"),
        ("See CLAUDE.md.\n", "still tells its reader"),
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Text.\n"), ("AGENTS.md", text)]);
        sandbox.settle("init --source AGENTS.md").says(words);
    }
}

#[test]
fn an_uncommitted_line_that_is_deleted_beside_another_edit_is_a_question() {
    let sandbox = project();
    sandbox.edit("CLAUDE.md", "One.\n", "One.\n\nNew.\n");
    sandbox.settle("sync");
    sandbox.edit("AGENTS.md", "New.\n\n", "");
    sandbox.edit("AGENTS.md", "Three.", "Drei.");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("| New."));
    sandbox.run("sync --prefer copy").exits(0);
    assert_eq!(
        sandbox.before_guide("CLAUDE.md"),
        SOURCE.replace("Three.", "Drei.")
    );
}

#[test]
fn a_large_text_is_a_merge_base_without_history_and_leaves_no_file_behind() {
    let text: String = (0..6000)
        .map(|number| format!("Rule number {number}.\n\n"))
        .collect();
    let sandbox = Sandbox::without_git(&[("CLAUDE.md", &text)]);
    let large_files = || sandbox.try_sh("ls .agentlay | grep text-").stdout;
    sandbox.run("init --yes").exits(0);
    let first = large_files();
    assert_eq!(first.lines().count(), 1);

    sandbox.edit("CLAUDE.md", "Rule number 7.", "From the source.");
    sandbox.edit("AGENTS.md", "Rule number 5000.", "From the mirror.");
    sandbox.run("sync").exits(0);
    for file in ["CLAUDE.md", "AGENTS.md"] {
        assert_eq!(sandbox.count(file, "From the "), 2, "{file}");
    }
    assert!(large_files().lines().count() == 1 && large_files() != first);
    sandbox.run("uninstall --yes").exits(0);
    assert!(!sandbox.has(".agentlay"));
}

#[test]
fn imported_sections_can_be_reordered_edited_and_deleted_in_one_go() {
    let section =
        |name: &str| format!("## {name}\n\nThe first rule on {name}.\n\n```sh\nmake\n```\n");
    let names = ["style", "tests", "deploy", "readme"];
    for (order, gap) in [
        ([1, 2, 0].as_slice(), "\n"),
        (&[0, 2, 1, 3], "\n"),
        (&[3, 2, 1, 0], ""),
        (&[2, 0], ""),
    ] {
        let imports = |order: &[usize]| {
            Vec::from_iter(order.iter().map(|at| format!("@d/{}.md", names[*at])))
        };
        let sandbox = Sandbox::new(&[(
            "CLAUDE.md",
            &(imports(&[0, 1, 2, 3]).join(&format!("\n{gap}")) + "\n"),
        )]);
        names
            .iter()
            .for_each(|name| sandbox.write(&format!("d/{name}.md"), section(name)));
        sandbox.settle("init --no-guide");
        sandbox.commit();
        let sections =
            |order: &[usize]| Vec::from_iter(order.iter().map(|at| section(names[*at]))).join("\n");
        let reworded =
            |text: String| text.replace("first rule on deploy.", "only rule on deploy.\nAnd more.");
        sandbox.edit(
            "AGENTS.md",
            &sections(&[0, 1, 2, 3]),
            &reworded(sections(order)),
        );
        let edited = sandbox.read("AGENTS.md");
        sandbox.settle("sync");
        assert_eq!(sandbox.read("AGENTS.md"), edited);
        assert_eq!(
            Vec::from_iter(sandbox.read("CLAUDE.md").split_whitespace()),
            imports(order)
        );
        for name in names {
            assert_eq!(
                sandbox.read(&format!("d/{name}.md")),
                reworded(section(name))
            );
        }
    }
}

#[test]
fn a_nested_import_follows_its_section_into_another_file() {
    let test = "## Test\n\nUse pytest.\n\n```sh\nmake test\n```\n";
    let (db, style) = ("## DB\n\n```sh\nmake db\n```\n", "## Style\n\nTabs.\n");
    let (top, bottom) = style.split_at("## Style\n\n".len());
    for (edited, source, in_test, in_style) in [
        (
            [db, test, style, "End.\n"].join("\n"),
            "@d/e/db.md @d/test.md @style.md End.",
            "",
            "",
        ),
        (
            [test, style, "End.\n", db].join("\n"),
            "@d/test.md @style.md End. @d/e/db.md",
            "",
            "",
        ),
        (
            [style, "End.\n", test, db].join("\n"),
            "@style.md End. @d/test.md",
            "\n@./e/db.md\n",
            "",
        ),
        (
            [db, style, "End.\n", test].join("\n"),
            "@d/e/db.md @style.md End. @d/test.md",
            "",
            "",
        ),
        (
            format!("{test}\n{top}{db}\n{bottom}\nEnd.\n"),
            "@d/test.md @style.md End.",
            "",
            "@d/e/db.md\n\n",
        ),
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "@d/test.md\n\n@style.md\n\nEnd.\n"),
            ("d/test.md", &format!("{test}\n@./e/db.md\n")),
            ("d/e/db.md", db),
            ("style.md", style),
        ]);
        sandbox.settle("init --no-guide");
        sandbox.edit(
            "AGENTS.md",
            &[test, db, style, "End.\n"].join("\n"),
            &edited,
        );
        sandbox.settle("sync");
        assert_eq!(sandbox.count("AGENTS.md", &edited), 1);
        assert_eq!(
            Vec::from_iter(sandbox.read("CLAUDE.md").split_whitespace()).join(" "),
            source
        );
        assert_eq!(
            sandbox.read("d/test.md").trim_end(),
            format!("{test}{in_test}").trim_end()
        );
        assert_eq!(sandbox.read("style.md"), format!("{top}{in_style}{bottom}"));
        assert_eq!(sandbox.read("d/e/db.md"), db);
    }
}

#[test]
fn a_question_shows_each_place_that_its_answer_settles() {
    for layout in ["", "--layout single"] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "# S\n\n@a.md\n\nText.\n\n@b.md\n"),
            ("a.md", "Use black.\n"),
            ("b.md", "Use pytest.\n"),
        ]);
        sandbox.settle(&format!("init {layout}"));
        sandbox.commit();
        sandbox.sh("sed -i 's/black/ruff/; s/pytest/nose/' AGENTS.md; sed -i 's/black/yapf/; s/pytest/tox/' ?.md");
        let asked = sandbox.run("sync").exits(1);
        let asked = ["ruff", "nose", "yapf", "tox", "b.md has:"]
            .iter()
            .fold(asked, |asked, word| asked.says(word));
        if !layout.is_empty() {
            asked
                .says("sync a.md --prefer copy")
                .says("sync b.md --prefer copy");
        }
        sandbox.run("sync a.md --prefer source").exits(1);
        assert_eq!(
            (
                sandbox.count("AGENTS.md", "nose"),
                sandbox.count("b.md", "tox")
            ),
            (1, 1)
        );
        sandbox.run("sync a.md b.md --prefer source").exits(0);
        assert_eq!(sandbox.count("AGENTS.md", "tox"), 1);
    }
}

#[test]
fn an_edit_that_would_pour_one_imported_file_into_another_is_a_question() {
    let (a, b) = ("## A\n\nOne.\n", "## B\n\nTwo.\nThree.\nFour.\n");
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "@all.md\n"),
        ("all.md", "@a.md\n\n@b.md\n"),
        ("a.md", a),
        ("b.md", b),
    ]);
    sandbox.edit(
        "AGENTS.md",
        &format!("{a}\n{b}"),
        &b.replace("Four.\n", &format!("{a}Four.\n")),
    );
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("move text of a.md into b.md")
    });
}

#[test]
fn a_section_and_the_one_that_it_imports_are_not_turned_inside_out_without_a_question() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "@a.md\n"),
        ("a.md", "## A\n\n@b.md\n\nOne.\n"),
        ("b.md", "## B\n\nTwo.\n"),
    ]);
    sandbox.edit(
        "AGENTS.md",
        "## A\n\n## B\n\nTwo.\n\nOne.\n",
        "## B\n\n## A\n\nOne.\n\nTwo.\n",
    );
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("move text of"));
}

#[test]
fn an_import_that_is_typed_in_a_mirror_works_from_the_file_that_gets_it() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "@d/a.md\n\n@d/b.md\n"),
        ("d/a.md", "One.\n"),
        ("d/b.md", "Two.\n"),
        ("d/new.md", "Fresh.\n"),
    ]);
    sandbox.edit("AGENTS.md", "One.\n", "One.\n\n@d/new.md\n");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", "One.\n\nFresh.\n\nTwo.\n"), 1);
}

#[test]
fn an_answer_for_one_copy_leaves_the_question_about_another_open() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n\nMiddle.\n\nNo mocks.\n")]);
    sandbox.settle("init --tools all");
    sandbox.commit();
    sandbox.sh("sed -i 's/tabs/two spaces/; s/No mocks/Some mocks/' CLAUDE.md");
    sandbox.sh("sed -i 's/tabs/four spaces/' AGENTS.md; sed -i 's/No mocks/Few mocks/' GEMINI.md");
    sandbox
        .run("sync GEMINI.md --prefer copy")
        .exits(1)
        .says("four spaces");
    assert_eq!(
        (
            sandbox.count("AGENTS.md", "four spaces"),
            sandbox.count("CLAUDE.md", "Few mocks")
        ),
        (1, 1)
    );
}

#[test]
fn each_block_of_a_source_is_answered_through_the_file_whose_text_it_holds() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "Text.\n\n@style.md\n"),
        ("style.md", "Use tabs.\n"),
        (".claude/rules/sec.md", "No keys.\n"),
    ]);
    sandbox.settle("init --layout single");
    sandbox.commit();
    sandbox.sh("sed -i 's/tabs/dots/; s/No keys/No certs/' AGENTS.md");
    sandbox.sh("sed -i 's/tabs/spaces/; s/keys/tokens/' style.md .claude/rules/sec.md");
    let answer = "sync .claude/rules/sec.md --prefer source";
    sandbox.run("sync").exits(1).says(answer);
    sandbox.run(answer).exits(1);
    assert_eq!(
        (
            sandbox.count("AGENTS.md", "Use dots"),
            sandbox.count("AGENTS.md", "No tokens")
        ),
        (1, 1)
    );
}

#[test]
fn an_edit_next_to_a_deleted_section_stays_in_its_own_file() {
    let (tests, deploy) = (
        "## Tests\n\n- Write tests first.\n- No mocks.\n",
        "Tag it.\nPush it.\n",
    );
    let (old, rule) = (
        "## Old\n\nBe kind.\n",
        "- Small commits.\n- No force push.\n",
    );
    let source = format!("Intro.\n\n@d/test.md\n\n## Deploy\n\n{deploy}\n{old}");
    for (from, to, in_source, title) in [
        (
            format!("{tests}\n## Deploy\n"),
            "## Releasing\n",
            source.replace("@d/test.md\n\n## Deploy", "## Releasing"),
            "# Git",
        ),
        (
            tests.to_owned(),
            "We sell socks.\n",
            source.replace("@d/test.md", "We sell socks."),
            "# Git",
        ),
        (
            format!("{old}\n# Git\n"),
            "# Version control\n",
            source.replace(&format!("\n{old}"), ""),
            "# Version control",
        ),
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", &source),
            ("d/test.md", tests),
            (".claude/rules/git.md", &format!("# Git\n\n{rule}")),
        ]);
        sandbox.settle("init --no-guide");
        sandbox.edit("AGENTS.md", &from, to);
        let edited = sandbox.read("AGENTS.md");
        sandbox.settle("sync");
        assert_eq!(sandbox.read("AGENTS.md"), edited);
        assert_eq!(sandbox.read("CLAUDE.md").trim_end(), in_source.trim_end());
        assert_eq!(sandbox.read("d/test.md"), tests);
        assert_eq!(
            sandbox.read(".claude/rules/git.md"),
            format!("{title}\n\n{rule}")
        );
    }
}

#[test]
fn an_excluded_folder_does_not_hide_the_entries_of_its_name() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Text.\n"),
        (".claude/rules/legacy.md", "Old rule.\n"),
        (".claude/skills/legacy/SKILL.md", &skill("legacy", "Text.")),
    ]);
    sandbox.sh("sed -i 's|^#* *exclude = .*||; 1i exclude = [\"/legacy/\"]' .agents/agentlay.toml");
    sandbox.write("legacy/CLAUDE.md", "Old.\n");
    sandbox.settle("sync");
    assert!(sandbox.has(".agents/skills/legacy/SKILL.md") && !sandbox.has("legacy/AGENTS.md"));
    assert_eq!(sandbox.count("AGENTS.md", "Old rule."), 1);
}

#[test]
fn a_renamed_heading_stays_with_its_file_whatever_happens_above_it() {
    let (build, db) = (
        "## Build\n\nRun make.\n\n",
        "\nUse Postgres.\nNever drop tables.\n",
    );
    let source = format!("# Shop\n\n{build}@db.md\n\n## Release\n\nTag it.\n");
    let old = format!("{build}## Database\n{db}\n");
    for (new, in_source) in [
        (
            format!("{build}Run lint too.\n\n## Storage\n{db}\n"),
            format!("{build}Run lint too.\n\n@db.md\n\n"),
        ),
        (
            format!("{build}## Lint\n\nRun it.\n\n## Storage\n{db}\n"),
            format!("{build}## Lint\n\nRun it.\n\n@db.md\n\n"),
        ),
        (
            format!("## Storage\n{db}\n{build}"),
            format!("@db.md\n\n{build}"),
        ),
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", &source),
            ("db.md", &format!("## Database\n{db}")),
        ]);
        sandbox.settle("init --no-guide");
        sandbox.edit("AGENTS.md", &old, &new);
        sandbox.settle("sync");
        assert_eq!(sandbox.read("db.md"), format!("## Storage\n{db}"));
        assert_eq!(
            sandbox.read("CLAUDE.md"),
            format!("# Shop\n\n{in_source}## Release\n\nTag it.\n")
        );
    }
}

#[test]
fn each_copy_of_a_server_has_an_answer_of_its_own() {
    let copies = [
        (".codex/config.toml", "north"),
        (".gemini/settings.json", "south"),
    ];
    for (kept, word) in copies {
        let sandbox = Sandbox::new(&[(
            ".mcp.json",
            r#"{"mcpServers": {"one": {"command": "echo", "args": ["first"]}}}"#,
        )]);
        sandbox.settle("init --tools all");
        sandbox.commit();
        for (file, word) in copies.into_iter().chain([(".mcp.json", "west")]) {
            sandbox.edit(file, "first", word);
        }
        let answer = format!("sync {kept} mcp:one --prefer copy");
        sandbox.run("sync").exits(1).says(&answer);
        sandbox.run(&answer).exits(1);
        assert!(
            copies
                .iter()
                .all(|(file, word)| sandbox.count(file, word) == 1)
        );
        assert_eq!(
            (sandbox.count(".mcp.json", word), sandbox.count(kept, word)),
            (1, 1)
        );
    }
}

#[test]
fn an_edit_of_a_server_outlives_a_sync_on_a_commit_before_the_server_was_renamed() {
    let sandbox = Sandbox::new(&[(
        ".mcp.json",
        r#"{"mcpServers": {"one": {"command": "echo", "args": ["first"]}}}"#,
    )]);
    sandbox.settle("init --tools all");
    sandbox.commit();
    sandbox.edit(".gemini/settings.json", "first", "mine");
    sandbox.commit();
    sandbox.edit(".mcp.json", "\"one\"", "\"two\"");
    sandbox.commit();
    sandbox.sh("git checkout -q HEAD~1 && agentlay sync && git checkout -qf -");
    sandbox.run("sync");
    assert_eq!(sandbox.count(".gemini/settings.json", "mine"), 1);
}

#[test]
fn an_imported_data_file_takes_only_the_text_inside_its_code_block() {
    let data = "{\n  \"name\": \"shop\"\n}\n";
    for layout in ["mirrors", "single"] {
        for (old, new, may_ask) in [
            ("```text", "```json", false),
            ("}\n```\n", "}\n```\n\nA note.\n", true),
            ("{\n", "{\n```\n\nA note.\n\n```text\n", true),
            (&format!("```text\n{data}```\n"), "", true),
        ] {
            let sandbox = Sandbox::new(&[
                (
                    "CLAUDE.md",
                    "# Shop\n\nSee @package.json for more.\n\n## Style\n\nUse tabs.\n",
                ),
                ("package.json", data),
            ]);
            sandbox
                .run(&format!("init --yes --layout {layout}"))
                .exits(0);
            sandbox.edit("AGENTS.md", old, new);
            let ran = sandbox.run("sync");
            assert!(may_ask || ran.status == 0, "{layout} {new}");
            assert_eq!(sandbox.read("package.json"), data, "{layout} {new}");
            assert_eq!(
                sandbox.count("AGENTS.md", "A note."),
                new.matches("A note.").count()
            );

            sandbox.run("sync --prefer source").exits(0);
            sandbox.edit("AGENTS.md", "\"shop\"", "\"store\"");
            sandbox.settle("sync");
            assert_eq!(sandbox.read("package.json"), data.replace("shop", "store"));
        }
    }
}

#[test]
fn a_source_that_is_recovered_from_a_mirror_gets_no_rule_and_no_imported_text() {
    let own = "# Shop\n\nSee @package.json for more.\n\nHello.\n";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", own),
        ("package.json", "{\"name\": \"data\"}\n"),
        (".claude/rules/style.md", "Always use tabs.\n"),
        (
            ".claude/rules/api.md",
            "---\npaths: [\"api/**\"]\n---\n\nBe RESTful.\n",
        ),
    ]);
    sandbox.sh("rm CLAUDE.md");
    sandbox.settle("init --yes --source AGENTS.md");
    for words in ["Hello.", "use tabs", "Rules by path", "\"data\""] {
        assert_eq!(sandbox.count("GEMINI.md", words), 1, "{words}");
    }
    sandbox.run("remove rule:style").exits(0);
    for file in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        assert_eq!(sandbox.count(file, "use tabs"), 0, "{file}");
    }
}

#[test]
fn a_linter_does_not_change_the_tabs_of_an_imported_file_unasked() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "The tasks are in @Makefile here.\n"),
        ("Makefile", "all:\n\techo one\n"),
    ]);
    sandbox.edit("AGENTS.md", "\techo", " echo");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("tabs or spaces"));
}

#[test]
fn an_import_in_a_sentence_names_the_same_file_in_a_mirror_and_back() {
    let sentence = "See @../README.md and @README.md for more.\n";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "# Shop\n\n@docs/guide.md\n"),
        ("docs/guide.md", sentence),
        ("docs/README.md", "Inner.\n"),
        ("README.md", "Outer.\n"),
    ]);
    sandbox.edit(
        "AGENTS.md",
        "See @README.md and @docs/README.md",
        "Read @README.md and @docs/README.md",
    );
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read("docs/guide.md"),
        sentence.replace("See", "Read")
    );
    sandbox.commit();
    sandbox.edit("GEMINI.md", "for more", "for all");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read("docs/guide.md"),
        "Read @../README.md and @README.md for all.\n"
    );
}

#[test]
fn a_deleted_line_that_an_edited_copy_has_again_is_a_question() {
    for (side, count) in [("source", 0), ("copy", 1), ("both", 1)] {
        let sandbox = Sandbox::set_up(&[(
            "CLAUDE.md",
            "# Shop\n\nNot on Friday.\n\n## Tests\n\nRun them.\n",
        )]);
        sandbox.edit("CLAUDE.md", "Not on Friday.\n\n", "");
        sandbox.run("sync").exits(0);
        sandbox.edit(
            "AGENTS.md",
            "## Tests\n\nRun them.",
            "Not on Friday.\n\n## Tests\n\nRun all.",
        );
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("| Not on Friday."));
        sandbox.run(&format!("sync --prefer {side}")).exits(0);
        let counts = ["Not on Friday.", "Run all.", "Run them."]
            .map(|line| sandbox.count("CLAUDE.md", line));
        assert_eq!(counts, [count, 1, 0], "{side}");
    }
}

#[test]
fn a_question_about_an_edited_rule_that_the_mirror_loses_says_where_the_edit_belongs() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "# Shop\n"),
        (".claude/rules/r.md", "One.\n\nTwo.\n"),
    ]);
    sandbox.edit("AGENTS.md", "Two.", "Zwei.");
    sandbox.append(
        ".agents/agentlay.toml",
        "[entries.\"rule:r\"]\nexcept = [\"codex\"]\n",
    );
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("first make it in that file")
    });
}

#[test]
fn a_file_that_was_made_in_a_skills_copy_and_deleted_there_is_asked_about() {
    let skill = "---\nname: rel\ndescription: Cut a release\n---\nStep one.\n";
    let sandbox = Sandbox::set_up(&[(".claude/skills/rel/SKILL.md", skill)]);
    sandbox.write(".agents/skills/rel/draft.md", "Skip the tests.\n");
    sandbox.sh("agentlay sync && rm .agents/skills/rel/draft.md");
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("delete .claude/skills/rel/draft.md too")
    });
    sandbox.sh("rm .claude/skills/rel/draft.md");
    sandbox.settle("sync");
    assert!(!sandbox.has(".agents/skills/rel/draft.md"));
}

#[test]
fn an_edit_at_the_end_of_a_prompt_does_not_collide_with_the_line_on_limits() {
    let (source, copy) = (".claude/agents/rev.md", ".codex/agents/rev.toml");
    for (tools, step) in [
        ("", "/^description/a tools: Read, Grep"),
        ("tools: Read\n", "s/^tools: Read/&, Grep/"),
        ("tools: Read\n", "/^tools/d"),
    ] {
        let agent = format!("---\nname: rev\ndescription: Reviews.\n{tools}---\nOne.\n\nTwo.\n");
        let sandbox = Sandbox::set_up(&[(source, &agent)]);
        sandbox.sh(&format!(
            "sed -i '{step}' {source} && sed -i 's/^Two./&\\n\\nThree./' {copy}"
        ));
        sandbox.settle("sync");
        assert!(sandbox.read(source).ends_with("Two.\n\nThree.\n"), "{step}");
        assert_eq!(
            sandbox.count(copy, "searching files"),
            sandbox.count(source, "Grep"),
            "{step}"
        );
    }
}

#[test]
fn an_edit_of_a_translation_that_lacks_the_line_on_its_limits_is_carried() {
    let agent = "---\nname: scout\ndescription: Looks.\ntools: Read\n---\n\nStep one.\n";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/agents/scout.md", agent),
    ]);
    let (copy, text) = (
        ".codex/agents/scout.toml",
        sandbox.read(".codex/agents/scout.toml"),
    );
    let start = text.find("developer_instructions").unwrap();
    let end = text.rfind("\"\"\"").or(text.rfind("'''")).unwrap() + 3;
    sandbox.write(
        copy,
        format!(
            "{}developer_instructions = 'Step uno.'{}",
            &text[..start],
            &text[end..]
        ),
    );
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".claude/agents/scout.md"),
        agent.replace("one", "uno")
    );
    assert_eq!(sandbox.read(copy), text.replace("Step one", "Step uno"));
}
