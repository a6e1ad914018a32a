//! Reading and writing a subagent as Markdown with lists of tools in its front matter, or as TOML with the same keys.

use crate::document::json::members;
use crate::document::toml;
use crate::hosts::translation::{self, EDIT_OR_WRITE, TURN_LIMIT, list_field, tool_name};
use crate::hosts::{EntryFolder, SubagentFormat, Translation, describe, reading, slug};
use crate::model::{Ability, Definition, Problem, Subagent, Tool};
use crate::text::front_matter::{Page, compose};
use crate::text::{Text, trim_blank_lines};
use serde_json::Value;

fn spell(format: &SubagentFormat, tool: &Tool) -> Option<String> {
    match tool {
        Tool::Whole(ability) => tool_name(format.tools, *ability).map(str::to_owned),
        Tool::Mcp { server, .. } if server == "*" => {
            Some(format!("{}*", format.mcp_tool?.split_once("{server}")?.0))
        }
        Tool::Mcp { server, tool: None } => Some(format.mcp_server?.replace("{server}", server)),
        Tool::Mcp {
            server,
            tool: Some(tool),
        } => Some(
            format
                .mcp_tool?
                .replace("{server}", server)
                .replace("{tool}", tool),
        ),
        Tool::Scoped(..) | Tool::Other(_) => None,
    }
}

/// Whether the host's list of denied tools can express everything that the subagent is denied.
fn can_deny(format: &SubagentFormat, agent: &Subagent) -> bool {
    // If a host with a denylist has no name for a tool, it lacks that tool. So only MCP tools can be a problem.
    let is_spelled =
        |tool: &Tool| !matches!(tool, Tool::Mcp { .. }) || spell(format, tool).is_some();
    format.denied.is_some() && agent.denied.iter().all(is_spelled)
}

/// Returns the tools that the subagent may use without restriction. A tool that is allowed only for some patterns is
/// left out, which errs on the strict side.
fn allowed(format: &SubagentFormat, agent: &Subagent) -> Vec<String> {
    let mut names = translation::granted(format.tools, agent);
    let keeps_denials = can_deny(format, agent)
        || !agent
            .denied
            .iter()
            .any(|tool| matches!(tool, Tool::Mcp { .. }));
    let of_servers = agent
        .allowed
        .iter()
        .flatten()
        .filter(|tool| keeps_denials && matches!(tool, Tool::Mcp { .. }));
    names.extend(of_servers.filter_map(|tool| spell(format, tool)));
    // If an empty list would allow every tool, list the harmless to-do tool instead.
    if names.is_empty() && !format.empty_list_is_none {
        names.extend(spell(format, &Tool::Whole(Ability::Todo)));
    }
    names
}

fn denied(format: &SubagentFormat, agent: &Subagent) -> Vec<String> {
    let whole = |tool: &Tool| match tool {
        Tool::Scoped(ability, _) => spell(format, &Tool::Whole(*ability)),
        _ => spell(format, tool),
    };
    let second = format
        .second_tools
        .iter()
        .filter(|(ability, _)| agent.denied.contains(&Tool::Whole(*ability)));
    agent
        .denied
        .iter()
        .filter_map(whole)
        .chain(second.map(|(_, name)| (*name).to_owned()))
        .collect()
}

pub fn write(entries: &EntryFolder<SubagentFormat>, agent: &Subagent) -> Translation {
    let format = &entries.format;
    let mut translation = Translation::of_subagent(agent, entries.extension);
    let mut name = slug(&agent.name);
    if format.hyphens_only {
        name = slug(&agent.name.replace('_', "-"));
    }
    let mut yaml = translation::name_and_description(&name, &agent.description);
    if agent.allowed.is_some() || agent.is_restricted() && !can_deny(format, agent) {
        let names = allowed(format, agent);
        yaml.extend(format.allowed.map(|key| list_field(key, &names)));
        if format.allowed.is_none() || names.is_empty() && !format.empty_list_is_none {
            translation.loosen("its list of tools");
        }
    } else if let Some((key, every)) = format.allowed.zip(format.every_tool) {
        yaml.push(list_field(key, &[every.to_owned()]));
    }
    let denied = denied(format, agent);
    if let Some(key) = format.denied.filter(|_| !denied.is_empty()) {
        yaml.push(list_field(key, &denied));
    }
    if format.allowed.is_some() {
        let unspelled = agent
            .allowed
            .iter()
            .flatten()
            .filter(|tool| spell(format, tool).is_none());
        translation.lost.extend(unspelled.map(describe));
    }
    let [edit, write] = [Ability::Edit, Ability::Write];
    let is_one_tool = tool_name(format.tools, edit)
        .is_some_and(|name| Some(name) == tool_name(format.tools, write));
    if is_one_tool && agent.can(edit) != agent.can(write) {
        translation.loosen(EDIT_OR_WRITE);
    }
    match (agent.turn_limit(), format.turns) {
        (Some(turns), Some(key)) => yaml.push(format!("{key}: {turns}")),
        (Some(_), None) => translation.loosen(TURN_LIMIT),
        (None, _) => {}
    }
    let mut translation = translation.with_page(&yaml, &agent.prompt);
    if let Some(key) = format.prompt {
        translation.text = as_toml(format, key, &Page::parse(translation.text.as_bytes()));
    }
    translation
}

