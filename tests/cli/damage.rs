//! A file that is empty, truncated or undecodable does not cause text to be deleted from other files.

use crate::sandbox::{Sandbox, skill};

const TEXT: &str = "# Shop\n\nUse tabs everywhere.\n\nRun the tests.\n";
const AGENT: &str =
    "---\nname: scout\ndescription: Looks\n---\n\nLook very hard.\n\nRun the tests.\n";
const SKILL: &str = ".claude/skills/a/SKILL.md";
const COPY: &str = ".agents/skills/a/SKILL.md";

fn project(is_committed: bool) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", TEXT),
        (".claude/agents/scout.md", AGENT),
        (SKILL, &skill("a", "Step one here.\n\nRun the tests.")),
    ]);
    sandbox.settle("init --tools all --no-guide --no-phases");
    if is_committed {
        sandbox.commit();
    }
    sandbox
}

fn cut_after(sandbox: &Sandbox, path: &str, words: &str) {
    let text = sandbox.read(path);
    sandbox.write(path, &text[..text.find(words).unwrap() + words.len()]);
}

#[test]
fn a_cut_off_source_or_copy_is_a_question_whose_answer_brings_the_text_back() {
    let cases = [
        ("CLAUDE.md", "Use ta", "copy", true),
        ("CLAUDE.md", "Use ta", "copy", false),
        (".claude/agents/scout.md", "Look ve", "copy", true),
        (SKILL, "Step o", "copy", false),
        (SKILL, "name: a\n", "copy", true),
        (COPY, "Step o", "source", false),
        (COPY, "\n---\n", "source", true),
        (COPY, "name: a\n", "source", true),
        (".gemini/agents/scout.md", "Look ve", "source", true),
    ];
    for (path, words, side, is_committed) in cases {
        let sandbox = project(is_committed);
        let whole = sandbox.read(path);
        cut_after(&sandbox, path, words);
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("cut off"));
        sandbox.settle(&format!("sync --prefer {side}"));
        assert_eq!(
            sandbox.read(path).trim_end(),
            whole.trim_end(),
            "{path} after {words}"
        );
    }
}

#[test]
fn deleting_the_end_of_a_text_is_an_edit() {
    for words in ["everywhere.", "everywhere.\n", "Run the"] {
        let sandbox = project(true);
        cut_after(&sandbox, "CLAUDE.md", words);
        sandbox.settle("sync");
        assert_eq!(sandbox.count("AGENTS.md", "tests"), 0);
    }
    let sandbox = project(true);
    cut_after(&sandbox, "CLAUDE.md", "Use ta");
    sandbox.commit();
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", "tests"), 0);
}

#[test]
fn uninstall_keeps_what_was_made_from_a_damaged_source() {
    let sandbox = project(false);
    sandbox.write(".claude/agents/scout.md", b"\xff\xff\xff");
    sandbox.untouched(|| sandbox.run("uninstall").exits(1).says("scout.md"));
    sandbox.write(".claude/agents/scout.md", "---\nname: sc");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.count(".gemini/agents/scout.md", "very hard"), 1);
}

#[test]
fn an_emptied_config_is_no_choice() {
    let sandbox = project(true);
    sandbox.write(".agents/agentlay.toml", "");
    sandbox.untouched(|| sandbox.run("sync").exits(2).says("it is empty"));
    sandbox.write(".agents/agentlay.toml", "tools = []\n");
    sandbox.settle("sync");
    assert!(!sandbox.has("GEMINI.md"));
}

#[test]
fn the_local_record_hides_itself_again() {
    let sandbox = project(true);
    sandbox.write(".agentlay/.gitignore", "");
    sandbox.run("sync").exits(0);
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn an_emptied_source_gets_no_guide() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", TEXT)]);
    sandbox.write("CLAUDE.md", "");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("last copy"));
}

#[test]
fn a_copy_that_lacks_most_of_a_long_text_is_a_question() {
    let sandbox = project(false);
    sandbox.sh("seq 200 > .claude/skills/a/notes.md");
    sandbox.settle("sync");
    sandbox.sh("seq 3 > .agents/skills/a/notes.md");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("cut off"));
    sandbox.settle("sync --prefer copy");
    assert_eq!(sandbox.read(".claude/skills/a/notes.md"), "1\n2\n3\n");
}

