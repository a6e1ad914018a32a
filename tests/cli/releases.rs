//! This version can still read everything that earlier releases stored. `tests/releases/record.sh` made the files.

mod fixture;

use crate::sandbox::{Sandbox, Snapshot, assert_same};
use fixture::{Fixture, Released, stored};
use serde_json::Value;
use std::fs;

const PACK_FILE: &str = ".agents/skills/review/SKILL.md";

/// Makes a module with one test for each of the named fixtures.
macro_rules! for_fixtures {
    ($test:ident: $($name:ident)*) => {
        mod $test {
            $(
                #[test]
                fn $name() {
                    super::$test(for_fixtures!(@fixture $name));
                }
            )*
        }
    };
    (@fixture plain_0_1) => { &super::fixture::PLAIN_0_1 };
    (@fixture plain) => { &super::fixture::PLAIN };
    (@fixture ignored) => { &super::fixture::IGNORED };
    (@fixture pack) => { &super::fixture::PACK };
    (@fixture local) => { &super::fixture::LOCAL };
    (@fixture global) => { &super::fixture::GLOBAL };
}

fn changed(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    let mut paths: Vec<String> = before.keys().chain(after.keys()).cloned().collect();
    paths.retain(|path| before.get(path) != after.get(path));
    paths.sort();
    paths.dedup();
    paths
}

/// Whether a person wrote the file and no output goes into it, in the fixtures of 0.1.0.
fn is_source(path: &str) -> bool {
    [
        "CLAUDE.md",
        "api/CLAUDE.md",
        "docs/",
        ".mcp.json",
        ".claude/",
        ".agents/agentlay.toml",
    ]
    .iter()
    .any(|start| path.starts_with(start))
}

#[track_caller]
fn assert_no_source_changed(before: &Snapshot, after: &Snapshot) {
    let mut sources = changed(before, after);
    sources.retain(|path| is_source(path));
    assert!(sources.is_empty(), "sources were changed: {sources:?}");
}

#[track_caller]
fn assert_format_2(released: &Released) {
    let lock = released.read(released.lock());
    assert!(
        lock.lines().any(|line| line == "format = 2"),
        "the lock is not in format 2"
    );
}

/// A checkout that has not run this release yet, and has pulled the lock of a teammate who has.
fn after_a_teammates_upgrade(fixture: &'static Fixture) -> Released {
    let mine = fixture.open();
    let theirs = mine.elsewhere("");
    theirs.run("sync").exits(0);
    mine.pull(&theirs);
    mine
}

for_fixtures!(the_first_sync_changes_only_the_lock_and_a_corrected_output: plain ignored pack local global);
fn the_first_sync_changes_only_the_lock_and_a_corrected_output(fixture: &'static Fixture) {
    let mut checkouts = vec![fixture.open()];
    if !fixture.is_home() && !fixture.is_local() {
        checkouts.push(fixture.open());
        checkouts[1].commit();
    }
    for released in checkouts {
        let before = released.files();
        let status = || released.sandbox.try_sh("git status --porcelain").stdout;
        let status_before = status();
        assert_only_the_subagent_is_stale(&released);
        released.settle("sync");
        let mut files = changed(&before, &released.files());
        files.retain(|file| file != CORRECTED);
        assert_eq!(files, [released.lock()]);
        assert_format_2(&released);
        assert_eq!(
            status()
                .replace(" M .agents/agentlay.lock\n", "")
                .replace(&format!(" M {CORRECTED}\n"), ""),
            status_before
        );
    }
}

/// The output that differs from the release's: this read-only subagent's prompt now states its limit, because Codex
/// does not enforce it.
const CORRECTED: &str = ".codex/agents/scout.toml";

fn assert_only_the_subagent_is_stale(released: &Released) {
    let report = released
        .sandbox
        .untouched(|| released.run("check --json").json());
    let findings = report["findings"].as_array().unwrap().iter();
    for error in findings.filter(|finding| finding["severity"] == "error") {
        assert!(
            error["path"].as_str().unwrap().ends_with(CORRECTED),
            "{error}"
        );
    }
}

