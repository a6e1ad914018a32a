//! Two accounts on one machine.

use crate::launch::{SECRET, servers};
use crate::sandbox::{Sandbox, skill};

const WORK: &str = "export CLAUDE_CONFIG_DIR=~/work/claude CODEX_HOME=~/work/codex OPENCODE_CONFIG_DIR=~/work/opencode;";
const WORK_SECRET: &str = "sk-live-Wrk987Zyx654Ewq321Ytr";

fn before_the_second() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "Say hobby.\n"),
        (
            "~/.claude/skills/play/SKILL.md",
            &skill("play", "Say hobby."),
        ),
        ("~/.claude.json", &servers("echo $KEY", SECRET)),
        ("~/work/claude/CLAUDE.md", "Say office.\n"),
        (
            "~/work/claude/skills/toil/SKILL.md",
            &skill("toil", "Say office."),
        ),
        (
            "~/work/claude/.claude.json",
            &servers("echo $KEY", WORK_SECRET),
        ),
    ]);
    sandbox.run("init --global --yes --tools all").exits(0);
    sandbox
}

fn with_both() -> Sandbox {
    let sandbox = before_the_second();
    sandbox
        .sh(&format!(
            "{WORK} agentlay init --global --account work --yes --tools all"
        ))
        .says("sync --global --account default");
    sandbox.run("sync --global").exits(0);
    sandbox
}

fn holders(sandbox: &Sandbox, word: &str) -> Vec<String> {
    let found = sandbox
        .try_sh(&format!(
            "cd; grep -rl '{word}' . --exclude-dir=state | sort"
        ))
        .stdout;
    found.lines().map(|line| line[2..].to_owned()).collect()
}

#[test]
fn each_account_has_its_own_folders_and_no_text_crosses() {
    let sandbox = with_both();
    let office = [
        "claude/CLAUDE.md",
        "claude/skills/toil/SKILL.md",
        "codex/AGENTS.md",
        "codex/skills/toil/SKILL.md",
        "opencode/AGENTS.md",
        "opencode/skills/toil/SKILL.md",
    ];
    assert_eq!(
        holders(&sandbox, "Say office"),
        office.map(|file| format!("work/{file}"))
    );
    let hobby = holders(&sandbox, "Say hobby");
    assert!(
        hobby
            .iter()
            .all(|file| !file.starts_with("work/") && !file.starts_with(".agents/")),
        "{hobby:?}"
    );
    assert!(hobby.contains(&".codex/skills/play/SKILL.md".to_owned()));
    for prefix in [
        WORK,
        "",
        "set -- --account work;",
        &format!("{WORK} set -- --account default;"),
    ] {
        sandbox.untouched(|| {
            sandbox
                .sh(&format!("{prefix} agentlay sync --global \"$@\""))
                .says("Nothing to do")
        });
    }
    sandbox
        .sh(&format!("{WORK} agentlay check --global --verbose"))
        .says("Gemini CLI has no folder of its own");
}

#[test]
fn the_variables_pick_the_account_for_every_command() {
    let sandbox = with_both();
    sandbox.edit("~/work/codex/AGENTS.md", "office", "office twice");
    sandbox.sh("CODEX_HOME=~/work/codex agentlay new --global skill:report");
    assert_eq!(sandbox.count("~/work/claude/CLAUDE.md", "twice"), 1);
    assert!(
        holders(&sandbox, "name: report")
            .iter()
            .all(|file| file.starts_with("work/"))
    );
    sandbox.sh(&format!("{WORK} agentlay undo --global"));
    assert_eq!(holders(&sandbox, "name: report"), [""; 0]);
    sandbox
        .try_sh("CLAUDE_CONFIG_DIR=~/work/claude agentlay sync --global")
        .exits(2)
        .says("CODEX_HOME does not name that account's folder");
    sandbox
        .run("sync --account wrok")
        .exits(2)
        .says("did you mean \"work\"");
}