#[test]
fn a_personal_settings_file_that_was_reset_deletes_no_server() {
    for reset in [
        "echo '{\"numStartups\": 1}' > ~/.claude.json",
        "rm ~/.claude.json",
    ] {
        let sandbox = Sandbox::new(&[
            ("~/.claude/CLAUDE.md", TEXT),
            (
                "~/.claude.json",
                r#"{"mcpServers": {"clock": {"command": "clock"}}}"#,
            ),
        ]);
        sandbox.settle("init --global --tools claude,codex");
        sandbox.sh(reset);
        sandbox.untouched(|| sandbox.run("sync --global").exits(1).says("after a reset"));
        sandbox.write("~/.claude.json", r#"{"mcpServers": {}}"#);
        sandbox.settle("sync --global");
        assert!(!sandbox.has("~/.codex/config.toml"));
    }
}

#[test]
fn a_deleted_folder_of_skills_does_not_come_back() {
    for is_committed in [true, false] {
        let sandbox = project(is_committed);
        sandbox.sh("rm -r .claude/skills");
        sandbox.settle("sync");
        assert!(!sandbox.has(SKILL) && !sandbox.has(COPY));
    }
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", TEXT),
        (&format!("~/{SKILL}"), &skill("a", "Step one.")),
    ]);
    sandbox.settle("init --global --tools claude,codex");
    sandbox.sh("rm -r ~/.claude/skills");
    sandbox
        .run("sync --global")
        .says("is missing, so the files");
    assert!(!sandbox.has(&format!("~/{SKILL}")) && sandbox.has(&format!("~/{COPY}")));
}

#[test]
fn a_rule_that_cannot_be_decoded_is_an_error_and_keeps_its_copies() {
    for rule in ["Escape SQL.\n", "---\npaths: [src/**]\n---\nEscape SQL.\n"] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Text.\n"), (".claude/rules/sql.md", rule)]);
        sandbox.settle("init --tools claude,codex,cursor");
        sandbox.commit();
        sandbox.write(
            ".claude/rules/sql.md",
            [rule.as_bytes(), b"Caf\xe9.\n"].concat(),
        );
        for command in ["sync", "check"] {
            sandbox.untouched(|| {
                sandbox
                    .run(command)
                    .exits(1)
                    .says("file-refused] .claude/rules/sql.md")
            });
        }
    }
}

#[test]
fn a_rule_in_utf16_keeps_its_scope() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Text.\n")]);
    let rule = crate::sandbox::utf16("---\r\npaths: [src/**]\r\n---\r\nEscape SQL.\r\n");
    sandbox.write(".claude/rules/sql.md", rule);
    sandbox.settle("init --tools claude,codex,cursor");
    assert_eq!(sandbox.count("AGENTS.md", "Escape"), 0);
    sandbox.edit(".cursor/rules/sql.mdc", "Escape", "Quote");
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".cursor/rules/sql.mdc", "Quote SQL."), 1);
    assert_eq!(sandbox.count(".cursor/rules/sql.mdc", "src/**"), 1);
}

#[test]
fn a_toml_copy_that_is_cut_off_between_two_lines_takes_nothing_from_the_source() {
    let servers =
        r#"{"mcpServers":{"a":{"command":"x","args":["--read-only"]},"b":{"command":"y"}}}"#;
    for (source, copy, scope) in [
        (".mcp.json", ".codex/config.toml", ""),
        ("~/.claude.json", "$CODEX_HOME/config.toml", "--global"),
    ] {
        let sandbox = Sandbox::new(&[(source, servers), ("~/.claude/CLAUDE.md", "Me.\n")]);
        sandbox.sh(&format!(
            "agentlay init --yes --tools claude,codex {scope} && sed -i '3,$d' {copy}"
        ));
        sandbox.untouched(|| {
            sandbox
                .run(&format!("sync {scope}"))
                .exits(1)
                .says("cut off")
        });
        sandbox.sh(&format!(
            "agentlay sync {scope} --prefer source && grep -q read-only {copy}"
        ));
        // In a whole file, a deleted line is an edit.
        sandbox.sh(&format!(
            "sed -i /read-only/d {copy} && agentlay sync {scope}"
        ));
        assert_eq!(sandbox.count(source, "read-only"), 0);
    }
}

