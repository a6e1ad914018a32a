//! What `check` and `explain` know of hosts.

use crate::sandbox::{Sandbox, skill};
use serde_json::json;

#[test]
fn a_budget_cut_is_found_along_a_chain_with_its_line() {
    let lines = |count| "Nine word.\n".repeat(count);
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", &lines(2000)),
        ("a/AGENTS.md", &lines(2000)),
        ("b/AGENTS.md", "Short.\n"),
    ]);
    sandbox.settle("init --no-guide");
    let left = 32768 - sandbox.read("AGENTS.md").len();
    assert_eq!(
        sandbox.findings("check"),
        [format!("budget-cut a/AGENTS.md:{}", left / 11 + 1)]
    );
    assert_eq!(
        sandbox.json("explain codex a")["files"][1]["loaded_bytes"],
        left
    );
    sandbox.run("check --strict").exits(1);
    sandbox
        .sh("GITHUB_ACTIONS=true agentlay check")
        .says("::warning file=a/AGENTS.md,line=");
    sandbox.append(".agents/agentlay.toml", "ignore = [\"budget-cut\"]\n");
    sandbox.run("check --strict").exits(0);
}

#[test]
fn hidden_files_and_bad_imports_are_found() {
    let text = "@docs/gone.md\n\n@docs/a.md\n\nAsk @alice.\n";
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", text),
        ("docs/a.md", "A.\n"),
        ("AGENTS.override.md", ""),
        ("CLAUDE.local.md", "Mine.\n"),
        ("GEMINI.md", "-> AGENTS.md"),
    ]);
    sandbox
        .run("init --dry-run --tools none")
        .says("Claude Code does not load AGENTS.md");
    let ran = sandbox
        .settle("init --tools gemini")
        .says("Codex does not load AGENTS.md");
    assert!(
        !ran.stdout.contains("Claude Code does not"),
        "{}",
        ran.stdout
    );
    let expected = [
        "import-broken AGENTS.md:1",
        "import-unexpanded AGENTS.md:3",
        "import-mangled GEMINI.md:5",
    ];
    assert_eq!(
        expected.map(|finding| sandbox.findings("check").contains(&finding.into())),
        [true; 3]
    );
}

#[test]
fn a_dropped_skill_names_the_host() {
    for (text, words) in [
        (
            "<!-- c -->\n---\nname: s\ndescription: d\n---\n",
            "dropped by Codex, Gemini CLI and OpenCode",
        ),
        (
            "---\nname: s\ndescription: Use when: asked\n---\n",
            "SKILL.md:3: this skill is dropped by Copilot CLI",
        ),
        ("---\nname: s\n---\n", "it has no `description`"),
        ("---\nname: S_s\ndescription: d\n---\n", "skill-invalid"),
    ] {
        let sandbox = Sandbox::new(&[(".agents/skills/s/SKILL.md", text)]);
        sandbox.settle(if words.contains("Copilot") {
            "init --tools copilot"
        } else {
            "init --tools all"
        });
        sandbox.run("check --strict").exits(1).says(words);
    }
    Sandbox::set_up(&[(
        ".agents/skills/s/SKILL.md",
        &skill("s", "").replace("name:", "extra: [1]\nname:"),
    )])
    .run("check --strict")
    .exits(0);
}

#[test]
fn stale_instructions_are_warnings_and_look_alikes_are_not() {
    let stale =
        "[a](docs/gone.md)\n`npm run gone`\n`make gone`\n\n```sh\n./scripts/gone.sh\n```\n\n";
    let fine = "[b](my%20notes.md#x) [c](https://example.com/x.md) [d](dist/out.js) [e](#top) `npm run test`, `make all`\n\
                Never run `npm run deploy`.\n`npm run inner`, `npm run x -w y`, `pnpm vitest`, `make <target>`\n\n```sh\ncd elsewhere\nmake it\n```\n";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", &format!("{stale}{fine}")),
        ("package.json", r#"{"scripts":{"test":"x"}}"#),
        ("Makefile", "all:\n"),
        ("my notes.md", ""),
        ("packages/a/package.json", r#"{"scripts":{"inner":"x"}}"#),
        (".gitignore", "dist/\n"),
    ]);
    assert_eq!(
        sandbox.findings("check"),
        [
            "link-stale CLAUDE.md:1",
            "command-stale CLAUDE.md:2",
            "command-stale CLAUDE.md:3",
            "command-stale CLAUDE.md:6"
        ]
    );
    assert_eq!(sandbox.run("check --hook claude").stdout, "");
}