#[test]
fn launch_gives_each_host_the_secret_of_its_own_account() {
    let sandbox = with_both();
    assert_eq!(
        sandbox.count(
            "~/work/codex/config.toml",
            r#"["launch", "--account", "work", "vault"]"#
        ),
        1
    );
    assert_eq!(
        sandbox.count(
            "~/.codex/config.toml",
            r#"["launch", "--account", "default", "vault"]"#
        ),
        1
    );
    for (script, secret) in [
        (
            "unset CODEX_HOME; agentlay launch --account work vault".to_owned(),
            WORK_SECRET,
        ),
        (
            format!("{WORK} agentlay launch --account default vault"),
            SECRET,
        ),
        (format!("{WORK} agentlay launch vault"), WORK_SECRET),
    ] {
        assert_eq!(sandbox.sh(&script).stdout.trim(), secret);
    }
    // OpenCode reads its usual config under every account.
    sandbox
        .try_sh(&format!(
            "{WORK} OPENCODE=1 agentlay launch --account default vault"
        ))
        .exits(2);
}

#[test]
fn a_call_from_before_the_second_account_stays_the_firsts_and_a_copy_of_it_is_named() {
    let sandbox = before_the_second();
    assert_eq!(
        sandbox.count("~/.codex/config.toml", "AGENTLAY_ACCOUNT = \"default\""),
        1
    );
    sandbox.sh(&format!("mkdir ~/work/codex; cp ~/.codex/config.toml ~/work/codex; {WORK} agentlay init --account work --yes --tools claude,codex")).says("that account's secrets");
    assert_eq!(
        sandbox
            .sh(&format!(
                "{WORK} AGENTLAY_ACCOUNT=default agentlay launch vault"
            ))
            .stdout
            .trim(),
        SECRET
    );
}

#[test]
fn a_place_that_both_accounts_use_is_named_and_left_alone() {
    for link in [
        "ln -s ~/.codex ~/work/codex",
        "mkdir ~/work/codex; ln -s ~/.codex/AGENTS.md ~/.agents/skills ~/work/codex",
        "rm ~/work/claude/CLAUDE.md; ln -s ~/.claude/CLAUDE.md ~/work/claude",
    ] {
        let sandbox = before_the_second();
        sandbox.sh(link);
        let before = holders(&sandbox, "Say hobby");
        sandbox
            .sh(&format!(
                "{WORK} agentlay init --global --account work --yes --tools claude,codex --verbose"
            ))
            .says("left alone");
        assert_eq!(holders(&sandbox, "Say hobby"), before, "{link}");
        assert!(
            holders(&sandbox, "Say office")
                .iter()
                .all(|file| file.starts_with("work/")),
            "{link}"
        );
    }
}

#[test]
fn an_account_needs_a_folder_of_its_own_and_can_gain_another() {
    let sandbox = before_the_second();
    sandbox.untouched(|| {
        sandbox
            .run("init --global --account work --yes")
            .exits(2)
            .says("no other account uses")
    });
    sandbox.sh("CLAUDE_CONFIG_DIR=~/work/claude agentlay init --global --account work --yes --tools claude,codex");
    assert!(!sandbox.has("~/work/codex"));
    sandbox.sh(&format!("{WORK} agentlay init --global --yes"));
    assert_eq!(sandbox.count("~/work/codex/AGENTS.md", "office"), 1);
    sandbox.run("uninstall --account work").exits(0);
    assert_eq!(holders(&sandbox, "Say office").len(), 2);
    sandbox.untouched(|| sandbox.run("sync --global").exits(0));
}

#[test]
fn a_packs_skills_stay_with_the_account_that_added_them() {
    let sandbox = before_the_second();
    for name in ["early", "late"] {
        sandbox.write(
            &format!("~/{name}/skills/{name}/SKILL.md"),
            skill(name, "Say diary.\n\nOne.\n\nTwo."),
        );
    }
    sandbox.sh("agentlay add --global ~/early");
    sandbox.edit("~/.agents/skills/early/SKILL.md", "One.", "In the source.");
    sandbox.edit("~/.claude/skills/early/SKILL.md", "Two.", "In the copy.");
    sandbox.sh(&format!(
        "{WORK} agentlay init --account work --yes --tools all"
    ));
    sandbox.run("sync --global").exits(0);
    sandbox.sh("agentlay add --global ~/late");
    sandbox.edit(
        "~/early/skills/early/SKILL.md",
        "Say diary.",
        "Say diary again.",
    );
    sandbox.run("update --global").exits(0);

    let has_it = holders(&sandbox, "Say diary");
    let is_shared = |file: &String| file.starts_with("work/") || file.starts_with(".agents/");
    assert!(!has_it.iter().any(is_shared), "{has_it:?}");
    assert!(sandbox.has("~/.codex/skills/late/SKILL.md"));
    for words in ["again", "In the source.", "In the copy."] {
        assert_eq!(sandbox.count("~/.codex/skills/early/SKILL.md", words), 1);
    }
    sandbox.untouched(|| sandbox.run("sync --global").exits(0));
    sandbox.run("check --global").exits(0);
    sandbox.run("outdated --global").exits(0);

    sandbox.run("remove --global late").exits(0);
    assert_eq!(
        holders(&sandbox, "name: late"),
        ["late/skills/late/SKILL.md"]
    );
}

