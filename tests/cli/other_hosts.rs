//! The hosts beside the main five.

use crate::sandbox::Sandbox;
use serde_json::Value;

fn column(list: &Value, key: &str) -> Vec<String> {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| row[key].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn they_stay_out_of_a_project_that_did_not_choose_them() {
    let nameless = "---\ndescription: One.\n---\n\nDo it.\n";
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "Use tabs.\n"),
        (".agents/skills/s/SKILL.md", nameless),
    ]);
    assert_eq!(
        sandbox.json("init --tools all")["tools"],
        serde_json::json!(["claude", "codex", "gemini", "opencode"])
    );
    assert_eq!(
        column(&sandbox.json("explain")["hosts"], "host"),
        ["claude", "codex", "gemini", "opencode", "copilot"]
    );
    let names_kimi = |command| {
        sandbox
            .json(command)
            .to_string()
            .to_lowercase()
            .contains("kimi")
    };
    assert_eq!(["check", "list"].map(names_kimi), [false; 2]);
    sandbox.run("init --tools all,kimi");
    assert_eq!(["check", "list"].map(names_kimi), [true; 2]);
}

#[test]
fn kilo_is_not_taken_for_opencode() {
    let sandbox = Sandbox::new(&[]);
    let stdout = sandbox.sh("KILO=1 OPENCODE=1 agentlay wire --json").stdout;
    let report: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!(report["detection"]["host"], "kilo");
}
