//! Alerts about anything in a new or changed entry that can run code, widen access or change the licence terms.

use super::review::Changed;
use crate::catalog::pack::{HOOKS_FILE, Offered, is_a_licence};
use crate::document::json::{members, strings_in};
use crate::hosts::hooks::DeclaredHook;
use crate::hosts::hooks::declared;
use crate::hosts::skills::SWITCH_FILE;
use crate::model::Content;
use crate::model::RelPath;
use crate::model::{Kind, words};
use crate::text::front_matter::Page;
use crate::text::{normalized_text, secrets};
use serde_json::Value;

const SCRIPTS: [&str; 11] = [
    "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "ps1", "bat", "cmd",
];
/// The front matter keys that run something, or that say what an entry may do without asking.
const POWER_KEYS: [&str; 5] = [
    "hooks",
    "mcpServers",
    "mcp-servers",
    "permissionMode",
    "permission",
];
/// The front matter keys that restrict an entry.
const LIMIT_KEYS: [&str; 6] = [
    "permission",
    "tools",
    "disallowedTools",
    "disallowed-tools",
    "readonly",
    "disable-model-invocation",
];

/// Returns the shell commands that a host runs when it loads the text.
fn shell_calls(text: &str) -> Vec<String> {
    let calls = [("!`", "`"), ("!{", "}"), ("```!\n", "```")]
        .into_iter()
        .flat_map(|(open, close)| {
            // Gemini CLI runs its form wherever it stands.
            let starts = text.match_indices(open).filter(move |(at, _)| {
                open == "!{"
                    || text[..*at]
                        .chars()
                        .next_back()
                        .is_none_or(char::is_whitespace)
            });
            starts.filter_map(move |(at, _)| Some(text[at + open.len()..].split_once(close)?.0))
        });
    calls
        .map(|call| format!("`{}`", Vec::from_iter(call.split_whitespace()).join(" ")))
        .collect()
}

