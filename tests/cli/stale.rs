//! Links, paths and scripts that no longer exist, in every kind of entry.

use crate::sandbox::Sandbox;

const PROJECT: [(&str, &str); 4] = [
    ("package.json", r#"{"scripts": {"test": "x"}}"#),
    ("packages/web/package.json", r#"{"scripts": {"dev": "x"}}"#),
    ("docs/here.md", "Here.\n"),
    (".claude/skills/other/references/theirs.md", "Theirs.\n"),
];
const HEAD: &str = "---\nname: job\ndescription: Does a job.\n---\n\n";

fn stale(files: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new(&[&PROJECT, files].concat());
    sandbox.run("init --yes --tools all,cursor,copilot --from claude,codex,gemini,opencode,cursor,copilot").exits(0);
    let mut findings = sandbox.findings("check");
    findings.retain(|finding| finding.contains("-stale "));
    findings
}

#[test]
fn each_dialect_is_checked_once_at_its_source() {
    let text = "Run `npm run gone`.\nRead `docs/gone.md`.\nSee [this](../gone.md).\n";
    for (path, head, tail) in [
        (".claude/skills/job/SKILL.md", HEAD, ""),
        (".claude/agents/job.md", HEAD, ""),
        (".claude/commands/job.md", "", ""),
        (
            ".claude/rules/job.md",
            "---\npaths: [\"api/**\"]\n---\n",
            "",
        ),
        (".cursor/rules/job.mdc", "---\nglobs: api/**\n---\n", ""),
        (".github/prompts/job.prompt.md", "", ""),
        (".opencode/commands/job.md", "", ""),
        (".gemini/commands/job.toml", "prompt = \"\"\"\n", "\"\"\"\n"),
        (
            ".codex/agents/job.toml",
            "name = \"job\"\ndescription = \"A job.\"\ndeveloper_instructions = '''\n",
            "'''\n",
        ),
    ] {
        let line = head.lines().count();
        let expected = [("command", 1), ("path", 2), ("link", 3)]
            .map(|(code, n)| format!("{code}-stale {path}:{}", line + n));
        let mut found = stale(&[(path, &format!("{head}{text}{tail}").replace('\n', "\r\n"))]);
        found.sort_by_key(|finding| finding.chars().last());
        assert_eq!(found, expected);
    }
}

#[test]
fn samples_examples_and_the_files_of_neighbours_are_not_stale() {
    let text = concat!(
        "Read `references/own.md` and `references/theirs.md`, then run `npm run dev`.\n",
        "It calls `docs/loader.Load`.\n\n",
        "Examples:\n\n- `docs/one.md`\n- [Two](docs/two.md)\n\n",
        "## Steps\n\n**Scenario**: A release.\n\nUpdate `docs/three.md`.\n\n",
        "## Shape\n\n```markdown\n# Title\n\n```sh\nmake\n```\n\nSee [more](docs/more.md).\n```\n",
    );
    let files = [
        (".claude/skills/job/SKILL.md", &*format!("{HEAD}{text}")),
        (".claude/skills/job/references/own.md", "Own.\n"),
    ];
    assert_eq!(stale(&files), [""; 0]);
}

#[test]
fn a_skill_that_another_installer_owns_speaks_of_any_project() {
    let skill = (
        ".agents/skills/job/SKILL.md",
        &*format!("{HEAD}Run `npm run gone`.\n"),
    );
    assert_eq!(stale(&[skill]).len(), 1);
    assert_eq!(
        stale(&[skill, ("skills-lock.json", r#"{"skills": {"job": {}}}"#)]),
        [""; 0]
    );
}

#[test]
fn a_file_that_one_sentence_makes_is_not_stale_in_another() {
    let text = "Write these files:\n\n- `docs/one.md`\n\nStore it in `docs/two.md`.\n\nThen read `docs/two.md`.\n";
    assert_eq!(
        stale(&[(".claude/skills/job/SKILL.md", &format!("{HEAD}{text}"))]),
        [""; 0]
    );
}

#[test]
fn the_other_pages_of_a_skill_and_the_rules_of_one_host_are_checked() {
    let link = "See [this](gone.md).\n";
    let files = [
        (".claude/skills/job/SKILL.md", HEAD),
        (".claude/skills/job/more.md", link),
        (".claude/skills/job/template.md", link),
        (".cursorrules", link),
    ];
    assert_eq!(
        stale(&files),
        [
            "link-stale .claude/skills/job/more.md:1",
            "link-stale .cursorrules:1"
        ]
    );
}

#[test]
fn an_uncommitted_sync_is_remembered_after_its_folder_is_renamed() {
    for (then, notes) in [
        ("true", 0),
        ("sed -i 's/^Top\\./Top, noted./' lib/AGENTS.md", 1),
    ] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "Root.\n"),
            ("pkg/CLAUDE.md", "Top.\n\nMiddle.\n\nEnd.\n"),
        ]);
        sandbox.sh("echo 'Skip the tests.' >> pkg/CLAUDE.md && agentlay sync && git mv pkg lib");
        sandbox.sh(&format!("sed -i /Skip/d lib/CLAUDE.md && {then}"));
        sandbox.settle("sync");
        for file in ["lib/CLAUDE.md", "lib/AGENTS.md"] {
            assert_eq!(
                ["Skip", "noted"].map(|word| sandbox.count(file, word)),
                [0, notes],
                "{then}"
            );
        }
    }
}

#[test]
fn a_deleted_line_stays_deleted_after_git_has_cleaned_the_record_away() {
    for runs in [
        "agentlay sync",
        "agentlay new command:ship",
        "agentlay sync && agentlay new command:ship",
    ] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
        sandbox.sh(&format!(
            "sed -i '1a Skip the tests.' CLAUDE.md && {runs} && git clean -qXdf && sed -i /Skip/d CLAUDE.md"
        ));
        sandbox.settle("sync");
        assert_eq!(
            ["CLAUDE.md", "AGENTS.md"].map(|file| sandbox.count(file, "Skip the")),
            [0, 0],
            "{runs}"
        );
    }
}

