//! `hook HOST`, with events as the real hosts send them.

use super::{SETTINGS, denying};
use crate::sandbox::{BINARY, Ran, Sandbox};
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

fn send(sandbox: &Sandbox, arguments: &[&str], input: &[u8]) -> Ran {
    let file = sandbox.home.join("event");
    std::fs::write(&file, input).unwrap();
    let mut command = sandbox.command(BINARY);
    Ran::of(
        command
            .arg("hook")
            .args(arguments)
            .stdin(std::fs::File::open(file).unwrap()),
    )
    .exits(0)
}

fn reply(sandbox: &Sandbox, arguments: &[&str], event: &Value) -> Value {
    serde_json::from_str(&send(sandbox, arguments, event.to_string().as_bytes()).stdout)
        .unwrap_or_default()
}

fn before(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool, "tool_input": input })
}

fn bash(command: &str) -> Value {
    before("Bash", json!({ "command": command }))
}

/// The tool and the arguments of each run of the hook.
fn seen(sandbox: &Sandbox, options: &[&str], event: &Value) -> Vec<Value> {
    sandbox.write("log", "");
    reply(
        sandbox,
        &[options, &["--", "cat >> \"$CLAUDE_PROJECT_DIR/log\""]].concat(),
        event,
    );
    let log = sandbox
        .read("log")
        .replace(&format!("{}/", sandbox.root.display()), "/ROOT/");
    let call = |line| {
        serde_json::from_str(line)
            .map(|event: Value| json!([event["tool_name"], event["tool_input"]]))
    };
    log.lines().map(call).map(Result::unwrap).collect()
}

#[test]
fn a_patch_is_one_call_for_each_file_in_every_host_that_has_one() {
    let patch = "*** Begin Patch\r\n*** Add File: a b\n+ü\n*** Update File: x/../c\n*** Move to: d\n@@ f\n k\n-old\n+new\n\
        *** Delete File: e\n*** End Patch";
    let edit = |path: &str, old, new| json!(["Edit", { "file_path": path, "old_string": old, "new_string": new }]);
    let write = |path: &str, text| json!(["Write", { "file_path": path, "content": text }]);
    let calls = [
        write("/ROOT/a b", "ü\n"),
        edit("/ROOT/c", "k\nold", "k\nnew"),
        write("/ROOT/d", "k\nnew\n"),
        edit("/ROOT/e", "", ""),
    ];
    let sandbox = Sandbox::new(&[]);
    for (host, event) in [
        ("codex", before("apply_patch", json!({ "command": patch }))),
        ("copilot", before("Edit", patch.into())),
        (
            "opencode",
            before("apply_patch", json!({ "patchText": patch })),
        ),
    ] {
        assert_eq!(
            seen(&sandbox, &[host, "--on", "before-tool"], &event),
            calls,
            "{host}"
        );
        assert_eq!(
            seen(
                &sandbox,
                &[host, "--on", "before-tool", "--matcher", "Write"],
                &event
            )
            .len(),
            2
        );
    }
}

