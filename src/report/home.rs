//! A plan for the user's own set-up, with its paths and commands as a person would type them.

use crate::disk::Home;
use crate::model::{Finding, Plan, Privacy, RelPath};

const GLOBAL_COMMANDS: [&str; 8] = [
    "add", "check", "init", "remove", "repair", "sync", "undo", "update",
];

/// A line that starts with a bar quotes the user's text.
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
        let shown = Some(path)
            .filter(|path| home.is_a_path(path))
            .map(|path| home.show(&RelPath::from_trusted(path)));
        shown.map_or(word.to_owned(), |shown| word.replacen(path, &shown, 1))
    };
    let line = line.split(' ').map(word).collect::<Vec<_>>().join(" ");
    let with_flag = |text: String, command: &&str| {
        text.replace(
            &format!("agentlay {command}"),
            &format!("agentlay {command} --global"),
        )
    };
    GLOBAL_COMMANDS
        .iter()
        .fold(line, with_flag)
        .replace("--global --global", "--global")
}

pub fn respell_plan(home: &Home, plan: &mut Plan) {
    for change in &mut plan.project {
        (change.path, change.why) = (
            RelPath::from_trusted(&home.show(&change.path)),
            respell(home, &change.why),
        );
        change.privacy = if change.privacy == Privacy::Open {
            Privacy::MayHoldSecrets
        } else {
            Privacy::Personal
        };
    }
    for Finding {
        path, message, fix, ..
    } in &mut plan.findings
    {
        if !path.starts_with(['~', '/']) {
            *path = home.show(&RelPath::from_trusted(path));
        }
        (*message, *fix) = (respell(home, message), respell(home, fix));
    }
    plan.messages
        .iter_mut()
        .chain(&mut plan.alerts)
        .for_each(|line| *line = respell(home, line));
}