#[test]
fn explain_works_before_init_and_shows_what_is_doubled() {
    let sandbox = Sandbox::new(&[("AGENTS.md", "Same text.\n"), ("CLAUDE.md", "@AGENTS.md\n")]);
    let paths = |host: &str| {
        sandbox.json(&format!("explain {host}"))["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (paths("claude"), paths("gemini")),
        (vec![json!("CLAUDE.md"), json!("AGENTS.md")], vec![])
    );
    sandbox.untouched(|| {
        sandbox
            .run("explain copilot")
            .exits(0)
            .says("doubles AGENTS.md")
    });
    sandbox.run("explain").exits(0).says("doubled");
}

#[test]
fn codex_loads_nothing_of_an_untrusted_project() {
    let sandbox = Sandbox::new(&[("AGENTS.md", "Text.\n")]);
    sandbox.write(
        "~/.codex/config.toml",
        format!("[projects.{:?}]\ntrust_level = 'untrusted'\n", sandbox.root),
    );
    assert_eq!(sandbox.json("explain codex")["files"], json!([]));
    sandbox.run("explain codex").says("untrusted");
}

#[test]
fn a_skill_file_in_another_case_is_found() {
    let sandbox = Sandbox::set_up(&[(".agents/skills/s/skill.md", &skill("s", "Body."))]);
    assert_eq!(
        sandbox.findings("check"),
        ["name-case .agents/skills/s/skill.md:1"]
    );
}

#[test]
fn a_command_is_stale_only_where_it_is_an_order_that_cannot_work() {
    let sandbox = Sandbox::new(&[
        (
            "package.json",
            r#"{"scripts":{"build":"x"},"devDependencies":{"@biomejs/biome":"1"}}"#,
        ),
        ("Makefile", "build:\ndb\\:up:\nclean \\\n  distclean:\n"),
        ("sub/backend/scripts/seed.py", ""),
    ]);
    sandbox.run("init").exits(0);
    let stale = [
        "`npm test`",
        "`pnpm typecheck`",
        "`bun run gone`",
        "`CI=1 npm run -s lint`",
        "`make -j 4 build lint`",
        "`npm run build && npm run lint`",
        "Run `scripts/gone.sh`.",
        "`uv run python scripts/gone.py`",
        "`npx tsx scripts/gone.ts`",
        "Run `make migration` to create a new migration.",
        "Use `npm run lint` instead of calling eslint.",
        "Never commit without running `npm run lint`.",
        "Do not guess. Run `npm run lint`; do not skip it.",
    ];
    let fine = [
        "`make db:up`, `make clean`, `yarn run tsc`, `yarn run biome`, `bun test`, `pnpm install`, `npm run env`",
        "Start it with `node dist/index.js`, or `python scripts/your_script.py`.",
        "Create `scripts/repro.py`, then run `python scripts/repro.py`.",
        "`python scripts/seed.py`",
        "`scripts/old.sh` did that.",
        "Run `make build MSG=\"add users\"`, or run `make -I inc build`. `npm test` does not work.",
        "```sh\ngit commit -m \"fix; make tests pass\"\ndocker run img \\\n  tools/x.sh\n```\n\n```\nhandlers/user.py\n```",
        "`npm run lint` was removed.",
        "Any script, e.g. `npm run lint`.",
        "```sh\n# make tea\ncd ../infra\n```\n\nThen:\n\n```sh\nmake plan\n```",
    ];
    for text in stale.iter().chain(&fine) {
        sandbox.write("sub/AGENTS.md", format!("{text}\n"));

        assert_eq!(
            sandbox.findings("check").len(),
            usize::from(stale.contains(text)),
            "{text}"
        );
    }
}

#[test]
fn settings_that_load_the_text_beside_its_mirror_are_found() {
    for (host, settings, extra) in [
        (
            "gemini",
            (
                ".gemini/settings.json",
                r#"{"context": {"fileName": "AGENTS.md"}}"#,
            ),
            "AGENTS.md",
        ),
        (
            "opencode",
            ("opencode.json", r#"{"instructions": ["CLAUDE.md"]}"#),
            "CLAUDE.md",
        ),
    ] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n"), settings]);
        sandbox
            .settle(&format!("init --tools {host}"))
            .says("gets this text twice");
        assert_eq!(
            sandbox.findings("check"),
            [format!("text-doubled {extra}:1")]
        );
        assert!(
            !sandbox
                .run(&format!("explain {host}"))
                .stdout
                .contains("only a fallback")
        );
    }
    let rule = (".claude/rules/style.md", "Be kind.\n\n---\n\nUse tabs.\n");
    Sandbox::set_up(&[("AGENTS.md", "Use tabs.\n\n---\n\nShip.\n"), rule])
        .run("check --strict")
        .exits(0);
}

#[test]
fn a_stub_that_imports_the_file_behind_a_link_has_no_text_of_its_own() {
    let real = ".github/copilot-instructions.md";
    let sandbox = Sandbox::new(&[(real, "Use tabs.\n"), ("CLAUDE.md", &format!("@{real}\n"))]);
    sandbox.sh(&format!("ln -s {real} AGENTS.md"));
    sandbox.settle("init --tools all");
    assert_eq!(sandbox.findings("check"), [""; 0]);
}

#[test]
fn files_that_share_only_dividers_are_not_doubled() {
    let rule = (
        ".claude/rules/style.md",
        "Be kind.\n\n---\n\nBe brief.\n\n---\n\nAsk.\n\n---\n",
    );
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n\n---\n\nShip.\n"), rule]);
    assert!(
        !sandbox
            .run("explain claude")
            .says("style.md")
            .stdout
            .contains("doubles")
    );
}

#[test]
fn a_skill_that_is_not_copied_for_lack_of_front_matter_is_reported() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "One.\n"),
        (".claude/skills/bare/SKILL.md", "Hello.\n"),
    ]);
    sandbox.run("init --tools claude,codex").exits(0);
    sandbox
        .run("check")
        .says("dropped by Codex: it has no front matter");
}