fn as_toml(format: &SubagentFormat, prompt_key: &str, page: &Page) -> String {
    let marks = format
        .marks
        .iter()
        .map(|(key, value)| ((*key).to_owned(), Value::from(*value)));
    let fields = page
        .fields
        .clone()
        .into_iter()
        .filter(|(key, _)| key != "name");
    let prompt = toml::spell(&trim_blank_lines(page.body()).into());
    format!(
        "{}{prompt_key} = {prompt}\n",
        toml::pairs(&marks.chain(fields).collect())
    )
}

/// Reads a TOML file as the page that has the same keys. It is `None` unless the file is a subagent with its own prompt.
pub fn as_page(
    format: &SubagentFormat,
    prompt_key: &str,
    bytes: &[u8],
) -> Result<Option<Page>, Problem> {
    let data = toml::parse(&Text::decode(bytes)?.lf)?;
    let is_marked = format.marks.iter().all(|(key, value)| data[key] == *value);
    let is_a_field =
        |key: &str| key != prompt_key && format.marks.iter().all(|(mark, _)| *mark != key);
    let fields = members(&data).filter(|(key, _)| is_a_field(key));
    let yaml = Vec::from_iter(
        fields.map(|(key, value)| format!("{}: {value}", Value::from(key.as_str()))),
    );
    let prompt = data[prompt_key].as_str().filter(|_| is_marked);
    Ok(prompt.map(|prompt| Page::parse(compose(&yaml, prompt).as_bytes())))
}

fn mcp_tool(format: &SubagentFormat, name: &str) -> Option<Tool> {
    let (start, rest) = format.mcp_tool?.split_once("{server}")?;
    let names = name.strip_prefix(start)?;
    let separator = rest.strip_suffix("{tool}")?;
    (!start.is_empty() || names.contains(separator)).then(|| Tool::mcp_joined(names, separator))
}

fn tools_named(format: &SubagentFormat, name: &str) -> Vec<Tool> {
    if format.every_server == Some(name) {
        return vec![Tool::mcp("*", "*")];
    }
    let all = format.tools.iter().copied().chain(
        format
            .groups
            .iter()
            .map(|(group, ability)| (*ability, *group)),
    );
    let known = Vec::from_iter(
        all.filter(|(_, known)| *known == name)
            .map(|(ability, _)| Tool::Whole(ability)),
    );
    if known.is_empty() {
        return vec![mcp_tool(format, name).unwrap_or_else(|| Tool::Other(name.to_owned()))];
    }
    known
}

pub fn read(format: &SubagentFormat, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
    let page = match format.prompt {
        Some(key) => as_page(format, key, bytes)?.ok_or_else(|| {
            Problem::new(
                1,
                format!("it is no subagent with `{key}`"),
                "restore the keys that it had",
            )
        })?,
        None => Page::parse(bytes),
    };
    let page = reading::page(page)?;
    let carried = Vec::from_iter(
        [format.allowed, format.denied, format.turns]
            .into_iter()
            .flatten(),
    );
    reading::require_tool_lists(
        &page,
        &[format.allowed, format.denied].map(Option::unwrap_or_default),
    )?;
    let tools = |key: Option<&str>| {
        let names = reading::tool_list(&page, key?)?;
        Some(Vec::from_iter(
            names.iter().flat_map(|name| tools_named(format, name)),
        ))
    };
    let listed = format
        .allowed
        .and_then(|key| page.list(key))
        .unwrap_or_default();
    let allowed = match format.every_tool {
        Some(every) if listed.iter().any(|name| name == every) => None,
        Some(_) => Some(tools(format.allowed).unwrap_or_default()),
        None => tools(format.allowed),
    };
    let mut agent = Subagent {
        allowed,
        denied: tools(format.denied).unwrap_or_default(),
        max_turns: format.turns.and_then(|key| page.fields.get(key)?.as_u64()),
        ..reading::subagent(
            &page,
            name,
            &carried,
            &[format.limits, &["mcpServers", "includeMcpJson"]].concat(),
        )
    };
    // A key that the host file does not describe may still limit the subagent, and a translation would lose that limit.
    let may_limit = |key: &String| {
        ["tool", "permission", "only", "policy"]
            .iter()
            .any(|word| key.to_lowercase().contains(word))
    };
    let is_not_understood = agent.denied.iter().any(|tool| matches!(tool, Tool::Other(name) if format.second_tools.iter().all(|(_, second)| second != name)));
    if agent.other_keys.iter().any(may_limit) || is_not_understood {
        agent.unportable = Some("a limit on its tools that only its own host understands");
    }
    Ok(Definition::Subagent(agent))
}
