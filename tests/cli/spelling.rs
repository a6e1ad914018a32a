//! An edit that flows back changes the words that were edited, and nothing else in the source.

use crate::sandbox::Sandbox;

#[test]
fn the_source_keeps_its_own_notations_and_comments() {
    let server = |entry: &str| format!("{{\"mcpServers\": {{\"s\": {entry}}}}}\n");
    let remote = server(r#"{"type": "http", "url": "${BASE:-http://localhost:1}/apple"}"#);
    let cases = [
        (
            ".claude/commands/f.md",
            "Do the apple, for \\$1.\n",
            ".opencode/commands/f.md",
        ),
        (
            ".claude/commands/f.md",
            "Run awk {print \\$1} on $0 apple.\n",
            ".gemini/commands/f.toml",
        ),
        (
            ".gemini/commands/f.toml",
            "prompt = '''\nRun !{echo `date`} now\n\nThe apple.\n'''\n",
            ".claude/commands/f.md",
        ),
        (
            ".claude/agents/a.md",
            "---\nname: a\ndescription: D\n---\n\nUse ${HOME}_x and ${FOO} apple.\n",
            ".gemini/agents/a.md",
        ),
        (
            ".codex/agents/a.toml",
            "name = \"a\"\ndescription = \"#1 apple\" # one\ndeveloper_instructions = \"\"\"\nGo apple\n\"\"\" # two\n",
            ".claude/agents/a.md",
        ),
        (
            ".opencode/agents/a.md",
            "---\ndescription: The apple # why\nmode: subagent\n---\n\nGo.\n",
            ".claude/agents/a.md",
        ),
        (".mcp.json", &remote, ".codex/config.toml"),
        (".mcp.json", &remote, "opencode.json"),
    ];
    for (source, text, copy) in cases {
        let sandbox = Sandbox::set_up(&[(source, text)]);
        sandbox.write(copy, sandbox.read(copy).replace("apple", "pear"));
        sandbox.settle("sync");
        assert_eq!(
            sandbox.read(source),
            text.replace("apple", "pear"),
            "{copy}"
        );
    }
}

#[test]
fn an_edit_in_a_mirror_reaches_the_translations_of_its_rule_in_one_run() {
    let rule = "---\nalwaysApply: True # for now\n---\nOne.\n\nTwo.\n";
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Text.\n"), (".cursor/rules/b.mdc", rule)]);
    sandbox.edit("AGENTS.md", "One.", "Edited.");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.read(".cursor/rules/b.mdc"),
        rule.replace("One", "Edited")
    );
    assert_eq!(sandbox.count(".claude/rules/b.md", "Edited."), 1);
}

#[test]
fn a_source_that_moves_to_a_new_file_keeps_its_line_endings() {
    let sandbox = Sandbox::new(&[("AGENTS.md", "One.\r\n\r\nTwo.\r\n")]);
    sandbox.settle("init --no-guide");
    let moved = sandbox.settle("init --source CLAUDE.md");
    assert!(!moved.stdout.contains("was empty"));
    assert_eq!(sandbox.read("CLAUDE.md"), "One.\r\n\r\nTwo.\r\n");
}

#[test]
fn imports_come_back_without_a_final_line_end_that_they_lacked() {
    for text in ["# P\n\n@a.md", "@a.md\n\nSee @b.md", "@b.md\r\n\r\n@a.md"] {
        let sandbox = Sandbox::set_up(&[("AGENTS.md", text), ("a.md", "A\n"), ("b.md", "B\n")]);
        sandbox.run("uninstall").exits(0);
        assert_eq!(sandbox.read("AGENTS.md"), text);
    }
}

#[test]
fn a_list_gains_and_loses_only_the_edited_items() {
    let page = |tools: &str| format!("---\nname: a\ndescription: D\ntools:{tools}\n---\n\nGo.\n");
    let cases = [
        (
            ".github/agents/a.agent.md",
            " [\"search/codebase\", \"usages\"] # few",
            " [\"search/codebase\", \"usages\", \"web/fetch\"] # few",
        ),
        (
            ".gemini/agents/a.md",
            "\n  - save_memory # one\n  - glob",
            "\n  - save_memory # one\n  - glob\n  - web_fetch",
        ),
    ];
    for (source, before, after) in cases {
        let sandbox = Sandbox::set_up(&[(source, &page(before))]);
        sandbox.edit(".claude/agents/a.md", "tools: ", "tools: WebFetch, ");
        sandbox.settle("sync");
        assert_eq!(sandbox.read(source), page(after));
    }
}

#[test]
fn a_servers_variables_stay_or_the_edit_is_a_question() {
    let server = |entry: &str| format!("{{\"mcpServers\": {{\"s\": {entry}}}}}\n");
    let local = server(r#"{"command": "s", "args": ["${CLAUDE_PROJECT_DIR}", "--old", "."]}"#);
    let sandbox = Sandbox::set_up(&[(".mcp.json", &local)]);
    sandbox.edit(".gemini/settings.json", "--old", "--new");
    sandbox.settle("sync");
    let args = &serde_json::from_str::<serde_json::Value>(&sandbox.read(".mcp.json")).unwrap()["mcpServers"]
        ["s"]["args"];
    assert_eq!(
        *args,
        serde_json::json!(["${CLAUDE_PROJECT_DIR}", "--new", "."])
    );

    let remote = server(r#"{"type": "http", "url": "${BASE:-http://localhost}/mcp"}"#);
    let sandbox = Sandbox::set_up(&[(".mcp.json", &remote)]);
    sandbox.edit(".codex/config.toml", "localhost", "localhost:1");
    sandbox.untouched(|| sandbox.run("sync").exits(1));
}

#[test]
fn a_comment_anywhere_in_a_translations_front_matter_is_the_users_text() {
    let copy = ".gemini/agents/aide.md";
    let source = "---\nname: aide\ndescription: Helps with C# code.\ntools: Read\n---\n\nLook.\n";
    for (old, new) in [
        ("name: aide", "name: aide # Mine."),
        ("read_file", "read_file # Mine."),
        ("tools:\n", "tools:\n  # Mine.\n"),
        ("Look.", "Look."),
    ] {
        let sandbox = Sandbox::set_up(&[(".claude/agents/aide.md", source)]);
        sandbox.edit(copy, old, new);
        sandbox.run("init --tools claude");
        assert_eq!(sandbox.has(copy), old != new, "{new}");
    }
}
