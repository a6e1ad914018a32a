//! What a program needs from the JSON: the next step, commands that run unchanged, and a compact form.

use crate::sandbox::{Sandbox, skill};
use serde_json::{Value, json};

fn commands(report: &Value) -> Vec<&str> {
    report["next"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["command"].as_str())
        .collect()
}

#[test]
fn each_result_that_leaves_something_to_do_says_what() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n")]);
    assert_eq!(commands(&sandbox.json("sync")), ["agentlay init"]);
    assert_eq!(
        commands(&sandbox.json("sync --nonsense")),
        ["agentlay sync --help"]
    );
    for arguments in [
        "init --dry-run",
        "init --tools all",
        "new top",
        "status",
        "new skill:ship",
        "rename skill:ship send",
        "wire",
        "undo",
        "uninstall",
    ] {
        assert_ne!(sandbox.json(arguments)["next"], json!([]), "{arguments}");
    }
    sandbox.settle("init");
    assert_eq!(sandbox.json("sync")["next"], json!([]));
    sandbox.append("CLAUDE.md", "\nTwo.\n");
    assert_eq!(commands(&sandbox.json("status")), ["agentlay sync"]);
}

#[test]
fn a_command_in_next_mends_the_project_from_where_the_run_was_started() {
    for spoil in [
        "echo Two. >> CLAUDE.md",
        "sed -i s/One/Uno/ 'my docs/CLAUDE.md'; sed -i s/One/Eins/ 'my docs/AGENTS.md'; sed -i s/One/Un/ CLAUDE.md; sed -i s/One/Een/ AGENTS.md",
        "printf '[features]\\na = true\\n[features]\\nb = true\\n' > .codex/config.toml",
    ] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "One.\n"),
            ("my docs/CLAUDE.md", "One.\n"),
            (".claude/agents/a.md", &skill("a", "A.")),
        ]);
        sandbox.sh(&format!("{spoil}; ln -s \"$PWD\" ~/'the shop'"));
        let check = || {
            sandbox
                .try_sh("cd; agentlay -C 'the shop' check --json")
                .json()
        };
        for _ in 0..3 {
            if let Some(command) = commands(&check())
                .last()
                .filter(|_| check()["verdict"] == "fail")
            {
                assert_ne!(
                    sandbox.try_sh(&format!("cd; {command}")).status,
                    2,
                    "{command}"
                );
            }
        }
        assert_eq!(check()["verdict"], "pass", "{spoil}");
    }
}

#[test]
fn the_compact_form_is_the_same_object_on_one_line_without_diffs() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n")]);
    let (mut whole, compact) = (
        sandbox.json("init --tools all --dry-run"),
        sandbox.run("init --tools all --dry-run --compact"),
    );
    assert!(compact.stdout.lines().count() == 1 && compact.stdout.len() < 6000);
    for change in whole["changes"].as_array_mut().unwrap() {
        change.as_object_mut().unwrap().remove("diff").unwrap();
    }
    assert_eq!(compact.json(), whole);
}

#[test]
fn status_lists_the_open_tasks() {
    let sandbox = Sandbox::set_up(&[
        (
            "docs/work/top/brief.md",
            "## Goal\n\nShort.\n\n## Acceptance criteria\n\n- AC1: Two lines.\n",
        ),
        (
            "docs/work/top/plan.md",
            "## Tasks\n\n- [x] T1: Parse it. (covers: AC1)\n- [ ] T2: Cut the output.\n",
        ),
    ]);
    assert_eq!(
        sandbox.json("status")["work"][0]["open_tasks"],
        json!([{"id": "T2", "line": 4, "text": "Cut the output."}])
    );
    sandbox.run("status").says("[ ] T2: Cut the output.");
}

#[test]
fn explain_describes_a_code_in_the_words_of_the_manual() {
    let sandbox = Sandbox::new(&[]);
    let manual =
        std::fs::read_to_string(format!("{}/docs/findings.md", crate::sandbox::REPOSITORY))
            .unwrap();
    let report = sandbox.json("explain mirror-conflict");
    assert!(manual.contains(&format!(
        "### mirror-conflict\n\n{}\n",
        report["text"].as_str().unwrap()
    )));
    let shown = sandbox
        .run("explain mirror-conflict")
        .exits(0)
        .says("Example. ")
        .says("Fix. ")
        .stdout;
    assert!(shown.lines().all(|line| line.chars().count() < 80));
    sandbox
        .run("explain mirror-conflcit")
        .exits(2)
        .says("did you mean \"mirror-conflict\"");
}

