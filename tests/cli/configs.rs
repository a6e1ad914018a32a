//! `check` knows what a host refuses. `tests/hosts/test_mutations.py` compares that with the real hosts.

use crate::sandbox::Sandbox;

const FATAL: &str = "host-config-refused";
const DROPPED: &str = "entry-dropped";
const IGNORED: &str = "host-config-ignored";

#[test]
fn a_faulty_file_is_named_and_its_healthy_twin_passes() {
    let page =
        |keys: &str| format!("---\nname: audit\ndescription: Audits\n{keys}\n---\n\nAudit.\n");
    let url = |keys: &str| format!("[mcp_servers.s]\nurl = \"http://localhost/mcp\"\n{keys}\n");
    let role =
        |keys: &str| format!("description = 'd'\ndeveloper_instructions = 'Audit.'\n{keys}\n");
    let plain = |text: &str| text.to_owned();
    let sandbox = Sandbox::set_up(&[("prompt.md", "Audit.\n")]);
    for (path, code, bad, good) in [
        (
            ".opencode/agents/a.md",
            FATAL,
            page("permission:\n  edit: false"),
            page("permission:\n  edit: deny"),
        ),
        (
            ".opencode/agent/a.md",
            FATAL,
            page("temperature: low"),
            page("temperature: 0.1\nnew_key: 1"),
        ),
        (
            ".opencode/commands/a.md",
            FATAL,
            page("subtask: maybe"),
            page("subtask: true"),
        ),
        (
            "opencode.json",
            FATAL,
            plain(r#"{"share": "never"}"#),
            plain(r#"{"share": "disabled", "new_key": 1}"#),
        ),
        (
            "opencode.json",
            IGNORED,
            plain(r#"{"username": "{file:gone.md}"}"#),
            plain(r#"{"username": "{file:./prompt.md}"}"#),
        ),
        (
            "opencode.json",
            IGNORED,
            plain(
                r#"{"mcp": {"a": {"type": "remote", "url": "http://localhost", "headers": {"K": "${KEY}"}}}}"#,
            ),
            plain(
                r#"{"mcp": {"a": {"type": "remote", "url": "http://localhost", "headers": {"K": "{env:KEY}"}}}}"#,
            ),
        ),
        (
            ".gemini/settings.json",
            IGNORED,
            plain(
                r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#,
            ),
            plain(
                r#"{"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#,
            ),
        ),
        (
            ".codex/config.toml",
            FATAL,
            url("bearer_token = 'x'"),
            url("bearer_token_env_var = 'X'"),
        ),
        (
            ".codex/config.toml",
            FATAL,
            url("env = { A = 'b' }"),
            url("new_key = 1"),
        ),
        (
            ".codex/agents/a.toml",
            DROPPED,
            role(""),
            role("name = 'a'"),
        ),
        (
            ".codex/agents/a.toml",
            DROPPED,
            role("name = 'a'\ntools = ['Read']\ncolor = 'x'"),
            role("name = 'a'\nmodel = 'm'"),
        ),
        (
            ".gemini/agents/a.md",
            DROPPED,
            page("tools: Read, Grep"),
            page("tools:\n  - read_file\n  - mcp_db_*"),
        ),
        (
            ".gemini/agents/a.md",
            DROPPED,
            page("color: blue"),
            page("max_turns: 3"),
        ),
        (
            ".gemini/commands/a.toml",
            DROPPED,
            plain("description = 'd'"),
            plain("prompt = 'Go.'"),
        ),
        (
            ".gemini/settings.json",
            IGNORED,
            plain(r#"{"mcpServers": {"s": {"args": "a"}}}"#),
            plain(r#"{"general": {"vimMode": "true"}}"#),
        ),
    ] {
        sandbox.write(path, &bad);
        let faults = || {
            let mut findings = sandbox.findings("check");
            findings.retain(|finding| !finding.starts_with("not-shared"));
            findings
        };
        let findings = faults();
        assert!(
            matches!(&findings[..], [only] if only.starts_with(&format!("{code} {path}:"))),
            "{bad}: {findings:?}"
        );
        sandbox.write(path, &good);
        assert_eq!(faults(), [""; 0], "{good}");
        sandbox.sh("git checkout -q . && git clean -fdq");
    }
}

#[test]
fn repair_mends_a_wrong_type_only_where_it_has_one_right_answer() {
    let config =
        |server: &str| format!("{{\n  // mine\n  \"mcp\": {{ \"s\": {{ {server} }} }}\n}}\n");
    let sandbox = Sandbox::set_up(&[]);
    sandbox.write(
        "opencode.json",
        config(r#""type": "local", "command": "stock -q", "timeout": "5""#),
    );
    sandbox.run("check").exits(1).says("agentlay repair");
    sandbox.settle("repair");
    assert_eq!(
        sandbox.read("opencode.json"),
        config(r#""type": "local", "command": ["stock", "-q"], "timeout": 5"#)
    );
    sandbox.write(
        "opencode.json",
        config(r#""type": "local", "command": "stock 'a b'""#),
    );
    sandbox.untouched(|| {
        sandbox
            .run("repair")
            .exits(1)
            .says("`mcp.s.command` is not a list")
    });
}

#[test]
fn geminis_home_variable_names_the_folder_that_holds_its_own() {
    let sandbox = Sandbox::new(&[
        ("~/other/.gemini/settings.json", "{\"a\": 1,}"),
        ("~/other/.gemini/GEMINI.md", "Mine.\n"),
    ]);
    sandbox
        .try_sh("GEMINI_CLI_HOME=~/other agentlay doctor")
        .says("other/.gemini/settings.json:1");
    sandbox
        .sh("GEMINI_CLI_HOME=~/other agentlay explain gemini")
        .says("other/.gemini/GEMINI.md");
}

#[test]
fn claude_codes_hook_cannot_loop_when_an_editor_runs_it() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "One.\n")]);
    sandbox.edit("CLAUDE.md", "One.", "Two.");
    let stop = |input: &str| {
        sandbox
            .sh(&format!(
                "echo '{{{input}}}' | agentlay check --hook claude"
            ))
            .stdout
    };
    let cursor = |status| {
        stop(&format!(
            r#""conversation_id": "c", "loop_count": 0, "status": "{status}""#
        ))
        .contains("block")
    };
    assert_eq!(
        [
            "aborted",
            "completed",
            "completed",
            "completed",
            "completed"
        ]
        .map(cursor),
        [false, true, false, true, false]
    );
    let vs_code = |flag| {
        stop(&format!(
            r#""timestamp": "2026-01-01T00:00:00Z", "stop_hook_active": {flag}"#
        ))
        .contains("hookSpecificOutput")
    };
    assert_eq!([false, true].map(vs_code), [true, false]);
}