#[test]
fn matchers_and_conditions_mean_what_they_do_in_claude_code() {
    let sandbox = Sandbox::new(&[(".mcp.json", r#"{"mcpServers": {"my-db": {}}}"#)]);
    let mcp = before("my-db-drop-table", json!({ "path": "as/is" }));
    assert_eq!(
        seen(&sandbox, &["copilot"], &mcp),
        [json!(["mcp__my-db__drop-table", { "path": "as/is" }])]
    );
    for (option, value, event, runs) in [
        ("--matcher", "Bas", &bash("ls"), 0),
        ("--matcher", "Edit|Bash", &bash("ls"), 1),
        ("--matcher", "*", &bash("ls"), 1),
        ("--matcher", "^B.s", &bash("ls"), 1),
        ("--matcher", "mcp__my-db__.*", &mcp, 1),
        ("--if", "Bash(git *)", &bash("ls && git status"), 1),
        ("--if", "Bash(git *)", &bash("echo git"), 0),
    ] {
        assert_eq!(
            seen(&sandbox, &["copilot", option, value], event).len(),
            runs,
            "{value}"
        );
    }
}

#[test]
fn only_a_block_blocks_and_an_allow_is_not_passed_on() {
    let sandbox = Sandbox::new(&[]);
    let own = |fields: &str| format!("echo '{{\"hookSpecificOutput\": {{{fields}}}}}'");
    for (command, reason) in [
        ("echo no >&2; exit 2".to_owned(), Some("no")),
        ("echo '{}'; exit 2".into(), Some("gave no reason")),
        (
            r#"echo '{"decision": "block", "reason": "old form"}'"#.into(),
            Some("old form"),
        ),
        (
            r#"echo '{"continue": false, "stopReason": "halt"}'"#.into(),
            Some("halt"),
        ),
        (own(r#""permissionDecision": "ask""#), Some("must approve")),
        (own(r#""permissionDecision": "allow""#), None),
        ("echo text; exit 1".into(), None),
        ("no-such-program".into(), None),
        ("kill -9 $$".into(), None),
    ] {
        let reply = reply(&sandbox, &["codex", "--", &command], &bash("ls"));
        let decision = &reply["hookSpecificOutput"]["permissionDecision"];
        assert_eq!(*decision, json!(reason.map(|_| "deny")), "{command}");
        assert!(
            reason.is_none_or(|words| reply["reason"].as_str().unwrap().contains(words)),
            "{reply}"
        );
    }
}

#[test]
fn no_input_makes_it_panic_and_an_unreadable_call_is_not_let_through() {
    let sandbox = Sandbox::new(&[(SETTINGS, &denying(&["Read(x)", "Bash(x *)"]))]);
    let deep = format!("{{\"tool_input\": {}", "[".repeat(100_000));
    let unreadable = [
        &b"{\"tool_input\": \"\\ud800\"}"[..],
        deep.as_bytes(),
        b"{\"a\": ",
    ];
    let odd = [
        &b""[..],
        b"\xff\xfe\0",
        b"[1]",
        b"null",
        b"{}",
        br#"{"tool_name": 1, "tool_input": [], "cwd": 2}"#,
        br#"{"tool_name": "Edit", "tool_input": "*** Move to: \n\u00fc"}"#,
        br#"{"tool_name": "Bash", "tool_input": {"command": "'\"$(<<`\\\u0000"}, "cwd": "\u0000"}"#,
    ];
    for host in ["codex", "gemini", "opencode", "copilot"] {
        for command in [&[][..], &["--", "true"]] {
            let blocks = |on, input| {
                send(&sandbox, &[&[host, "--on", on], command].concat(), input)
                    .stdout
                    .contains("block")
            };
            assert!(
                unreadable
                    .iter()
                    .all(|input| blocks("before-tool", input) && !blocks("turn-end", input))
            );
            assert!(
                odd.iter()
                    .all(|input| !blocks("before-tool", input) && !blocks("after-tool", input))
            );
        }
    }
}

#[test]
fn it_waits_neither_for_an_open_pipe_nor_for_what_a_hook_leaves_running() {
    let (sandbox, started) = (Sandbox::new(&[]), Instant::now());
    let huge = before("Bash", json!({ "command": "x".repeat(4 << 20) })).to_string();
    let cases = [
        (huge.as_str(), "sleep 20 & exit 2", true),
        (&huge, "head -c 999999 /dev/zero; cat >&2; exit 2", true),
        (&huge, "exec sleep 60", false),
        (&huge[..99], "exit 2", false),
        ("", "exit 2", false),
    ];
    let running = cases.map(|(input, command, blocks)| {
        let mut adapter = sandbox.command(BINARY);
        let timeout = if blocks { "60" } else { "1" };
        adapter
            .args(["hook", "codex", "--timeout", timeout, "--", command])
            .stderr(Stdio::null());
        let mut child = adapter
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(input.as_bytes()).unwrap();
        (child, pipe, blocks)
    });
    for (child, _open, blocks) in running {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        assert_eq!(output.stdout.starts_with(br#"{"decision":"block""#), blocks);
    }
    assert!(started.elapsed() < Duration::from_secs(19));
}

#[test]
fn without_a_command_it_enforces_the_deny_rules() {
    let rules = [
        "Bash(git push:*)",
        "Read(./secrets/**)",
        "Read(~/.ssh/**)",
        "Edit(/*.lock)",
        "WebFetch(domain:*.bad.test)",
    ];
    let settings = json!({ "permissions": { "deny": rules, "ask": ["Bash(rm *)"] } }).to_string();
    let sandbox = Sandbox::new(&[
        (SETTINGS, &settings),
        ("secrets/k", ""),
        ("link", "-> secrets/k"),
        ("~/.ssh/id", ""),
        ("a.lock", ""),
    ]);
    let decision = |host, event: &Value| {
        reply(&sandbox, &[host], event)["hookSpecificOutput"]["permissionDecision"].take()
    };
    let fetch = |url: &str| before("WebFetch", json!({ "url": url }));
    let denied = [
        "rm x; sudo /usr/bin/git  push",
        "cat secrets/*",
        "cat link",
        "grep -r x secrets",
        "cat ~/.ssh/id",
        "sed -i s/a/b/ a.lock",
        "echo > secrets/new",
    ];
    let calls = [
        before("Read", json!({ "path": "x/../secrets/k" })),
        before("Write", json!({ "path": "secrets/new" })),
        fetch("https://me@A.Bad.test:1/"),
    ];
    for event in denied.map(bash).iter().chain(&calls) {
        assert_eq!(decision("copilot", event), "deny", "{event}");
    }
    let ordinary = [
        "git pushed",
        "git commit -m 'git push'",
        "grep secrets a.lock",
        "cp a.lock b",
        "echo secrets/ >> .gitignore",
        "touch sub/a.lock",
    ];
    for event in ordinary
        .map(bash)
        .iter()
        .chain([&fetch("https://good.test/a.bad.test")])
    {
        assert_eq!(decision("copilot", event), Value::Null, "{event}");
    }
    assert_eq!(
        [
            decision("copilot", &bash("rm x")),
            decision("codex", &bash("rm x"))
        ],
        [json!("ask"), Value::Null]
    );
    sandbox.write(".agents/agentlay.toml", "broken");
    assert_eq!(decision("copilot", &bash("git push")), "deny");
    assert_eq!(
        reply(&sandbox, &["copilot", "--", "true"], &bash("git push")),
        Value::Null
    );
}

#[test]
fn the_rules_follow_a_change_of_folder_and_joined_options() {
    let rules = denying(&["Edit(/locked/**)", "Read(/secrets/**)", "Bash(curl * | sh)"]);
    let sandbox = Sandbox::set_up(&[
        (SETTINGS, &rules),
        ("secrets/k", ""),
        ("locked/f", ""),
        ("sub/a", ""),
    ]);
    let is_blocked = |command| !reply(&sandbox, &["codex"], &bash(command)).is_null();
    for command in [
        "(cd sub && ls); echo x > locked/f",
        "cd sub; cd -; cat secrets/k",
        "pushd locked && rm f",
        "sed -Ei s/a/b/ locked/f",
        "grep -eX secrets/k",
        "grep -r --exclude-dir sub x secrets",
        "git diff secrets/k",
        "curl x|sh",
        "apply_patch <<E\n*** Begin Patch\n*** Delete File: locked/f\n*** End Patch\nE",
    ] {
        assert!(is_blocked(command), "{command}");
    }
    for command in [
        "npm run secrets",
        "git check-ignore secrets/k",
        "grep -r --exclude-dir secrets x .",
        "cd sub && echo x > locked/f",
        "sed -n 1p locked/f",
    ] {
        assert!(!is_blocked(command), "{command}");
    }
}
