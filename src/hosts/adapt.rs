//! Preparing an entry for any host's writer: choosing a name that is not taken, working out the effective limits, and
//! protecting literal text.

use super::notice;
use super::translation::describe;
use super::translation::slug;
use super::{Host, Translation, variables};
use crate::model::Ability;
use crate::model::{Command, Kind, Subagent, Tool};
use crate::text::splice;
use std::collections::BTreeSet;

/// Stands for a literal `$`, so that no writer mistakes it for a placeholder. This is a Unicode noncharacter, which is
/// reserved for internal use.
pub(super) const LITERAL_DOLLAR: &str = "\u{fdd0}";

/// Returns a new name for the entry, if the host has a built-in entry of the same name.
fn free_name(host: &dyn Host, kind: Kind, name: &str, lost: &mut Vec<String>) -> Option<String> {
    if !host.facts().entry_folder(kind)?.built_in.contains(&name) {
        return None;
    }
    let free = format!("{name}-custom");
    let loss = format!("its name (`{name}` is built in, so this is `{free}`)");
    lost.push(loss);
    Some(free)
}

/// Returns the variables in a text that only Claude Code expands.
pub fn host_only_variables(text: &str) -> Vec<String> {
    let mut own = variables(text);
    own.retain(|variable| variable.name.starts_with("CLAUDE_") && variable.default.is_none());
    let names = own.iter().map(|variable| format!("`{}`", variable.spelled));
    Vec::from_iter(BTreeSet::from_iter(names))
}

fn finished(mut translation: Translation, mut lost: Vec<String>) -> Translation {
    translation.text = translation.text.replace(LITERAL_DOLLAR, "$");
    lost.retain(|loss| !translation.lost.contains(loss));
    translation.lost.extend(lost);
    translation
}

/// Widens each ban on a pattern of tools to their whole server, and returns what the subagent loses by that. Claude Code
/// ignores such a ban, and only OpenCode and Kilo are known to obey one.
fn deny_whole_servers(denied: &mut Vec<Tool>) -> Vec<String> {
    let (mut lost, mut whole) = (Vec::new(), BTreeSet::new());
    for ban in denied.iter().filter(|ban| ban.is_a_pattern()) {
        if let Tool::Mcp {
            server,
            tool: Some(pattern),
        } = ban
            && whole.insert(server.clone())
        {
            let whose = if server == "*" { "any server" } else { server };
            lost.push(format!(
                "the tools of {whose} that `{pattern}` does not match"
            ));
        }
    }
    denied.retain(|ban| !matches!(ban, Tool::Mcp { server, .. } if whole.contains(server)));
    denied.extend(whole.iter().map(|server| Tool::mcp(server, "*")));
    lost
}

pub fn subagent(host: &dyn Host, agent: &Subagent) -> Option<Translation> {
    let mut agent = agent.clone();
    let mut lost = host_only_variables(&agent.prompt);
    agent.name =
        free_name(host, Kind::Subagent, &slug(&agent.name), &mut lost).unwrap_or(agent.name);
    lost.extend(agent.vetted.iter().map(|tool| {
        format!(
            "{}, whose calls only its own host can check",
            describe(tool)
        )
    }));
    agent.denied.append(&mut agent.vetted);
    // Unknown tool names are dropped, because a name that means nothing in the source host can be a real tool in
    // another.
    for tool in agent
        .allowed
        .iter_mut()
        .flat_map(|tools| tools.extract_if(.., |tool| matches!(tool, Tool::Other(_))))
    {
        lost.push(describe(&tool));
    }
    // Denying a tool removes the whole tool, whatever the pattern, and takes precedence over the allowlist.
    for tool in &mut agent.denied {
        if let Tool::Scoped(ability, _) = tool {
            *tool = Tool::Whole(*ability);
        }
    }
    if !host.denies_by_pattern() {
        lost.extend(deny_whole_servers(&mut agent.denied));
    }
    let is_denied = |ability: &Ability| agent.denied.contains(&Tool::Whole(*ability));
    if let Some(allowed) = &mut agent.allowed {
        allowed.retain(|tool| !matches!(tool, Tool::Scoped(ability, _) if is_denied(ability)));
    } else {
        let second = host
            .second_tools()
            .iter()
            .filter(|(ability, _)| is_denied(ability));
        let second = Vec::from_iter(second.map(|(_, name)| Tool::Other((*name).to_owned())));
        agent.denied.extend(second);
    }
    let is_every_server = |tool: &Tool| matches!(tool, Tool::Mcp { server, .. } if server == "*");
    if agent.denied.iter().any(is_every_server)
        && let Some(allowed) = &mut agent.allowed
    {
        allowed.retain(|tool| !matches!(tool, Tool::Mcp { .. }));
    }
    let mut translation = host.write_subagent(&agent)?;
    if !translation.loosened.is_empty() {
        agent.prompt = notice::added(&agent.prompt, &notice::of_subagent(&agent));
        translation = host.write_subagent(&agent)?;
    }
    Some(finished(translation, lost))
}

/// `\$1` and `\$ARGUMENTS` are literals, unless the backslash is itself escaped.
fn protect_literals(prompt: &str) -> String {
    let hidden = |(at, _)| {
        let rest: &str = &prompt[at + 2..];
        let is_escape = !prompt[..at].ends_with('\\')
            && (rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("ARGUMENTS"));
        is_escape.then(|| (at..at + 2, LITERAL_DOLLAR.to_owned()))
    };
    let edits = prompt.match_indices("\\$").filter_map(hidden);
    splice(prompt, edits.collect())
}

pub fn command(host: &dyn Host, command: &Command) -> Option<Translation> {
    let mut command = command.clone();
    let mut lost = host_only_variables(&command.prompt);
    // Users call a command in a folder as `folder:name`. Windows forbids `:` in file names, so it becomes a `/`.
    if command
        .name
        .split(':')
        .all(|part| !part.is_empty() && !part.starts_with('.'))
    {
        command.name = command.name.replace(':', "/");
    }
    command.name = free_name(host, Kind::Command, &command.name, &mut lost).unwrap_or(command.name);
    command.prompt = protect_literals(&command.prompt);
    if let Some(sentence) = notice::of_settings(&command.other_limits) {
        command.prompt = notice::added(&command.prompt, &[sentence]);
    }
    let translation = host.write_command(&command)?;
    let runs_blocks = host.facts().code == Some(super::registry::Code::Claude);
    if !runs_blocks && translation.text.lines().any(|line| line.trim() == "```!") {
        lost.push("running its block of shell commands (the model gets the text)".into());
    }
    Some(finished(translation, lost))
}
