//! Generated settings files after git has merged them line by line.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

const COPIES: [&str; 3] = [
    ".codex/config.toml",
    ".gemini/settings.json",
    "opencode.json",
];
const JOINS: [&str; 4] = ["merge", "merge --squash", "rebase", "cherry-pick"];

fn source(servers: &Value) -> String {
    json!({ "mcpServers": servers }).to_string()
}

/// Commits the servers of `main` and of `side`, and joins the branches with a git command that conflicts.
fn joining(join: &str, [base, ours, theirs]: [&Value; 3]) -> Sandbox {
    let sandbox = Sandbox::set_up(&[(".mcp.json", &source(base))]);
    sandbox.sh("git branch side");
    for (branch, servers) in [("side", theirs), ("main", ours)] {
        sandbox.sh(&format!("git checkout -q {branch}"));
        sandbox.write(".mcp.json", source(servers));
        sandbox.sh("agentlay sync");
        sandbox.commit();
    }
    sandbox.try_sh(&format!("git {join} side")).exits(1);
    sandbox
}

/// Resolves the source, and expects it to stay as it is, and every copy to have the words `kept` and not `gone`.
fn follows(sandbox: &Sandbox, resolved: &Value, kept: &str, gone: &str) {
    sandbox.write(".mcp.json", source(resolved));
    sandbox.settle("sync");
    assert_eq!(sandbox.read(".mcp.json"), source(resolved));
    for file in COPIES {
        let counts = [kept, gone, "<<<"].map(|word| sandbox.count(file, word));
        assert_eq!(counts, [1, 0, 0], "{file}:\n{}", sandbox.read(file));
    }
}

#[test]
fn a_server_does_not_get_the_lines_of_the_one_that_it_replaced() {
    let base = json!({"db": {"command": "db-server"}});
    let changed = json!({"db": {"command": "db-server", "args": ["--prod"]}});
    let replaced = json!({"docs": {"command": "docs-server"}});
    for join in JOINS {
        for [ours, theirs] in [[&changed, &replaced], [&replaced, &changed]] {
            let sandbox = joining(join, [&base, ours, theirs]);
            follows(&sandbox, &replaced, "docs-server", "--prod");
        }
    }
}

#[test]
fn a_settings_file_that_was_taken_from_one_side_is_not_an_edit() {
    let db = |env: Value| json!({"command": "db", "env": env});
    let (open, safe) = (db(json!({"WRITE": "1"})), db(json!({"READ_ONLY": "1"})));
    let docs = json!({"command": "docs"});
    for join in JOINS {
        for side in ["--ours", "--theirs"] {
            let sides = [
                &json!({"db": open}),
                &json!({"db": safe}),
                &json!({"db": open, "docs": docs}),
            ];
            let sandbox = joining(join, sides);
            sandbox.sh(&format!("git checkout -q {side} {}", COPIES.join(" ")));
            follows(
                &sandbox,
                &json!({"db": safe, "docs": docs}),
                "READ_ONLY",
                "WRITE",
            );
        }
    }
}

#[test]
fn a_server_that_one_branch_changed_stays_removed() {
    let [a, new] = ["first", "added"].map(|command| json!({"command": command}));
    for join in JOINS {
        let sides = [
            &json!({"a": a, "db": {"command": "dropped"}}),
            &json!({"a": a}),
            &json!({"a": a, "db": {"command": "dropped", "env": {"E": "1"}}, "n": new}),
        ];
        follows(
            &joining(join, sides),
            &json!({"a": a, "n": new}),
            "added",
            "dropped",
        );
    }
}

#[test]
fn an_edit_that_git_moves_into_a_renamed_server_takes_nothing_from_the_other_branch() {
    let servers =
        |name: &str, first: &str| json!({name: {"command": "run", "args": [first, "two"]}});
    let sandbox = Sandbox::set_up(&[(".mcp.json", &source(&servers("old", "one")))]);
    sandbox.sh("git checkout -qb side");
    sandbox.write(".mcp.json", source(&servers("new", "theirs")));
    sandbox.sh("agentlay sync");
    sandbox.commit();
    sandbox.sh("git checkout -q main");
    sandbox.edit(COPIES[1], "two", "typed");
    sandbox.commit();
    sandbox.try_sh("git merge side").exits(1);
    sandbox.run("sync");
    assert_eq!(sandbox.count(".mcp.json", "theirs"), 1);
    sandbox.sh("git grep typed");
}