#[test]
fn among_several_questions_each_command_answers_only_its_own() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n"), ("my api/CLAUDE.md", "One.\n")]);
    sandbox.sh("sed -i s/One/Uno/ CLAUDE.md */CLAUDE.md; sed -i s/One/Eins/ AGENTS.md */AGENTS.md");
    let report = sandbox.try_sh("cd 'my api' && agentlay sync --json").json();
    let answers = Vec::from_iter(
        commands(&report)
            .into_iter()
            .filter(|command| command.ends_with("copy")),
    );
    assert_eq!(answers.len(), 2);
    sandbox.try_sh(&format!("cd 'my api' && {}", answers[0]));
    assert_eq!(
        (
            sandbox.count("CLAUDE.md", "Eins"),
            sandbox.count("my api/CLAUDE.md", "Uno")
        ),
        (1, 1)
    );
}

#[test]
fn a_guessed_command_line_is_answered_with_the_right_form() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n")]);
    for (arguments, hint) in [
        ("check --fix", "`agentlay sync`"),
        ("sync --force", "--prefer source"),
        ("new skill ship", "KIND:NAME"),
        ("new mcp:db npx db", "after `--`"),
        ("init --tools claude codex", "commas"),
        ("init --tools claude-code", "did you mean \"claude\""),
    ] {
        sandbox.untouched(|| sandbox.run(arguments).exits(2).says(hint));
    }
    sandbox
        .run("explain no-project")
        .exits(0)
        .says("has not run here");
}

#[test]
fn a_question_from_init_is_answered_by_the_same_init() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Text.\n"),
        ("shared.md", "Shared.\n"),
        ("pkg/CLAUDE.md", "Own.\n\n@../shared.md\n"),
    ]);
    let asked = sandbox
        .run("-C . init pkg --yes --tools all --compact")
        .exits(1);
    let asked: serde_json::Value = serde_json::from_str(&asked.stdout).unwrap();
    let command = asked["next"][0]["command"].as_str().unwrap();
    assert_eq!(
        command,
        "agentlay -C . init pkg --yes --tools all --prefer source"
    );
    sandbox.sh(command);
    assert!(sandbox.has("pkg/.agents/agentlay.toml") && sandbox.has("pkg/GEMINI.md"));
}

#[test]
fn a_suggested_command_works_on_the_project_that_the_run_was_about() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Top.\n"),
        ("api/CLAUDE.md", "Api.\n"),
        ("web/claude.md", "Web.\n"),
    ]);
    sandbox
        .run("init api --yes")
        .says("agentlay -C api init --tools claude");
    let report: serde_json::Value =
        serde_json::from_str(&sandbox.try_sh("cd web && agentlay check --json").stdout).unwrap();
    let commands = report["next"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["command"].as_str());
    let rename = commands
        .into_iter()
        .find(|command| command.contains(" mv "))
        .unwrap();
    sandbox.sh(&format!("cd web && {rename}"));
    assert!(sandbox.has("web/CLAUDE.md"));

    sandbox.sh("git init -q ~/other");
    let wired = sandbox.sh(&format!(
        "cd ~/other && agentlay -C {} wire --json",
        sandbox.path("").display()
    ));
    let wired: serde_json::Value = serde_json::from_str(&wired.stdout).unwrap();
    let channel = wired["channels"]
        .as_array()
        .unwrap()
        .iter()
        .find(|channel| channel["id"] == "git-pre-commit");
    sandbox.sh(&format!(
        "cd ~/other && {}",
        channel.unwrap()["command"].as_str().unwrap()
    ));
    assert!(sandbox.has(".git/hooks/pre-commit") && !sandbox.has("~/other/.git/hooks/pre-commit"));
}

#[test]
fn the_command_in_an_error_about_a_personal_entry_stays_personal() {
    let sandbox = Sandbox::new(&[(
        "~/.claude/skills/ship/SKILL.md",
        &crate::sandbox::skill("ship", "Go."),
    )]);
    sandbox.settle("init --global --tools claude");
    sandbox
        .run("remove ship --global")
        .exits(2)
        .says("agentlay remove --global skill:ship");
}

#[test]
fn a_warning_or_a_stale_listing_has_a_next_step() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox.write(
        ".claude/agents/scout.md",
        crate::sandbox::skill("scout", "Look."),
    );
    assert_eq!(
        sandbox.json("list scout")["next"][0]["command"],
        "agentlay check"
    );
    sandbox.write(
        ".claude/agents/scout.md",
        "---\nname: scout\n---\n\nLook.\n",
    );
    assert!(
        sandbox.json("sync")["next"]
            .to_string()
            .contains("scout.md")
    );
}

#[test]
fn explain_knows_the_reasons_that_list_gives() {
    Sandbox::new(&[])
        .run("explain variable-not-set")
        .exits(0)
        .says("environment variable");
}

#[test]
fn the_step_after_an_error_keeps_the_folder_that_was_named() {
    let sandbox = Sandbox::new(&[("app/README.md", "Text.\n")]);
    let ran = sandbox.run("-C app check --compact").exits(2);
    assert!(
        ran.stdout.contains(r#""command":"agentlay -C app init""#),
        "{}",
        ran.stdout
    );
}