for_fixtures!(a_clone_writes_the_same_lock: plain ignored pack global);
fn a_clone_writes_the_same_lock(fixture: &'static Fixture) {
    let first = fixture.open();
    let clone = first.elsewhere("--depth 1");
    if !fixture.is_home() {
        assert_only_the_subagent_is_stale(&clone);
    }
    first.settle("sync");
    clone.settle("sync");
    assert_eq!(clone.read(clone.lock()), first.read(first.lock()));
    if !fixture.is_home() {
        let status = clone.sandbox.sh("git status --porcelain").stdout;
        assert_eq!(
            status.replace(&format!(" M {CORRECTED}\n"), ""),
            " M .agents/agentlay.lock\n"
        );
    }
    assert_format_2(&clone);
}

#[test]
fn the_first_sync_changes_no_source_of_0_1_with_or_without_history() {
    let committed = fixture::PLAIN_0_1.open();
    let clone = committed.elsewhere("--depth 1");
    let checkouts = [fixture::PLAIN_0_1.open(), committed, clone];
    for released in &checkouts {
        let before = released.files();
        assert_only_the_subagent_is_stale(released);
        released.settle("sync");
        assert_no_source_changed(&before, &released.files());
    }
    checkouts.iter().for_each(assert_format_2);
}

/// Edits copies and their sources in different places. Only a known earlier version can merge those.
fn assert_edits_merge(released: &Released) {
    let instructions = released.either("CLAUDE.md", ".claude/CLAUDE.md");
    let style = released.either("docs/style.md", ".claude/style.md");
    let mirror = released.either("GEMINI.md", ".gemini/GEMINI.md");
    let servers = released.either(".mcp.json", ".claude.json");
    let (subagent, translation) = (".claude/agents/scout.md", ".codex/agents/scout.toml");
    released.edit(instructions, "Run the tests.", "Run all tests.");
    released.edit(mirror, "Fridays", "Mondays");
    released.edit(subagent, "Look around.", "Look closely.");
    released.edit(translation, "Finds things.", "Finds files.");
    released.edit(".claude/skills/ship/run.sh", "shipped", "done");
    released.edit(".agents/skills/ship/SKILL.md", "Run `run.sh`.", "Run it.");
    released.edit(servers, "--quiet", "--loud");
    if released.fixture.is_local() {
        // The sources are tracked, and --local changes those only when it is told to.
        let before = released.files();
        released.run("sync").exits(1);
        assert_same(&before, &released.files());
        released.settle("sync --prefer copy");
    } else {
        released.settle("sync");
    }
    for (path, text) in [
        (instructions, "Run all tests."),
        (mirror, "Run all tests."),
        (style, "Mondays"),
        (mirror, "Mondays"),
        (subagent, "Finds files."),
        (translation, "Look closely."),
        (".gemini/agents/scout.md", "Finds files."),
        (".gemini/agents/scout.md", "Look closely."),
        (".claude/skills/ship/SKILL.md", "Run it."),
        (".agents/skills/ship/run.sh", "done"),
        (".codex/config.toml", "--loud"),
    ] {
        let count = released.read(path).matches(text).count();
        assert_eq!(count, 1, "{text} in {path}");
    }
}

for_fixtures!(the_record_tells_an_edit_from_a_stale_copy: plain_0_1 plain ignored pack local global);
fn the_record_tells_an_edit_from_a_stale_copy(fixture: &'static Fixture) {
    assert_edits_merge(&fixture.open());
}

for_fixtures!(the_record_survives_the_first_sync: plain_0_1 plain ignored pack local global);
fn the_record_survives_the_first_sync(fixture: &'static Fixture) {
    let released = fixture.open();
    released.run("sync").exits(0);
    assert_edits_merge(&released);
}

