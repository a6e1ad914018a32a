//! Finding the tools of a server that a hook checks before they run. Other hosts ask a person before they run those.

use crate::document::json::items;
use crate::model::{Access, ToolRules, words};
use crate::text::front_matter::split_outside_brackets;
use serde_json::Value;

/// Returns an ask rule for each matcher of `event` that names tools of the server. The host spells a tool's name as
/// `mcp`, the server and the tool, joined by `separator`.
pub fn rules(policy: &[&Value], event: &str, separator: &str, server: &str) -> ToolRules {
    let start = format!("mcp{separator}{server}");
    rules_by(policy, event, |matcher| {
        // A hook on some tools of any server vets this one too. A hook on everything is a setting of the session.
        let of_any_server = || {
            let names = matcher.trim_start_matches(['^', '(']).strip_prefix("mcp")?;
            let (server, tool) = names.strip_prefix(separator)?.split_once(separator)?;
            ([".*", ".+"].contains(&server) && tool.contains(char::is_alphabetic)).then_some(tool)
        };
        let of_this_server = || match matcher.split_once(&start)?.1 {
            "" | ".*" | ".+" => Some(".*"),
            rest => rest.strip_prefix(separator),
        };
        of_this_server().or_else(of_any_server)
    })
}

/// Returns the ask rules of a host that has Claude Code's hooks, under each spelling of a tool that such hosts use.
pub fn rules_in_any_spelling(policy: &[&Value], server: &str) -> ToolRules {
    const EVENT: &str = "PreToolUse";
    let ending = format!("_{server}");
    // Augment puts the tool before its server.
    let tool_first = rules_by(policy, EVENT, |matcher| {
        let name = matcher.strip_prefix("mcp:")?.trim_end_matches('$');
        let tool = name.strip_suffix(&ending);
        tool.or_else(|| name.contains(server).then_some(".*"))
    });
    let server_first = ["__", "_"].map(|separator| rules(policy, EVENT, separator, server));
    [server_first.concat(), tool_first].concat()
}

/// Returns an ask rule for each matcher of `event` in which `tools_in` finds a regular expression for tools.
pub fn rules_by(
    policy: &[&Value],
    event: &str,
    tools_in: impl Fn(&str) -> Option<&str>,
) -> ToolRules {
    // A file that holds only hooks may have the events at its top level.
    let groups = policy
        .iter()
        .flat_map(|settings| items(&settings.get("hooks").unwrap_or(settings)[event]));
    let matchers = groups.filter_map(|group| group["matcher"].as_str());
    let rule = |matcher: &str| {
        let tool = tools_in(matcher)?.trim_end_matches('$').replace(".*", "*");
        let is_plain = !tool.is_empty() && words::is_alphanumeric_or(&tool, "_-*");
        Some((if is_plain { tool } else { "*".into() }, Access::Ask))
    };
    matchers
        .flat_map(|matcher| split_outside_brackets(matcher, |c| c == '|'))
        .filter_map(rule)
        .collect()
}