#[test]
fn an_account_is_told_of_entries_for_which_it_has_no_folder() {
    let sandbox = before_the_second();
    sandbox.write("~/pack/rules/logs.md", "Never log tokens.\n");
    sandbox.sh("CODEX_HOME=~/work/codex agentlay init --account work --yes --tools codex");
    let named = sandbox.try_sh("agentlay add ~/pack --account work --only rule:logs");
    named.exits(1).says("CLAUDE_CONFIG_DIR");
    sandbox
        .sh("agentlay add ~/pack --account work --all")
        .says("rule:logs of the pack pack is not installed");
}

#[test]
fn a_mirror_of_rules_names_its_own_accounts_folder() {
    let sandbox = before_the_second();
    sandbox.sh("rm ~/work/claude/CLAUDE.md");
    sandbox.write("~/work/claude/rules/logs.md", "Never log tokens.\n");
    sandbox.sh(&format!(
        "{WORK} agentlay init --account work --yes --tools claude,codex"
    ));
    assert_eq!(
        sandbox.count("~/work/codex/AGENTS.md", "`~/work/claude/rules`"),
        1
    );
}

#[test]
fn an_edit_of_a_packs_skill_wins_over_the_plain_file_from_another_machine() {
    let sandbox = before_the_second();
    let text = skill("notes", "One.");
    sandbox.write("~/pack/skills/notes/SKILL.md", &text);
    sandbox.sh("agentlay add --global ~/pack");
    sandbox.edit("~/.agents/skills/notes/SKILL.md", "One.", "Mine.");
    sandbox.run("sync --global").exits(0);
    sandbox.sh(&format!(
        "{WORK} agentlay init --account work --yes --tools all"
    ));
    sandbox.sh("agentlay sync --global");
    sandbox.sh("cp ~/.config/agentlay/agentlay.lock ~/new.lock && agentlay undo --global");
    sandbox.sh("cp ~/new.lock ~/.config/agentlay/agentlay.lock");
    let moved = "~/.config/agentlay/skills/notes/SKILL.md";
    sandbox.write(moved, skill("notes", "Theirs."));
    sandbox.untouched(|| {
        sandbox
            .run("sync --global")
            .exits(1)
            .says("both files were edited")
    });
    sandbox.write(moved, &text);
    sandbox.run("sync --global").exits(0);
    assert!(!sandbox.has("~/.agents/skills/notes"));
    assert_eq!(sandbox.count("~/.claude/skills/notes/SKILL.md", "Mine."), 1);
}

#[test]
fn undo_brings_an_account_back_and_never_takes_back_another_accounts_run() {
    let sandbox = with_both();
    sandbox.run("new --global rule:mine").exits(0);
    sandbox.sh(&format!("{WORK} agentlay uninstall --global --yes"));
    sandbox.untouched(|| {
        sandbox
            .try_sh(&format!("{WORK} agentlay undo --global"))
            .exits(1)
    });
    sandbox.sh(&format!("{WORK} agentlay undo --account work"));
    assert!(sandbox.has("~/work/codex/AGENTS.md") && sandbox.has("~/.claude/rules/mine.md"));
}

#[test]
fn a_suggested_command_names_the_first_account_in_another_accounts_shell() {
    let sandbox = with_both();
    sandbox.sh("echo More. >> ~/.claude/CLAUDE.md");
    let report = sandbox
        .try_sh(&format!("{WORK} agentlay check --account default --json"))
        .json();
    let next = report["next"][0]["command"].as_str().unwrap();
    sandbox.sh(&format!(
        "{WORK} {next} && agentlay check --account default"
    ));
}