#[test]
fn an_emptied_import_or_rule_gets_its_text_back_in_its_own_file() {
    let files = [
        ("CLAUDE.md", "Top.\n\n@docs/style.md\n\nEnd.\n"),
        ("docs/style.md", "Short names.\n\nNo globals.\n"),
        (".claude/rules/log.md", "Log errors.\n"),
        (
            ".claude/rules/sql.md",
            "---\npaths: [\"db/**\"]\n---\nNo stars.\n",
        ),
    ];
    for (file, text) in &files[1..] {
        let sandbox = Sandbox::set_up(&files);
        sandbox.write(file, "");
        sandbox
            .run("sync")
            .exits(1)
            .says(&format!("{file} is empty"));
        sandbox.sh(&format!(
            "agentlay sync {file} --prefer copy && agentlay check"
        ));
        assert_eq!(sandbox.read(file), *text);
        sandbox.sh("git diff --exit-code");
    }
    let sandbox = Sandbox::set_up(&files);
    sandbox.sh("echo 'Not committed.' >> docs/style.md && agentlay sync && : > docs/style.md");
    sandbox.sh("agentlay sync --prefer copy && agentlay check");
    assert_eq!(
        sandbox.read("docs/style.md"),
        format!("{}Not committed.\n", files[1].1)
    );
}

#[test]
fn a_damaged_source_of_servers_stays_in_question_when_it_gains_something_else() {
    let servers = r#"{"mcpServers":{"db":{"command":"db"},"docs":{"command":"docs"}}}"#;
    let sandbox = Sandbox::set_up(&[(".mcp.json", servers)]);
    sandbox.write(".mcp.json", "");
    sandbox.untouched(|| sandbox.run("new mcp:x -- x").exits(1));

    let toml = "[mcp_servers.db]\ncommand = \"db\"\n\n[mcp_servers.docs]\ncommand = \"docs\"\n";
    for (source, text, step) in [
        (
            "$CODEX_HOME/config.toml",
            toml,
            r#"echo 'model = "m"' > $CODEX_HOME/config.toml"#,
        ),
        (
            "~/.claude.json",
            servers,
            r#"echo '{"mcpServers":{"new":{"command":"new"}}}' > ~/.claude.json"#,
        ),
        (
            "~/.claude.json",
            servers,
            r#"echo '{"n":1}' > ~/.claude.json; agentlay sync --global mcp:db --prefer copy"#,
        ),
    ] {
        let sandbox = Sandbox::new(&[("~/.claude/CLAUDE.md", "Me.\n"), ("~/servers", text)]);
        sandbox.sh(&format!("mkdir -p $CODEX_HOME && mv ~/servers {source} && agentlay init --global --yes --tools all && agentlay new --global mcp:x -- x"));
        sandbox.try_sh(step);
        sandbox
            .run("sync --global")
            .exits(1)
            .says("may hold the last copy");
        assert_eq!(
            sandbox.count("~/.gemini/settings.json", "\"docs\""),
            2,
            "{step}"
        );
    }
}

#[test]
fn a_cut_off_mirror_that_got_its_end_marker_back_is_asked_about() {
    let text = String::from_iter((0..40).map(|n| format!("- Rule {n}.\n")));
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", &text)]);
    sandbox.sh("sed -i '/Rule 11/,$d' AGENTS.md && printf '\\n<!-- agentlay:end mirror -->\\n' >> AGENTS.md");
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("cut off"));
    sandbox.sh("agentlay sync --prefer source && grep -q 'Rule 39' AGENTS.md");
}

#[test]
fn a_reset_codex_config_does_not_delete_its_only_server() {
    for (left, asks) in [
        ("[projects.'/p']\ntrust_level = 'trusted'\n", true),
        ("model = 'm'\n", false),
    ] {
        let sandbox = Sandbox::new(&[
            ("~/.claude/CLAUDE.md", TEXT),
            (
                "~/.codex/config.toml",
                "model = 'm'\n[mcp_servers.clock]\ncommand = 'clock'\n",
            ),
        ]);
        sandbox.settle("init --global --tools codex,gemini");
        sandbox.write("~/.codex/config.toml", left);
        sandbox.run("sync --global").exits(asks.into());
        assert_eq!(sandbox.has("~/.gemini/settings.json"), asks, "{left}");
    }
}

