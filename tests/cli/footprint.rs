//! The single layout, `--minimal`, the guide's limits, and text added to a file that agentlay made.

use crate::sandbox::{Sandbox, assert_same};
use serde_json::json;

const SOURCE: &str = "# Shop\n\nRoot line.\n\n@docs/style.md\n\nSee @notes.md and @tools.json for more.\n\nLast line.\n";
const FILES: [(&str, &str); 7] = [
    ("CLAUDE.md", SOURCE),
    ("docs/style.md", "Style line.\n\n@deep.md\n"),
    ("docs/deep.md", "Deep line.\n"),
    ("notes.md", "Notes line, and @docs/deep.md again.\n"),
    ("tools.json", "{\"json\": \"line\"}\n"),
    ("api/CLAUDE.md", "Nested line.\n"),
    ("api/main.rs", ""),
];

fn single() -> Sandbox {
    let sandbox = Sandbox::new(&FILES);
    sandbox.settle("init --tools all --layout single");
    sandbox.commit();
    sandbox
}

/// How often each main host gets `words` when it starts in `folder`.
fn copies(sandbox: &Sandbox, folder: &str, words: &str) -> Vec<usize> {
    let in_host = |host: &str| {
        let files = sandbox.json(&format!("explain {host} {folder}"))["files"].clone();
        files
            .as_array()
            .unwrap()
            .iter()
            .map(|file| sandbox.count(file["path"].as_str().unwrap(), words))
            .sum()
    };
    ["claude", "codex", "gemini", "opencode", "copilot"]
        .map(in_host)
        .into()
}

#[test]
fn each_host_gets_each_line_once_however_the_layout_was_reached() {
    let switched = Sandbox::set_up(&FILES);
    switched.run("explain").says("--layout single");
    switched.settle("init --layout single");
    for sandbox in [single(), switched] {
        assert!(!sandbox.has("CLAUDE.md") && !sandbox.has("api/CLAUDE.md"));
        for words in [
            "Root line",
            "Style line",
            "Deep line",
            "Notes line",
            "\"json\"",
            "Nested line",
            "begin guide",
        ] {
            assert_eq!(copies(&sandbox, "api", words), [1; 5], "{words}");
        }
        assert_eq!(sandbox.findings("check"), [""; 0]);
    }
}

#[test]
fn an_import_block_is_edited_from_either_side_also_in_a_clone() {
    let sandbox = single().cloned("--depth 1");
    sandbox.edit("AGENTS.md", "Deep line.", "Deeper line.");
    sandbox.edit("AGENTS.md", "Notes line,", "Notes,");
    sandbox.edit("docs/style.md", "Style line.", "New style.");
    sandbox.run("check").exits(1);
    sandbox.settle("sync");
    assert_eq!(sandbox.read("docs/deep.md"), "Deeper line.\n");
    assert_eq!(
        sandbox.read("notes.md"),
        "Notes, and @docs/deep.md again.\n"
    );
    assert_eq!(sandbox.count("AGENTS.md", "New style."), 1);
    sandbox.sh("rm notes.md");
    sandbox.settle("sync").says("import-broken");
    assert_eq!(sandbox.count("AGENTS.md", "Notes,"), 1);
}

#[test]
fn leaving_the_single_layout_loses_nothing() {
    let sandbox = single();
    let before = sandbox.snapshot();
    sandbox.settle("init --layout mirrors");
    for file in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        assert_eq!(
            ["Root line", "Deep line"].map(|words| sandbox.count(file, words)),
            [1, 1],
            "{file}"
        );
    }
    sandbox.run("undo").exits(0);
    assert_same(&before, &sandbox.snapshot());
    sandbox.settle("init --source CLAUDE.md");
    assert_eq!(sandbox.before_guide("CLAUDE.md"), SOURCE);
    sandbox.settle("init --layout single");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.read("AGENTS.md"), SOURCE);
}

#[test]
fn an_edit_that_waits_in_a_mirror_survives_the_switch() {
    let sandbox = Sandbox::set_up(&FILES);
    sandbox.edit("GEMINI.md", "Root line.", "Edited line.");
    sandbox.settle("init --layout single");
    assert_eq!(copies(&sandbox, ".", "Edited line."), [1; 5]);
}

