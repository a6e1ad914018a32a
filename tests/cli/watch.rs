//! `sync --watch`.

use crate::sandbox::{BINARY, Sandbox};
use std::time::{Duration, Instant};

struct Running(std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn a_watcher_syncs_sources_and_only_reports_an_edited_mirror() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "One.\n\n@docs/a.md\n"),
        ("docs/a.md", "Imported.\n"),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__pulled__drop_*"]}}"#,
        ),
    ]);
    let log = std::fs::File::create(sandbox.path("~/log")).unwrap();
    let _watcher = Running(
        sandbox
            .command(BINARY)
            .args(["sync", "--watch"])
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap(),
    );
    let wait_for = |path: &str, words: &str| {
        let started = Instant::now();
        while !sandbox.has(path) || sandbox.count(path, words) == 0 {
            assert!(
                started.elapsed() < Duration::from_secs(30),
                "no {words} in {path}; log: {}",
                sandbox.read("~/log")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    wait_for("~/log", "Watching");
    sandbox.write("docs/a.md", "Changed.\n");
    wait_for("GEMINI.md", "Changed.");
    sandbox.edit("AGENTS.md", "One.", "Edited.");
    wait_for("~/log", "AGENTS.md was edited");
    sandbox.write(
        ".mcp.json",
        r#"{"mcpServers": {"pulled": {"command": "pulled"}}}"#,
    );
    wait_for("~/log", "\"pulled\" in opencode.json is missing");
    assert_eq!(sandbox.count("opencode.json", "pulled"), 0);
    assert_eq!(
        sandbox.count("~/log", "in .codex/config.toml is missing"),
        0
    );
    sandbox.write("new/deep/CLAUDE.md", "Nested.\n");
    wait_for("new/deep/AGENTS.md", "Nested.");
    assert_eq!(
        (
            sandbox.count("CLAUDE.md", "Edited."),
            sandbox.count("AGENTS.md", "Edited.")
        ),
        (0, 1)
    );
}
