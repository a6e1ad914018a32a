//! Adopting existing repositories with their various layouts, and files in the forms in which editors save them.

use crate::sandbox::{Sandbox, assert_same, utf16};

const TEXT: &str = "# Shop\n\nRun the tests.\n\n## Style\n\nUse tabs.\n";

/// Sets up the four main profiles on a layout, examines the result, and then uninstalls.
#[track_caller]
fn round_trip(files: &[(&str, &str)], inspect: impl FnOnce(&Sandbox)) {
    let sandbox = Sandbox::new(files);
    let before = sandbox.snapshot();
    sandbox.settle("init --tools all");
    inspect(&sandbox);
    sandbox.run("uninstall").exits(0);
    assert_same(&before, &sandbox.snapshot());
}

#[track_caller]
fn assert_once_in_each(sandbox: &Sandbox, words: &str) {
    assert_eq!(
        ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].map(|file| sandbox.count(file, words)),
        [1, 1, 1],
        "{words}"
    );
}

#[test]
fn any_one_file_is_the_source() {
    for name in ["CLAUDE.md", "AGENTS.md", "GEMINI.md"] {
        round_trip(&[(name, TEXT)], |sandbox| {
            assert_eq!(sandbox.before_guide(name), TEXT);
            assert_once_in_each(sandbox, "Use tabs.");
            assert_once_in_each(sandbox, "agentlay:begin guide");
        });
    }
}

#[test]
fn an_empty_folder_and_empty_files_come_back() {
    round_trip(&[], |sandbox| {
        assert_eq!(sandbox.json("status")["source"], "CLAUDE.md")
    });
    round_trip(&[("AGENTS.md", ""), ("CLAUDE.md", "\n")], |sandbox| {
        assert_once_in_each(sandbox, "# Project instructions")
    });
    round_trip(&[("AGENTS.md", ""), ("CLAUDE.md", TEXT)], |sandbox| {
        assert_once_in_each(sandbox, "Use tabs.")
    });
}

#[test]
fn links_stay_links_and_one_file_is_written_once() {
    for (real, link) in [("AGENTS.md", "CLAUDE.md"), ("CLAUDE.md", "AGENTS.md")] {
        round_trip(&[(real, TEXT), (link, &format!("-> {real}"))], |sandbox| {
            assert!(sandbox.path(link).is_symlink());
            assert_eq!(sandbox.count(real, "mirror"), 0);
            assert_once_in_each(sandbox, "Use tabs.");
        });
    }
    round_trip(
        &[
            ("docs/ai.md", TEXT),
            ("AGENTS.md", "-> docs/ai.md"),
            ("CLAUDE.md", "-> docs/ai.md"),
        ],
        |s| assert_once_in_each(s, "Use tabs."),
    );
}

#[test]
fn a_link_checked_out_as_text_is_left_alone() {
    round_trip(
        &[("AGENTS.md", TEXT), ("CLAUDE.md", "AGENTS.md")],
        |sandbox| {
            assert_eq!(sandbox.read("CLAUDE.md"), "AGENTS.md");
            assert_eq!(sandbox.findings("check"), ["link-as-text CLAUDE.md:1"]);
        },
    );
}

#[test]
fn an_import_stub_needs_no_mirror_but_a_prose_pointer_does() {
    round_trip(
        &[
            ("AGENTS.md", TEXT),
            ("CLAUDE.md", "@AGENTS.md\n\nBe brief.\n"),
        ],
        |sandbox| {
            assert_eq!(sandbox.read("CLAUDE.md"), "@AGENTS.md\n\nBe brief.\n");
            assert_eq!(
                sandbox.findings("check"),
                ["text-outside-source CLAUDE.md:1"]
            );
        },
    );
    round_trip(
        &[("AGENTS.md", TEXT), ("CLAUDE.md", "See AGENTS.md.\n")],
        |sandbox| {
            assert_eq!(sandbox.count("CLAUDE.md", "from=\"AGENTS.md\""), 1);
            assert_once_in_each(sandbox, "Use tabs.");
        },
    );
    round_trip(
        &[("CLAUDE.md", TEXT), ("AGENTS.md", "@CLAUDE.md\n")],
        |sandbox| assert_once_in_each(sandbox, "Use tabs."),
    );
}