#[test]
fn the_layout_can_be_switched_in_the_config_of_a_clone() {
    let sandbox = single().cloned("");
    for (old, new, count) in [("single", "mirrors", 1), ("mirrors", "single", 0)] {
        sandbox.edit(
            ".agents/agentlay.toml",
            &format!("layout = \"{old}"),
            &format!("layout = \"{new}"),
        );
        sandbox.settle("sync");
        assert_eq!(sandbox.count("GEMINI.md", "Root line"), count);
        sandbox.commit();
        sandbox.sh("rm -r $XDG_STATE_HOME");
    }
}

#[test]
fn text_for_claude_alone_stays_in_its_file_and_the_doubling_is_named() {
    let source = "Shared.\n\n<!-- agentlay:begin unshared -->\nOnly Claude.\n<!-- agentlay:end unshared -->\n";
    let sandbox = Sandbox::new(&[("CLAUDE.md", source), ("api/CLAUDE.md", "Nested.\n")]);
    sandbox
        .settle("init --tools all --layout single")
        .says("text-doubled");
    assert_eq!(copies(&sandbox, ".", "Only Claude.")[..4], [1, 0, 0, 0]);
    assert_eq!(copies(&sandbox, ".", "Shared."), [1, 1, 1, 1, 2]);
    assert_eq!(sandbox.count("api/CLAUDE.md", "@./AGENTS.md"), 1);
}

#[test]
fn check_says_what_turns_the_fallback_off() {
    for hider in ["CLAUDE.local.md", "api/CLAUDE.local.md", "../CLAUDE.md"] {
        let sandbox = single();
        sandbox.write("~/.claude/CLAUDE.md", "Personal.\n");
        sandbox.run("check --deny-warnings").exits(0);
        sandbox.write(hider, "Mine.\n");
        sandbox
            .run("check")
            .exits(0)
            .says("file-hidden")
            .says("turns that off");
        sandbox
            .run("check --deny-warnings")
            .exits(1)
            .says("because of --deny-warnings");
        sandbox.run("check --require-work").exits(0);
    }
}

#[test]
fn minimal_changes_at_most_six_files() {
    for files in [
        &[("CLAUDE.md", "Text.\n")][..],
        &[("AGENTS.md", "Text.\n"), ("CLAUDE.md", "@AGENTS.md\n")],
    ] {
        let sandbox = Sandbox::new(files);
        sandbox.commit();
        sandbox.settle("init --minimal --tools all");
        assert!(
            sandbox
                .sh("git status --porcelain -uall")
                .stdout
                .lines()
                .count()
                <= 6
        );
        assert!(sandbox.read("AGENTS.md") == "Text.\n" && !sandbox.has("CLAUDE.md"));
        sandbox.run("update").exits(0).says("Nothing to do");
    }
}

#[test]
fn the_guide_can_be_turned_off_and_on() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Text.\n")]);
    sandbox.settle("init --no-guide");
    assert!(sandbox.read("CLAUDE.md") == "Text.\n" && sandbox.count("GEMINI.md", "guide") == 0);
    sandbox.settle("init --guide");
    assert_eq!(sandbox.count("AGENTS.md", "begin guide"), 1);
}

#[test]
fn the_guide_gives_way_to_text_that_codex_would_cut() {
    let text = |bytes: usize| "word word word.\n".repeat(bytes / 16);
    let sandbox = Sandbox::set_up(&[
        ("AGENTS.md", &text(16_384)),
        ("api/AGENTS.md", &text(16_000)),
    ]);
    assert_eq!(sandbox.findings("check"), ["guide-omitted AGENTS.md:1"]);
    sandbox.write("api/AGENTS.md", "Short.\n");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", "begin guide"), 1);
}