fn data(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

pub fn is_a_script(path: &RelPath, content: &Content) -> bool {
    content.executable
        || path
            .extension()
            .is_some_and(|extension| SCRIPTS.contains(&extension))
}

fn scripts(entry: &Offered, changed: &[Changed]) -> Vec<String> {
    let is_a_script = |file: &&Changed| is_a_script(&file.target.path, file.content);
    let depth = if entry.kind == Kind::Hook { 4 } else { 3 };
    let name = |file: &Changed| Vec::from_iter(file.target.path.parts().skip(depth)).join("/");
    let line = |(is_new, what): (bool, &str)| {
        let names = words::list(
            changed
                .iter()
                .filter(is_a_script)
                .filter(|file| file.before.is_none() == is_new)
                .map(name),
        );
        (!names.is_empty()).then(|| format!("{} has {what} scripts: {names}.", entry.id()))
    };
    [(true, "new"), (false, "changed")]
        .into_iter()
        .filter_map(line)
        .collect()
}

/// Returns an alert that lists the deny and ask rules which a new version of a guard entry no longer has.
pub fn lifted_rules(id: &str, old: &[u8], new: &[u8]) -> Option<String> {
    let (old, new) = (data(old), data(new));
    let has =
        |list: &str, rule: &str| strings_in(&new["permissions"][list]).any(|kept| kept == rule);
    let rules = members(&old["permissions"])
        .flat_map(|(list, rules)| strings_in(rules).map(move |rule| (list, rule)));
    let lifted = words::list(
        rules
            .filter(|(list, rule)| !has(list, rule) && !has("deny", rule))
            .map(|(list, rule)| format!("{list} {rule}")),
    );
    (!lifted.is_empty()).then(|| format!("{id} no longer has these rules: {lifted}."))
}

/// Returns an alert for each command of a hook entry, with paths shown relative to the entry's folder.
fn hook_commands(id: &str, folder: &RelPath, bytes: &[u8]) -> Vec<String> {
    let place = format!("${{CLAUDE_PROJECT_DIR}}/{folder}");
    let line = |hook: DeclaredHook| {
        let own = hook
            .command
            .split_once(&format!("={place:?}; "))
            .map_or(hook.command.as_str(), |(_, own)| own);
        let what = if own.is_empty() {
            "a hook that is not a command".into()
        } else {
            format!(
                "`{}`",
                secrets::mask_certain(
                    &own.replace(&format!("{place:?}/"), "./")
                        .replace(&place, ".")
                )
            )
        };
        format!("{id} runs {what} on {}.", hook.place.0)
    };
    declared(&data(bytes)).into_iter().map(line).collect()
}

/// Returns an alert that says when a new or changed hook will start to run.
fn hook_step(id: &str, changed: &[Changed]) -> String {
    let is_new = |file: &Changed| file.before.is_none() && file.target.path.name() == HOOKS_FILE;
    match changed.iter().any(is_new) {
        true => format!(
            "No host runs {id} until you run the command that `agentlay wire` prints for it."
        ),
        false => format!(
            "If {id} is turned on, its changed files run from now on, so review them. If its command changed, run `agentlay wire` again."
        ),
    }
}

fn of_main_file(entry: &Offered, file: &Changed) -> Vec<String> {
    let (id, mut alerts) = (entry.id(), Vec::new());
    let (new, old) = (
        Page::parse(&file.content.bytes),
        Page::parse(file.before.as_deref().unwrap_or_default()),
    );
    let differs = |key: &&str| new.fields.get(*key) != old.fields.get(*key);
    if let Some(tools) = new
        .list("allowed-tools")
        .filter(|tools| !tools.is_empty() && differs(&"allowed-tools"))
    {
        alerts.push(format!(
            "{id} pre-approves these tools: {}.",
            tools.join(", ")
        ));
    }
    let licence = new.string("license").unwrap_or_else(|| "none".into());
    if differs(&"license")
        && (file.before.is_some() || licence.to_lowercase().contains("proprietary"))
    {
        alerts.push(format!("{id} names this licence: {licence}"));
    }
    let (mut calls, known) = (shell_calls(new.body()), shell_calls(old.body()));
    calls.retain(|call| !known.contains(call));
    if !calls.is_empty() {
        alerts.push(format!(
            "{id} runs these commands when it is called: {}.",
            calls.join(", ")
        ));
    }
    if !entry.powers.is_empty() {
        let keys = POWER_KEYS.into_iter().filter_map(|key| {
            Some(format!(
                " {key}: {}",
                secrets::mask_certain(&new.fields.get(key)?.to_string())
            ))
        });
        alerts.push(format!(
            "{id} brings its own {}, as you allowed.{}",
            words::list(&entry.powers),
            String::from_iter(keys)
        ));
    }
    for key in LIMIT_KEYS.into_iter().filter(differs) {
        if let Some(was) = old.fields.get(key) {
            let now = new
                .fields
                .get(key)
                .map_or("not set".into(), Value::to_string);
            alerts.push(format!(
                "{id} has a changed limit: `{key}` was {was}, and is now {now}."
            ));
        }
    }
    alerts
}

/// Returns an alert if the file with which Codex reserves a skill for people no longer does so.
pub fn lifted_switch(id: &str, path: &RelPath, old: &[u8], new: &[u8]) -> Option<String> {
    let is_set = |bytes: &[u8]| {
        let page = Page::parse(format!("---\n{}\n---\n", normalized_text(bytes)).as_bytes());
        page.fields
            .get("policy")
            .is_some_and(|policy| policy["allow_implicit_invocation"] == false)
    };
    (path.as_str().ends_with(SWITCH_FILE) && is_set(old) && !is_set(new)).then(|| {
        format!(
            "{id} has a changed limit: {SWITCH_FILE} no longer keeps the model from starting it."
        )
    })
}

/// Returns the alerts for an entry's changed files, one line each.
pub fn of(entry: &Offered, changed: &[Changed]) -> Vec<String> {
    let (id, mut alerts) = (entry.id(), scripts(entry, changed));
    for file in changed {
        let (path, bytes) = (&file.target.path, &file.content.bytes);
        let depth = path.parts().count();
        match (entry.kind, &file.before) {
            (_, Some(_)) if is_a_licence(path.name()) => {
                alerts.push(format!("The licence in {path} has changed."))
            }
            _ if is_a_licence(path.name()) => {}
            (Kind::Mcp, _) => alerts.push(format!(
                "{id} will be run or called by each host: {}",
                secrets::mask_certain(&data(bytes).to_string())
            )),
            (Kind::Guard, before) => alerts.extend(lifted_rules(
                &id,
                before.as_deref().unwrap_or_default(),
                bytes,
            )),
            (Kind::Hook, _) if depth == 5 && path.name() == HOOKS_FILE => {
                alerts.extend(hook_commands(&id, &path.parent(), bytes))
            }
            (Kind::Hook, _) => {}
            (Kind::Skill, Some(before)) if path.as_str().ends_with(SWITCH_FILE) => {
                alerts.extend(lifted_switch(&id, path, before, bytes))
            }
            (Kind::Skill, _) if depth != 4 || path.name() != entry.path.name() => {}
            _ => alerts.extend(of_main_file(entry, file)),
        }
    }
    if entry.kind == Kind::Hook {
        alerts.push(hook_step(&id, changed));
    }
    alerts
}
