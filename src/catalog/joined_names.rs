//! A subagent's rules on MCP tools, in a host that names such a tool `SERVER_TOOL`. A server's name may hold a `_` too,
//! and a wildcard may span both parts, so only the project's servers show what such a name means.

use super::{Body, Entry};
use crate::guards::glob;
use crate::hosts::Host;
use crate::hosts::guards::in_tool_name;
use crate::model::{Definition, Kind, Subagent, Tool};
use std::collections::BTreeSet;

/// Whether the meaning of a subagent's rules depends on which servers there are.
pub fn depends_on_servers(host: &dyn Host, agent: &Subagent) -> bool {
    let mut tools = agent.allowed.iter().flatten().chain(&agent.denied);
    host.dialect().is_some_and(|it| it.joins_with_underscore())
        && (!agent.denied_patterns.is_empty() || tools.any(|tool| joined(tool).is_some()))
}

pub fn servers_in(entries: &[Entry]) -> BTreeSet<String> {
    let servers = entries.iter().filter(|entry| entry.kind == Kind::Mcp);
    servers.map(|entry| entry.name.clone()).collect()
}

pub(super) fn split_all(entries: &mut [Entry]) {
    let mut servers = None;
    for at in 0..entries.len() {
        if let (Body::Defined(Definition::Subagent(agent)), Some(host)) =
            (&entries[at].body, entries[at].owner)
            && depends_on_servers(host, agent)
        {
            let servers = servers.get_or_insert_with(|| servers_in(entries));
            if let Body::Defined(Definition::Subagent(agent)) = &mut entries[at].body {
                split(agent, servers);
            }
        }
    }
}

/// Restates the subagent's rules for each of `servers` that they match.
pub fn split(agent: &mut Subagent, servers: &BTreeSet<String>) {
    for tool in agent.allowed.iter_mut().flatten() {
        if let (Tool::Mcp { server, .. }, Some(name)) = (&*tool, joined(tool))
            && !server.contains('*')
            && !servers.contains(server)
            && let Some(meant) = matches_of(&name, servers).pop()
        {
            *tool = meant;
        }
    }
    let mut denied = Vec::new();
    for tool in std::mem::take(&mut agent.denied) {
        let meant = joined(&tool).map_or(Vec::new(), |name| matches_of(&name, servers));
        let stays = |server: &str| server == "*" || servers.contains(server);
        if meant.is_empty() || matches!(&tool, Tool::Mcp { server, .. } if stays(server)) {
            denied.push(tool);
        }
        denied.extend(meant);
    }
    for pattern in &agent.denied_patterns {
        let meant = matches_of(pattern, servers);
        if !meant.is_empty() {
            let stated = format!("{pattern}: ");
            agent.other_limits.retain(|line| !line.starts_with(&stated));
        }
        denied.extend(meant);
    }
    for tool in denied {
        if !agent.denied.contains(&tool) {
            agent.denied.push(tool);
        }
    }
}

/// Returns the name that a rule had in its file. A rule on every tool of every server needs no splitting.
fn joined(tool: &Tool) -> Option<String> {
    match tool {
        Tool::Mcp { server, tool } if server != "*" || tool.is_some() => {
            Some(format!("{server}_{}", tool.as_deref().unwrap_or("*")))
        }
        _ => None,
    }
}

fn matches_of(pattern: &str, servers: &BTreeSet<String>) -> Vec<Tool> {
    let of_server = |server: &String| {
        let tools = glob::after(pattern, "*?", &format!("{}_", in_tool_name(server)));
        Vec::from_iter(tools.iter().map(|tool| Tool::mcp(server, tool)))
    };
    servers.iter().flat_map(of_server).collect()
}