fn hosts_with(sandbox: &Sandbox, flags: &str, name: &str) -> Vec<String> {
    let listed = sandbox.json(&format!("list {flags}"));
    let entry = listed["entries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == name);
    let hosts = entry.unwrap()["hosts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|host| host["available"] == true);
    hosts
        .map(|host| host["host"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn list_knows_who_gets_a_personal_rule_with_an_unshared_block() {
    let rule = "Short.\n\n<!-- agentlay:begin unshared -->\nA longer private line.\n<!-- agentlay:end unshared -->\n";
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "# Me\n"),
        ("~/.claude/rules/r.md", rule),
    ]);
    sandbox
        .run("init --global --yes --tools claude,codex,copilot")
        .exits(0);
    assert_eq!(hosts_with(&sandbox, "--global", "r"), ["claude", "codex"]);
}

#[test]
fn codex_switches_a_skill_off_only_in_the_personal_config() {
    let sandbox = Sandbox::set_up(&[(
        ".agents/skills/ship/SKILL.md",
        &crate::sandbox::skill("ship", "Go."),
    )]);
    let here = sandbox.path(".agents/skills/ship/SKILL.md");
    for (config, selector, has_it) in [
        (".codex/config.toml", "name = \"ship\"".to_owned(), true),
        ("~/.codex/config.toml", "name = \"ship\"".to_owned(), false),
        ("~/.codex/config.toml", format!("path = {here:?}"), false),
        (
            "~/.codex/config.toml",
            "path = \"/other/ship/SKILL.md\"".to_owned(),
            true,
        ),
    ] {
        sandbox.write(
            config,
            format!("[[skills.config]]\n{selector}\nenabled = false\n"),
        );
        assert_eq!(
            hosts_with(&sandbox, "", "ship").contains(&"codex".into()),
            has_it,
            "{config} {selector}"
        );
    }
}

#[test]
fn a_lasting_limit_is_shown_once_and_a_ban_that_travels_is_not_called_missing() {
    let agent =
        |name: &str| format!("---\nname: {name}\ndescription: Looks.\ntools: Read\n---\n\nLook.\n");
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "# Shop\n"),
        (".claude/agents/scout.md", &agent("scout")),
        (".claude/agents/old.md", &agent("old")),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Agent(old)"]}}"#,
        ),
    ]);
    let first = sandbox
        .run("init --yes --tools claude,codex")
        .says("restriction-lost");
    assert!(!first.stdout.contains("not in force"), "{}", first.stdout);
    sandbox.append("CLAUDE.md", "More.\n");
    assert!(
        sandbox
            .findings("sync --dry-run")
            .concat()
            .contains("restriction-lost")
    );
    assert!(
        !sandbox
            .run("sync")
            .says("1 warning")
            .stdout
            .contains("restriction-lost")
    );
    sandbox.run("check").says("restriction-lost");
}

#[test]
fn uninstall_names_a_mirror_that_stays_for_an_added_line() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "# Shop\n")]);
    sandbox.append("AGENTS.md", "Mine.\n");
    sandbox.run("uninstall").exits(0).says("AGENTS.md stays");
    assert_eq!(sandbox.read("AGENTS.md"), "Mine.\n");
}

#[test]
fn a_server_that_only_its_own_host_can_start_is_named() {
    let servers = r#"{"mcp": {"oc": {"type": "local", "command": ["oc"], "environment": {"T": "{file:~/token}"}}}}"#;
    Sandbox::new(&[("opencode.json", servers)])
        .run("init --yes --tools claude")
        .says("only OpenCode gets");
}

#[test]
fn the_fix_for_a_name_in_the_wrong_case_runs_whether_or_not_git_tracks_the_file() {
    for step in ["true", "git add -A"] {
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Text.\n")]);
        sandbox.write(
            ".agents/skills/s/skill.md",
            "---\nname: s\ndescription: Goes.\n---\nGo.\n",
        );
        sandbox.sh(step);
        let report = sandbox.json("check");
        sandbox.sh(report["findings"][0]["fix"].as_str().unwrap());
        assert!(sandbox.has(".agents/skills/s/SKILL.md"), "{step}");
    }
}