#[test]
fn text_added_around_the_blocks_of_a_whole_file_reaches_the_source() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "# Shop\n\n- one\n"),
        (".claude/rules/r.md", "Rule.\n"),
    ]);
    let staying = "\n<!-- agentlay:begin unshared -->\nMine.\n<!-- agentlay:end unshared -->\n\n<!-- BEGIN:tool -->\nTheirs.\n<!-- END:tool -->\n";
    sandbox.write(
        "AGENTS.md",
        format!("First.\n\n{}- note\n{staying}", sandbox.read("AGENTS.md")),
    );
    sandbox.commit();
    sandbox.run("check").exits(1).says("mirror-stale");
    sandbox.settle("sync");
    let expected = "First.\n\n# Shop\n\n- one\n- note\n";
    assert_eq!(sandbox.before_guide("CLAUDE.md"), expected);
    assert_eq!(
        ["- note", "Mine.", "Theirs."]
            .map(|words| ["AGENTS.md", "GEMINI.md"].map(|file| sandbox.count(file, words))),
        [[1, 1], [1, 0], [1, 0]]
    );
    sandbox.sh("git restore AGENTS.md");
    sandbox.settle("sync");
    assert_eq!(sandbox.before_guide("CLAUDE.md"), expected);
}

#[test]
fn what_gemini_saves_in_its_pointer_reaches_every_host() {
    let sandbox = single();
    sandbox.append("GEMINI.md", "\nRemembered.\n");
    sandbox.edit(
        "api/GEMINI.md",
        "@./AGENTS.md\n",
        "@./AGENTS.md\n\nInside.\n",
    );
    sandbox.settle("sync");
    for words in ["Remembered.", "Inside."] {
        assert_eq!(copies(&sandbox, "api", words), [1; 5], "{words}");
    }
}

#[test]
fn json_names_the_next_commands() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n")]);
    let commands = |arguments: &str| {
        let steps = sandbox.json(arguments)["next"].clone();
        json!(
            steps
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|step| step.get("command"))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        commands("init"),
        json!(["agentlay init --tools claude", "agentlay wire"])
    );
    assert_eq!(commands("check"), json!([]));
    sandbox.write("CLAUDE.md", "Two.\n");
    assert_eq!(commands("check"), json!(["agentlay sync"]));
    sandbox.edit("AGENTS.md", "One.", "Three.");
    assert_eq!(
        commands("sync"),
        json!([
            "agentlay sync --prefer source",
            "agentlay sync --prefer copy",
            "agentlay sync --prefer both"
        ])
    );
}

#[test]
fn lines_that_git_merges_into_a_stub_are_not_doubled() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "# P\n\nUse tabs.\n\nEnd.\n")]);
    sandbox.settle("init --tools all --no-guide");
    sandbox.commit();
    sandbox.sh("git checkout -qb topic && printf '\\nNew rule.\\n' >> CLAUDE.md && agentlay sync");
    sandbox.commit();
    sandbox.sh("git checkout -q main && agentlay init --layout single");
    sandbox.commit();
    sandbox.sh("git merge topic; git show topic:CLAUDE.md > AGENTS.md && git rm -q CLAUDE.md && git add -A");
    sandbox.run("sync").exits(1).says("repeat lines");
    sandbox.settle("sync --prefer source");
    assert_eq!(
        ["AGENTS.md", "GEMINI.md"].map(|path| sandbox.count(path, "New rule.")),
        [1, 0]
    );
}

#[test]
fn a_hosts_own_text_is_not_spread_in_silence_and_an_addition_is_not_called_removed() {
    let sandbox = Sandbox::set_up(&[
        ("AGENTS.md", "Shared.\n"),
        ("CLAUDE.md", "@AGENTS.md\n\nClaude only.\n"),
    ]);
    sandbox.append("GEMINI.md", "- note\n");
    assert!(!sandbox.settle("sync").stdout.contains("Removed"));
    sandbox
        .settle("init --source CLAUDE.md")
        .says("now reaches every host");
}

#[test]
fn the_instructions_never_move_into_a_file_that_git_ignores() {
    for flags in ["--minimal", "--layout single", "--source AGENTS.md"] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), (".gitignore", "AGENTS.md\n")]);
        sandbox.commit();
        let init = format!("init --tools claude,codex {flags}");
        sandbox.untouched(|| {
            sandbox
                .run(&init)
                .exits(1)
                .says("git check-ignore -v AGENTS.md")
        });
    }
}