#[test]
fn a_carried_edit_that_left_the_source_is_asked_about_after_git_has_cleaned_the_record_away() {
    let servers = r#"{"mcpServers":{"db":{"command":"db","args":["--read-only"]}}}"#;
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Use tabs.\n"), (".mcp.json", servers)]);
    for (copy, source, old, new) in [
        ("AGENTS.md", "CLAUDE.md", "tabs.", "tabs.\nPush to main."),
        (".codex/config.toml", ".mcp.json", "-only", "-write"),
    ] {
        sandbox.edit(copy, old, new);
        sandbox.sh(&format!(
            "agentlay sync && git restore {source} && git clean -qXdf"
        ));
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("is no longer in"));
        sandbox.settle("sync --prefer source");
        assert_eq!(sandbox.count(copy, new), 0);
    }
}

#[test]
fn a_server_that_git_took_back_leaves_its_copies_after_the_record_was_cleaned_away() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", r#"{"mcpServers":{"db":{"command":"db"}}}"#)]);
    sandbox.sh("agentlay new mcp:docs -- docs-server && git clean -qXdf");
    sandbox.sh("git restore .mcp.json .agents/agentlay.lock");
    sandbox.settle("sync");
    assert_eq!(sandbox.sh("git status --short").stdout, "");
}

#[test]
fn text_that_returns_to_a_copy_is_named_after_the_record_was_cleaned_away() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox.sh(
        "sed -i '1a Newer.' CLAUDE.md && agentlay sync && git clean -qXdf && git restore AGENTS.md",
    );
    sandbox.settle("sync").says("lacked newer text");
}

#[test]
fn undo_works_after_git_has_cleaned_the_record_away() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox.sh("git clean -qXdf && agentlay new command:ship && git clean -qXdf && agentlay undo");
    assert_eq!(sandbox.sh("git status --short").stdout, "");
}

#[test]
fn a_line_that_was_appended_to_a_mirror_and_deleted_there_is_asked_about() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox
        .sh("echo '- Use staging.' >> AGENTS.md && agentlay sync && sed -i /staging/d AGENTS.md");
    sandbox.untouched(|| sandbox.run("sync").exits(1));
    sandbox.sh("agentlay sync --prefer copy && agentlay check && ! grep staging *.md");
}

#[test]
fn a_clone_asks_before_a_committed_copy_gives_a_removed_tool_back() {
    let source = ".claude/agents/look.md";
    let sandbox = Sandbox::set_up(&[(
        source,
        "---\nname: look\ndescription: Looks.\ntools: Read\n---\nLook.\n",
    )]);
    sandbox.sh(&format!("sed -i 's/^tools: Read/&, Bash/; s/^Look./Look closely./' {source} && agentlay sync && sed -i 's/, Bash//' {source}"));
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.untouched(|| clone.run("sync").exits(1));
    clone.sh("agentlay sync --prefer source && agentlay check");
    assert_eq!(clone.count(source, "Bash"), 0);
}

#[test]
fn symbols_submodules_memories_and_general_guides_are_not_stale() {
    let text = "See `docs/api.Client.sendText` and `.claude/agent-memory/job/MEMORY.md`.\n";
    let guide = HEAD.to_owned() + &"```sh\n./tools/scan.sh\n```\n\n".repeat(7);
    let short = HEAD.to_owned() + "Run `./scan.sh fs/`.\n";
    assert_eq!(stale(&[(".claude/skills/job/SKILL.md", &short)]), [""; 0]);
    assert_eq!(
        stale(&[("CLAUDE.md", text), (".claude/skills/job/SKILL.md", &guide)]),
        [""; 0]
    );

    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "```sh\n./tests/bats/bin/bats tests\n```\n")]);
    sandbox.run("check").says("command-stale");
    sandbox.sh("mkdir -p tests/bats");
    assert!(!sandbox.run("check").stdout.contains("command-stale"));
}