// Under --local no lock is shared, so none can be pulled.
for_fixtures!(the_record_serves_under_a_pulled_lock: plain_0_1 plain ignored pack global);
fn the_record_serves_under_a_pulled_lock(fixture: &'static Fixture) {
    assert_edits_merge(&after_a_teammates_upgrade(fixture));
}

/// Deletes a subagent, a skill, a server and, where there is one, a deny rule.
fn delete_sources(released: &Released) {
    let path = |path: &str| released.sandbox.path(&released.at(path));
    fs::remove_file(path(".claude/agents/scout.md")).unwrap();
    fs::remove_dir_all(path(".claude/skills/ship")).unwrap();
    let servers = released.either(".mcp.json", ".claude.json");
    let mut config: Value = serde_json::from_str(&released.read(servers)).unwrap();
    let entries = config["mcpServers"].as_object_mut().unwrap();
    entries.shift_remove("notes").unwrap();
    fs::write(path(servers), format!("{config:#}\n")).unwrap();
    if path(".claude/settings.json").exists() {
        released.edit(".claude/settings.json", "\"Bash(shred:*)\"", "");
    }
}

/// Asserts that nothing is left of what `delete_sources` deleted, and that what a person wrote beside the outputs
/// remains.
#[track_caller]
fn assert_outputs_are_gone(released: &Released) {
    let words = ["scout", "Ships a release", "shipped", "notes-mcp", "shred"];
    let mut traces = released.files();
    traces.retain(|_, (_, bytes)| {
        let text = String::from_utf8_lossy(bytes);
        words.iter().any(|word| text.contains(word))
    });
    assert!(traces.is_empty(), "left behind: {:?}", traces.keys());
    assert!(!released.files().keys().any(|path| path.contains("scout")));
    if !released.fixture.is_local() {
        assert!(released.read(".codex/config.toml").contains("# Mine.\n"));
        assert!(released.read(".codex/config.toml").contains("\"own\""));
        assert!(released.read(".gemini/settings.json").contains("// mine"));
    }
}

for_fixtures!(a_deleted_source_takes_its_outputs: plain_0_1 plain ignored pack local global);
fn a_deleted_source_takes_its_outputs(fixture: &'static Fixture) {
    for has_synced in [false, true] {
        let released = fixture.open();
        if has_synced {
            released.run("sync").exits(0);
        }
        delete_sources(&released);
        released.settle("sync");
        assert_outputs_are_gone(&released);
    }
}

for_fixtures!(a_deletion_that_comes_with_a_pulled_lock_takes_its_outputs: plain_0_1 plain ignored pack global);
fn a_deletion_that_comes_with_a_pulled_lock_takes_its_outputs(fixture: &'static Fixture) {
    let mine = fixture.open();
    let theirs = mine.elsewhere("");
    theirs.run("sync").exits(0);
    delete_sources(&theirs);
    theirs.run("sync").exits(0);
    mine.pull(&theirs);
    if fixture.is_home() {
        delete_sources(&mine);
    }
    mine.settle("sync");
    assert_outputs_are_gone(&mine);
    assert_eq!(mine.read(mine.lock()), theirs.read(theirs.lock()));
}

#[test]
fn the_edited_file_of_a_pack_still_merges() {
    let synced = fixture::PACK.open();
    synced.run("sync").exits(0);
    for released in [
        fixture::PACK.open(),
        synced,
        fixture::PACK.open().elsewhere("--depth 1"),
        after_a_teammates_upgrade(&fixture::PACK),
    ] {
        let pack = released.fixture.upstream_for(&released.sandbox);
        pack.edit("skills/review/SKILL.md", "Four.", "Four, and more.");
        pack.edit(".mcp.json", "linter-mcp", "linter-next");
        pack.commit();
        released.settle("update acme");
        for path in [PACK_FILE, ".claude/skills/review/SKILL.md"] {
            let steps = "One, as we do it.\n\nTwo.\n\nThree.\n\nFour, and more.\n";
            assert!(released.read(path).ends_with(steps), "{path}");
        }
        assert!(released.read(".codex/config.toml").contains("linter-next"));
    }
}