#[test]
fn quoted_markers_and_imports_are_text() {
    let text = "Write `<!-- agentlay:end mirror -->` or <!-- agentlay:end mirror --> there.\n\n\
                ```\n<!-- agentlay:begin mirror from=\"X\" -->\n@AGENTS.md\n```\n\nSee .claude/rules.\n";
    round_trip(
        &[("CLAUDE.md", text), ("AGENTS.md", "Mine.\n")],
        |sandbox| {
            assert!(sandbox.read("AGENTS.md").starts_with("Mine.\n"));
            assert_eq!(sandbox.count("AGENTS.md", text), 1);
        },
    );
}

#[test]
fn shared_sections_are_adopted_and_differing_ones_stay() {
    round_trip(
        &[
            ("CLAUDE.md", TEXT),
            ("AGENTS.md", &TEXT.replace("tabs", "spaces")),
            ("GEMINI.md", TEXT),
        ],
        |sandbox| {
            assert_once_in_each(sandbox, "Run the tests.");
            assert_eq!(
                (
                    sandbox.count("AGENTS.md", "Use spaces."),
                    sandbox.count("AGENTS.md", " adopted -->")
                ),
                (1, 1)
            );
            assert!(sandbox.findings("check")[0].starts_with("sections-disagree AGENTS.md"));
        },
    );
}

#[test]
fn another_tools_block_is_neither_doubled_nor_copied_with_its_markers() {
    for (open, close) in [
        ("<!-- gen:start -->", "<!-- gen:end -->"),
        ("<acme-tool-guidelines>", "</acme-tool-guidelines>"),
    ] {
        let block = format!("{open}\n\n## Generated\n\nBy a tool.\n\n{close}\n");
        round_trip(
            &[
                ("CLAUDE.md", &format!("{TEXT}\n{block}")),
                ("AGENTS.md", &block),
            ],
            |sandbox| {
                assert_once_in_each(sandbox, "By a tool.");
                assert_eq!(
                    (
                        sandbox.count("AGENTS.md", open),
                        sandbox.count("GEMINI.md", open)
                    ),
                    (1, 0)
                );
            },
        );
    }
}

#[test]
fn mirrors_inline_imports_and_drop_what_is_not_shared() {
    let source = "---\ntitle: x\n---\n\n<!-- note -->\n\nAsk @alice about @acme/forge.\n\n@docs/a.md\n\n\
                  <!-- agentlay:begin unshared -->\n\nClaude only.\n\n<!-- agentlay:end unshared -->\n";
    round_trip(
        &[
            ("CLAUDE.md", source),
            ("docs/a.md", "From a.\n\n@b.md\n"),
            ("docs/b.md", "From b.\n\n@a.md\n"),
        ],
        |sandbox| {
            assert_eq!(
                sandbox.count(
                    "AGENTS.md",
                    "`.\n\nAsk @alice about @acme/forge.\n\nFrom a.\n\nFrom b.\n\n<!-- agentlay:end"
                ),
                1
            );
            assert_eq!(
                sandbox.count("GEMINI.md", "Ask \\@alice about \\@acme/forge."),
                1
            );
        },
    );
}

#[test]
fn an_escape_keeps_a_table_aligned() {
    let table = "| Who    | Part |\n| ------ | ---: |\n| @alice |  api |\n| bob    |  web |\n";
    let escaped =
        "| Who     | Part |\n| ------- | ---: |\n| \\@alice |  api |\n| bob     |  web |\n";
    round_trip(&[("CLAUDE.md", table)], |sandbox| {
        assert_eq!(sandbox.count("GEMINI.md", escaped), 1)
    });
}

#[test]
fn an_unclosed_fence_hides_no_block() {
    round_trip(
        &[
            ("CLAUDE.md", "Intro.\n\n```sh\nmake\n"),
            ("AGENTS.md", "Mine.\n\n~~~\nopen\n"),
        ],
        |sandbox| {
            assert_once_in_each(sandbox, "Intro.");
            assert!(
                sandbox
                    .findings("check")
                    .iter()
                    .any(|finding| finding.starts_with("fence-unclosed CLAUDE.md"))
            );
        },
    );
}

