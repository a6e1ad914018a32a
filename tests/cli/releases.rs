//! What a released binary stored still opens whole. `tests/releases/record.sh` made the files.

use crate::sandbox::{REPOSITORY, Sandbox, assert_same, snapshot};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};

const RELEASE: &str = "0.1.0";

fn stored(path: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/releases").join(path)
}

/// The released project, with its local state and journal.
fn released() -> Sandbox {
    let sandbox = Sandbox::without_git(&[]);
    // A run and its undo leave the folder in which this path's state is kept.
    sandbox.sh("agentlay init && agentlay undo");
    let state = fs::read_dir(sandbox.path("~/state/agentlay/projects"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let release = stored(RELEASE);
    sandbox.sh(&format!(
        "cp -RP '{0}'/project/. . && cp -RP '{0}'/state/. '{1}'",
        release.display(),
        state.display()
    ));
    for journal in fs::read_dir(state.join("journal"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let text = fs::read_to_string(&journal).unwrap();
        let (index, data) = text.split_once('\n').unwrap();
        let index = index
            .replace("{project}", sandbox.root.to_str().unwrap())
            .replace("{state}", state.to_str().unwrap());
        fs::write(journal, format!("{index}\n{data}")).unwrap();
    }
    sandbox
}

/// Compares bytes alone: a checkout gives files other modes than a run does.
fn assert_as_before(sandbox: &Sandbox) {
    let bytes = |root: &Path| {
        snapshot(root)
            .into_iter()
            .map(|(path, (_, bytes))| (path, (0, bytes)))
            .collect()
    };
    assert_same(&bytes(&stored("before")), &bytes(&sandbox.root));
}

#[test]
fn check_passes_and_sync_writes_nothing_with_or_without_history() {
    let sandbox = released();
    sandbox.sh("git init -qb main");
    sandbox.commit();
    for checkout in [&released(), &sandbox, &sandbox.cloned("--depth 1")] {
        let before = checkout.snapshot();
        checkout.run("check").exits(0);
        checkout.run("sync").exits(0).says("Nothing to do");
        assert_same(&before, &checkout.snapshot());
    }
}

#[test]
fn the_record_of_the_last_write_still_tells_an_edit_from_a_stale_copy() {
    let sandbox = released();
    sandbox.edit("AGENTS.md", "Use tabs.", "Use spaces.");
    sandbox.edit("CLAUDE.md", "Run the tests.", "Run all tests.");
    sandbox.edit(
        ".agents/skills/ship/SKILL.md",
        "Run `run.sh`.",
        "Run it twice.",
    );
    sandbox.edit(".claude/agents/scout.md", "Look around.", "Look closely.");
    sandbox.edit(".mcp.json", "--quiet", "--loud");
    sandbox.settle("sync");
    for (path, text) in [
        ("docs/style.md", "Use spaces."),
        ("GEMINI.md", "Run all tests."),
        (".claude/skills/ship/SKILL.md", "Run it twice."),
        (".codex/agents/scout.toml", "Look closely."),
        ("opencode.json", "--loud"),
    ] {
        assert_eq!(sandbox.count(path, text), 1, "{path}");
    }
}

#[test]
fn undo_takes_back_each_released_run() {
    let sandbox = released();
    sandbox.run("undo").exits(0).says("as before `sync`");
    sandbox.run("undo").exits(0).says("as before `new`");
    sandbox.run("undo").exits(0).says("as before `init`");
    sandbox.edit("docs/style.md", "\nShip on Fridays.\n", "");
    assert_as_before(&sandbox);
}

#[test]
fn uninstall_gives_the_bytes_back() {
    let sandbox = released();
    sandbox.sh("agentlay undo && rm -r docs/work");
    sandbox.edit("docs/style.md", "\nShip on Fridays.\n", "");
    sandbox.run("uninstall").exits(0);
    assert_as_before(&sandbox);
}

/// Each field of `old` is in `new`, with a value of the same type.
#[track_caller]
fn assert_has_fields(old: &Value, new: &Value, place: &str) {
    assert_eq!(
        std::mem::discriminant(old),
        std::mem::discriminant(new),
        "{place}"
    );
    for (key, value) in old.as_object().into_iter().flatten() {
        assert_has_fields(
            value,
            new.get(key)
                .unwrap_or_else(|| panic!("{place}.{key} is gone")),
            key,
        );
    }
    if let Some(first) = old.get(0) {
        assert_has_fields(first, &new[0], place);
    }
}

#[test]
fn the_json_keeps_its_fields_its_verdict_and_its_changes() {
    let sandbox = released();
    for command in ["check", "status", "sync", "list", "uninstall --dry-run"] {
        let name = command.split(' ').next().unwrap();
        let old: Value = serde_json::from_slice(
            &fs::read(stored(&format!("{RELEASE}/json/{name}.json"))).unwrap(),
        )
        .unwrap();
        let new = sandbox.json(command);
        assert_has_fields(&old, &new, command);
        let changes = |report: &Value| {
            let changes = report["changes"].as_array().unwrap().iter();
            changes
                .map(|change| format!("{} {}", change["action"], change["path"]))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            (&old["verdict"], &old["work"], changes(&old)),
            (&new["verdict"], &new["work"], changes(&new))
        );
    }
}

#[test]
fn what_the_release_got_wrong_is_replaced_and_what_it_lacked_waits_for_update() {
    let sandbox = Sandbox::without_git(&[]);
    sandbox.sh(&format!(
        "cp -RP '{}'/project/. .",
        stored("0.1.0-faults").display()
    ));
    sandbox.settle("sync");
    for (path, text) in [
        ("AGENTS.md", "(docs/names.md)"),
        (".opencode/agents/build-custom.md", "bash: deny"),
        (".gemini/agents/build.md", "$LOG_DIR"),
        (".codex/config.toml", "localhost"),
        ("opencode.json", ":-north"),
    ] {
        assert_eq!(sandbox.count(path, text), 1, "{path}");
    }
    let state = || {
        (
            sandbox.count(".codex/config.toml", "[mcp_servers.renamed]"),
            sandbox.has(".gemini/commands/work.toml"),
        )
    };
    assert!(state() == (0, true) && !sandbox.has(".opencode/agents/build.md"));
    sandbox.settle("update");
    assert_eq!(state(), (1, false));
}