/// Takes back the release's last `sync`, and the edits that led to it.
fn undo_the_last_sync(released: &Released) {
    released.run("undo").exits(0).says("as before `sync`");
    let style = released.either("docs/style.md", ".claude/style.md");
    released.edit(style, "\nShip on Fridays.\n", "");
    if released.fixture.has_pack() {
        released.edit(PACK_FILE, "One, as we do it.", "One.");
    }
}

#[track_caller]
fn assert_as_before(released: &Released) {
    assert_same(&released.fixture.before(), &released.files());
    if released.fixture.is_local() {
        assert_eq!(released.sandbox.count(".git/info/exclude", "agentlay"), 0);
    }
}

fn undo_each_released_run(released: &Released) {
    undo_the_last_sync(released);
    for command in &released.fixture.runs[1..] {
        let words = format!("as before `{command}`");
        released.run("undo").exits(0).says(&words);
    }
    assert_as_before(released);
}

for_fixtures!(undo_takes_back_each_released_run: plain_0_1 plain ignored pack local global);
fn undo_takes_back_each_released_run(fixture: &'static Fixture) {
    undo_each_released_run(&fixture.open());
}

for_fixtures!(undo_goes_back_past_the_first_sync: plain_0_1 plain ignored pack local global);
fn undo_goes_back_past_the_first_sync(fixture: &'static Fixture) {
    let released = fixture.open();
    let before = released.files();
    released.run("sync").exits(0);
    assert_format_2(&released);
    released.run("undo").exits(0).says("as before `sync`");
    assert_same(&before, &released.files());
    undo_each_released_run(&released);
}

for_fixtures!(uninstall_gives_the_bytes_back: plain_0_1 plain ignored pack local global);
fn uninstall_gives_the_bytes_back(fixture: &'static Fixture) {
    for has_synced in [false, true] {
        let released = fixture.open();
        // An original file is restored only if the file has not changed since `init`.
        undo_the_last_sync(&released);
        if fixture.runs.contains(&"new") {
            released.sandbox.sh("rm -r docs/work");
        }
        if has_synced {
            released.run("sync").exits(0);
        }
        released.run("uninstall").exits(0);
        assert_as_before(&released);
        assert!(!released.sandbox.has(".agentlay"));
    }
}

/// Asserts that each field of `old` is in `new`, with a value of the same type.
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

for_fixtures!(the_json_keeps_its_fields_its_verdict_and_its_changes: plain_0_1 plain);
fn the_json_keeps_its_fields_its_verdict_and_its_changes(fixture: &'static Fixture) {
    // The lock is rewritten in a newer format and the record has moved, so the changes to those two may differ.
    let changes = |report: &Value| {
        let changes = report["changes"].as_array().unwrap().iter();
        changes
            .map(|change| format!("{} {}", change["action"], change["path"]))
            .filter(|change| !change.contains("agentlay.lock") && !change.contains("\".agentlay"))
            .collect::<Vec<_>>()
    };
    let released = fixture.open();
    released.settle("sync");
    for command in ["check", "status", "sync", "list", "uninstall --dry-run"] {
        let name = command.split(' ').next().unwrap();
        let path = stored(&format!("{}/json/{name}.json", fixture.folder));
        let old: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let mut new = released.sandbox.json(command);
        assert_has_fields(&old, &new, command);
        // No release had this field.
        for item in new
            .get_mut("work")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            item.as_object_mut().unwrap().remove("open_tasks");
        }
        assert_eq!(
            (&old["verdict"], &old["work"], changes(&old)),
            (&new["verdict"], &new["work"], changes(&new)),
            "{command}"
        );
    }
}

/// A project whose outputs 0.1.0 rendered wrongly, with no record and no history.
fn with_faults() -> Sandbox {
    let sandbox = Sandbox::without_git(&[]);
    fixture::copy(&sandbox, &stored("0.1.0/faults/project"), &sandbox.root);
    sandbox
}