#[test]
fn nested_folders_are_found_except_ignored_excluded_foreign_and_data_ones() {
    let skipped = [
        "ignored",
        "excluded",
        "nested-repo",
        ".hidden",
        "tests/fixtures/a",
        "templates",
        "skills/x",
        "node_modules/x",
    ];
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", TEXT),
        (".gitignore", "/ignored\n"),
        (
            ".agents/agentlay.toml",
            "exclude = [\"excluded/\", \"!assets\"]\n",
        ),
    ]);
    let found = ["a/b", "mit Leerzeichen/größe", "assets"];
    skipped
        .iter()
        .chain(&found)
        .for_each(|folder| sandbox.write(&format!("{folder}/CLAUDE.md"), "Nested.\n"));
    sandbox.write("nested-repo/.git", "gitdir: elsewhere\n");
    sandbox.write("own/.claude/CLAUDE.md", "Nested.\n");
    sandbox.settle("init");
    assert_eq!(
        skipped.map(|folder| sandbox.has(&format!("{folder}/AGENTS.md"))),
        [false; 8]
    );
    found
        .iter()
        .chain(&["own"])
        .for_each(|folder| assert_eq!(sandbox.count(&format!("{folder}/AGENTS.md"), "Nested."), 1));
    sandbox.sh("cd a/b && agentlay check");
}

#[test]
fn each_file_keeps_its_own_endings_mark_and_mode() {
    for text in [
        "a\r\n\r\nb\r\n",
        "a\r\n\nb\n\r\nc\r\n",
        "\u{feff}a\n",
        "a\n\nb",
        "a\r\rb\r",
        "a\n\n\n",
    ] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", TEXT), ("AGENTS.md", text)]);
        sandbox.sh("chmod 640 AGENTS.md");
        let before = sandbox.snapshot();
        sandbox.settle("init");
        assert!(sandbox.read("AGENTS.md").starts_with(text), "{text:?}");
        assert_eq!(sandbox.mode("AGENTS.md"), 0o640);
        assert!(
            text != "a\r\n\r\nb\r\n"
                || sandbox.count("AGENTS.md", "\n") == sandbox.count("AGENTS.md", "\r\n")
        );
        sandbox.run("uninstall").exits(0);
        assert_same(&before, &sandbox.snapshot());
    }
}

#[test]
fn utf16_is_read_reported_and_converted() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("CLAUDE.md", utf16("Größe matters.\r\n"));
    sandbox.settle("init");
    assert_eq!(sandbox.count("AGENTS.md", "Größe matters."), 1);
    assert_eq!(
        sandbox.findings("check"),
        ["encoding-unreadable CLAUDE.md:1"]
    );
    sandbox
        .run("repair --dry-run")
        .says("-\u{feff}Größe matters.\r\n+Größe matters.");
    sandbox.settle("repair");
    assert_eq!(sandbox.read("CLAUDE.md"), "Größe matters.\r\n");
}

#[test]
fn utf16_without_a_byte_order_mark_is_refused_with_the_way_out() {
    // The first is valid UTF-8 as it stands, and the second is not.
    for text in ["Use tabs.\n", "Größe matters.\n"] {
        let sandbox = Sandbox::new(&[]);
        sandbox.write("CLAUDE.md", &utf16(text)[2..]);
        sandbox
            .run("init")
            .says("UTF-16 without a byte order mark")
            .says("save the file as UTF-8");
    }
}

#[test]
fn a_lower_case_name_is_used_and_gets_no_twin() {
    round_trip(
        &[("claude.md", TEXT), ("docs/agents.md", "A page.\n")],
        |sandbox| {
            assert!(!sandbox.has("CLAUDE.md") && !sandbox.has("docs/CLAUDE.md"));
            assert_eq!(sandbox.count("AGENTS.md", "Use tabs."), 1);
            assert_eq!(sandbox.findings("check"), ["name-case claude.md:1"]);
        },
    );
}