#[test]
fn a_damaged_cursor_rule_takes_no_text_out_of_a_mirror_and_holds_up_no_other() {
    const RULE: &str = ".cursor/rules/b.mdc";
    for damaged in ["", "---\nalwaysAp", "---\nalwaysApply: true\nUse pnpm.\n"] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", TEXT),
            (RULE, "---\nalwaysApply: true\n---\nUse pnpm.\n"),
        ]);
        sandbox.settle("init --tools codex,cursor");
        sandbox.commit();
        sandbox.append(RULE, "Pin versions.\n");
        sandbox.settle("sync");
        sandbox.write(RULE, damaged);
        sandbox.run("sync").exits(1);
        assert_eq!(sandbox.count("AGENTS.md", "Pin versions."), 1, "{damaged}");
    }
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    sandbox.write(RULE, b"---\nglobs: *.py\n---\nDon\x92t.\n");
    sandbox
        .run("init --yes --tools codex --from cursor")
        .says(RULE);
    assert_eq!(sandbox.count("AGENTS.md", "Use tabs."), 1);
}

#[test]
fn a_translation_that_cannot_be_decoded_is_an_error_and_stays_ours() {
    let (source, copy) = (".claude/agents/h.md", ".gemini/agents/h.md");
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Hi.\n"),
        (source, "---\nname: h\ndescription: Helps.\n---\n\nGo.\n"),
    ]);
    let sound = sandbox.read(copy);
    sandbox.write(copy, [sound.as_bytes(), b"caf\xe9\n"].concat());
    sandbox.append(source, "More.\n");
    sandbox.run("sync").exits(1).says("file-refused");
    assert_eq!(sandbox.count(".codex/agents/h.toml", "More."), 1);
    sandbox.write(copy, sound);
    sandbox.settle("sync");
    assert_eq!(sandbox.count(copy, "More."), 1);
}

#[test]
fn no_command_takes_the_last_whole_copy_of_a_cut_off_source() {
    let rules = String::from_iter((1..=40).map(|n| format!("Rule {n} is important.\n")));
    for command in [
        "uninstall",
        "init --tools -gemini",
        "init --tools claude",
        "init --tools +cursor --minimal",
        "init --source AGENTS.md",
        "init --layout single",
        "new rule:style",
        "update",
        "repair",
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", &rules)]);
        sandbox.edit("CLAUDE.md", "Rule 40", "Unsaved 40");
        sandbox.settle("sync");
        sandbox.sh("truncate -s 100 CLAUDE.md");
        sandbox.run(command);
        sandbox
            .try_sh(&format!("grep -l Unsaved *.md || ! echo '{command}'"))
            .exits(0);
    }
}

#[test]
fn uninstall_asks_before_it_takes_the_last_copy_of_an_emptied_import_or_rule() {
    for path in [".claude/rules/db.md", "docs/db.md"] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "Top.\n\n@docs/db.md\n"),
            ("docs/db.md", "Imported.\n"),
            (".claude/rules/db.md", "Old rule.\n"),
        ]);
        sandbox.append(path, "Never drop a table.\n");
        sandbox.settle("sync");
        sandbox.write(path, "");
        sandbox.untouched(|| sandbox.run("uninstall").exits(1).says("last copy"));
        sandbox.settle("sync --prefer source");
        sandbox.run("uninstall").exits(0);
    }
}

#[test]
fn a_source_that_is_cut_off_in_text_that_was_never_committed_deletes_nothing() {
    let sources = [
        ("CLAUDE.md", "Top.\n\n@docs/db.md\n"),
        ("docs/db.md", "Imported.\n"),
        (".claude/rules/db.md", "Old rule.\n"),
        (
            ".claude/agents/aide.md",
            "---\nname: aide\ndescription: Helps.\n---\n\nLook.\n",
        ),
    ];
    let lines = String::from_iter((1..=90).map(|n| format!("Line number {n} is here.\n")));
    for (path, _) in sources {
        for end in ["number 3", "number 3 is here.\n"] {
            let sandbox = Sandbox::set_up(&sources);
            sandbox.append(path, &lines);
            sandbox.settle("sync");
            let whole = sandbox.read(path);
            sandbox.write(path, &whole[..whole.find(end).unwrap() + end.len()]);
            for command in ["sync", "uninstall"] {
                sandbox.untouched(|| sandbox.run(command).exits(1).says("cut off"));
            }
        }
    }
}
