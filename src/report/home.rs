//! Rewrites a `--global` plan for display, with its paths and commands as the user would type them.

use crate::disk::Home;
use crate::model::{Plan, Privacy, RelPath};

const GLOBAL_COMMANDS: [&str; 11] = [
    "add", "check", "init", "list", "new", "remove", "rename", "repair", "sync", "undo", "update",
];

/// Rewrites the paths and commands in `text`. A line that starts with `|` quotes the user's text, and is left alone.
fn respell(home: &Home, text: &str) -> String {
    let line = |line: &str| {
        if line.trim_start().starts_with('|') {
            line.to_owned()
        } else {
            respell_line(home, line)
        }
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

fn respell_line(home: &Home, line: &str) -> String {
    let word = |word: &str| {
        let start = word.len() - word.trim_start_matches(['(', '"', '`']).len();
        let path = word[start..].trim_end_matches(['.', ',', ':', ';', ')', '"', '`']);
        if !home.is_a_path(path) {
            return word.to_owned();
        }
        word.replacen(path, &home.show(&RelPath::from_trusted(path)), 1)
    };
    with_flags(
        home,
        &line.split(' ').map(word).collect::<Vec<_>>().join(" "),
    )
}

/// Adds `--global`, or the flag for the account, to each command in `text`. A text that names an account is left alone.
pub fn with_flags(home: &Home, text: &str) -> String {
    let mut line = text.to_owned();
    if text.contains("--account") {
        return line;
    }
    for command in GLOBAL_COMMANDS {
        let call = format!("agentlay {command}");
        line = line
            .replace(&format!("{call} --global"), &call)
            .replace(&call, &format!("{call} {}", home.flags));
    }
    line
}

pub fn respell_plan(home: &Home, plan: &mut Plan) {
    for change in &mut plan.project {
        change.path = RelPath::from_trusted(&home.show(&change.path));
        change.why = respell(home, &change.why);
        change.privacy = match change.privacy {
            Privacy::Open => Privacy::MayHoldSecrets,
            Privacy::Restored { .. } => Privacy::Restored { is_personal: true },
            _ => Privacy::Personal,
        };
    }
    for finding in &mut plan.findings {
        // A finding about a pack can name a file in the pack's own repository.
        let is_in_a_pack =
            finding.code == crate::model::Code::PackIncomplete && !home.is_a_path(&finding.path);
        if !finding.path.starts_with(['~', '/']) && !is_in_a_pack {
            finding.path = home.show(&RelPath::from_trusted(&finding.path));
        }
        finding.message = respell(home, &finding.message);
        finding.fix = respell(home, &finding.fix);
    }
    for line in plan.messages.iter_mut().chain(&mut plan.alerts) {
        *line = respell(home, line);
    }
}