#[test]
fn autocrlf_checkouts_and_worktrees_pass() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", TEXT),
        (".claude/commands/go.md", "Go.\n"),
        (".mcp.json", r#"{"mcpServers":{"a":{"command":"a"}}}"#),
    ]);
    let clone = sandbox.cloned("-c core.autocrlf=true");
    assert!(clone.read("AGENTS.md").contains('\r'));
    clone.settle("sync").says("Nothing to do");
    clone.run("uninstall").exits(0);
    assert!(!clone.has(".agents"));
    sandbox.sh("git worktree add -q ../tree && cd ../tree && echo More. >> CLAUDE.md && agentlay sync && grep -q More. GEMINI.md");
}

#[test]
fn bad_markers_are_refused_with_their_line() {
    let begin = "<!-- agentlay:begin mirror from=\"CLAUDE.md\" -->\n";
    let end = "<!-- agentlay:end mirror -->\n";
    for (text, line) in [
        (format!("a\n{begin}b\n"), 2),
        (format!("a\n\n{end}"), 3),
        (format!("{begin}{begin}{end}"), 2),
        (format!("{begin}{end}{begin}{end}"), 3),
    ] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", TEXT), ("AGENTS.md", &text)]);
        sandbox.untouched(|| {
            sandbox
                .run("init")
                .exits(1)
                .says(&format!("marker-invalid] AGENTS.md:{line}"))
        });
    }
}

#[test]
fn adoption_looks_past_a_title_and_keeps_a_subsection_under_its_heading() {
    round_trip(
        &[
            ("CLAUDE.md", TEXT),
            (
                "AGENTS.md",
                &format!("{}\n### Mine\n\nOwn.\n", TEXT.replace("Shop", "Agents")),
            ),
        ],
        |sandbox| {
            ["Run the tests.", "Use tabs."]
                .into_iter()
                .for_each(|words| assert_once_in_each(sandbox, words));
            assert!(
                sandbox
                    .read("AGENTS.md")
                    .starts_with("# Agents\n\n<!-- agentlay:begin mirror")
            );
            assert!(
                sandbox
                    .before_guide("AGENTS.md")
                    .ends_with("-->\n\n## Style\n\n### Mine\n\nOwn.\n")
            );
        },
    );
}

#[test]
fn a_shared_section_is_adopted_although_an_import_follows_it() {
    let text = "# Shop\n\n## Style\n\nTabs.\n";
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", text),
        ("GEMINI.md", &format!("{text}\n@more.md\n")),
        ("more.md", "## More\n"),
    ]);
    assert!(
        !sandbox
            .settle("init --tools gemini")
            .stdout
            .contains("sections-disagree")
    );
    assert_eq!(
        (
            sandbox.count("GEMINI.md", "Tabs."),
            sandbox.count("GEMINI.md", "@more.md")
        ),
        (1, 1)
    );
}

#[test]
fn the_single_layout_keeps_references_to_moved_files_and_names_text_that_no_host_gets() {
    let unshared = "<!-- agentlay:begin unshared -->\nMine.\n<!-- agentlay:end unshared -->\n";
    let sandbox = Sandbox::new(&[
        (
            "CLAUDE.md",
            "# Shop\n\n@api/CLAUDE.md\n\n@git.md\n\nSee the [notes](api/CLAUDE.md).\n",
        ),
        ("api/CLAUDE.md", "# API\n\nNever break a route.\n"),
        ("git.md", &format!("Rebase.\n\n{unshared}")),
    ]);
    let refused = sandbox.run("init --yes --layout single").exits(1);
    assert!(!sandbox.has("AGENTS.md"));
    refused.says("no host would get this `unshared` block");
    sandbox.edit("git.md", unshared, "");
    sandbox.settle("init --yes --layout single");
    sandbox.append("git.md", unshared);
    sandbox
        .run("check")
        .says("no host gets this `unshared` block");
    assert_eq!(sandbox.count("AGENTS.md", "Never break a route."), 1);
    assert_eq!(sandbox.count("AGENTS.md", "[notes](api/AGENTS.md)"), 1);
}