#[track_caller]
fn assert_faults_are_corrected(sandbox: &Sandbox) {
    for (path, text) in [
        ("AGENTS.md", "(docs/names.md)"),
        (".opencode/agents/build-custom.md", "bash: deny"),
        (".gemini/agents/build.md", "$LOG_DIR"),
        (".codex/config.toml", "localhost"),
        ("opencode.json", ":-north"),
        (".codex/config.toml", "[mcp_servers.renamed]"),
    ] {
        assert_eq!(sandbox.count(path, text), 1, "{text} in {path}");
    }
    assert!(!sandbox.has(".opencode/agents/build.md"));
}

#[test]
fn with_history_one_sync_corrects_what_0_1_got_wrong() {
    let sandbox = with_faults();
    sandbox.sh("git init -qb main");
    sandbox.commit();
    let before = sandbox.snapshot();
    sandbox.run("check").exits(1);
    sandbox.settle("sync");
    assert_no_source_changed(&before, &sandbox.snapshot());
    assert_faults_are_corrected(&sandbox);
}

#[test]
fn without_history_sync_asks_about_what_0_1_got_wrong() {
    let sandbox = with_faults();
    let before = sandbox.snapshot();
    sandbox.run("sync").exits(1).says("--prefer source");
    assert_same(&before, &sandbox.snapshot());
    sandbox.settle("sync --prefer source");
    assert_no_source_changed(&before, &sandbox.snapshot());
    assert_faults_are_corrected(&sandbox);
}

#[test]
fn only_the_payload_waits_for_update() {
    let sandbox = with_faults();
    sandbox.settle("sync --prefer source");
    let (before, lock) = (sandbox.snapshot(), sandbox.read(".agents/agentlay.lock"));
    assert!(sandbox.has(".gemini/commands/work.toml"));
    sandbox.settle("update");
    assert!(!sandbox.has(".gemini/commands/work.toml"));
    let after = sandbox.snapshot();
    for path in [
        "opencode.json",
        ".codex/config.toml",
        ".gemini/settings.json",
    ] {
        assert!(before[path] == after[path], "{path} waited for `update`");
    }
    assert!(lock.contains("\"0.1.0\"") && sandbox.count(".agents/agentlay.lock", "\"0.1.0\"") == 0);
}

#[test]
fn what_an_older_release_wrote_after_the_upgrade_is_no_edit() {
    let released = fixture::IGNORED.open();
    let sandbox = &released.sandbox;
    released.commit();
    sandbox.sh("cp GEMINI.md ~/mirror && cp ~/state/agentlay/*/*/memory ~ && dirname ~/state/agentlay/*/*/memory > ~/folder");
    released.settle("sync");
    sandbox.sh("sed -i '1a A new rule.' CLAUDE.md");
    released.settle("sync");
    // The older release runs on another branch, where the source lacks that rule.
    sandbox.sh("sleep 0.05 && cp ~/mirror GEMINI.md && cp ~/memory \"$(cat ~/folder)\"");
    released.settle("sync");
    assert_eq!(sandbox.count("CLAUDE.md", "A new rule."), 1);
}

#[test]
fn the_first_sync_takes_out_a_secret_and_a_filtered_text_together() {
    let released = fixture::SECRET.open();
    let sandbox = &released.sandbox;
    sandbox.write(".gitattributes", "plans.md filter=crypt\n");
    sandbox.sh("git init -qb main && git config filter.crypt.clean base64 && git config filter.crypt.smudge 'base64 -d'");
    sandbox.commit();
    released
        .run("sync")
        .exits(0)
        .says("secret-in-text] AGENTS.md");
    let counts = ["Zq3kT88", "rival", "Ask first."].map(|words| sandbox.count("AGENTS.md", words));
    assert_eq!(counts, [0, 0, 1]);
}
