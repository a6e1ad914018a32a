//! Working out what a server or a subagent may do, and whether a copy may do more than its source.

use super::glob;
use crate::model::{Ability, Access, ServerLimits, Subagent, Tool, ToolRules, words};
use std::collections::{BTreeMap, HashMap};

/// A name that no real tool has. It stands for every tool that no rule names.
pub const ANY_OTHER: &str = "\u{1}";

/// Returns a sample tool name that this glob matches and that no narrower glob matches.
fn sample_of(pattern: &str) -> String {
    let spell = |token| match token {
        glob::Token::Literal(c) => c.to_string(),
        _ => ANY_OTHER.to_owned(),
    };
    glob::tokens(pattern).into_iter().map(spell).collect()
}

/// Returns one list of rules that gives each tool the stricter of its accesses under two lists.
pub fn stricter_of(one: ToolRules, other: ToolRules) -> ToolRules {
    if other.is_empty() {
        return one;
    }
    let limits = ServerLimits {
        layers: vec![one, other],
        ..ServerLimits::default()
    };
    let access = ToolAccess::of(&limits).by_pattern().into_iter();
    let mut rules =
        ToolRules::from_iter(access.map(|(pattern, access)| (pattern.to_owned(), access)));
    // The last matching rule wins, so exact names follow patterns, and strict patterns follow lenient ones.
    rules.sort_by_key(|(pattern, access)| {
        (
            glob::literal(pattern).is_some(),
            pattern != "*",
            std::cmp::Reverse(*access),
        )
    });
    rules
}

/// One layer of rules. Literal names are kept in a map, apart from the patterns, so that checking a long list takes
/// linear time.
struct Layer<'l> {
    names: HashMap<String, (usize, Access)>,
    patterns: Vec<(usize, &'l str, Access)>,
}

/// Looks up the access that a server's limits give to each of its tools.
pub struct ToolAccess<'l> {
    limits: &'l ServerLimits,
    layers: Vec<Layer<'l>>,
}

impl<'l> ToolAccess<'l> {
    pub fn of(limits: &'l ServerLimits) -> Self {
        let layer_of = |rules: &'l Vec<(String, Access)>| {
            let mut layer = Layer {
                names: HashMap::new(),
                patterns: Vec::new(),
            };
            for (place, (pattern, access)) in rules.iter().enumerate() {
                match glob::literal(pattern) {
                    Some(name) => _ = layer.names.insert(name, (place, *access)),
                    None => layer.patterns.push((place, pattern, *access)),
                }
            }
            layer
        };
        Self {
            limits,
            layers: limits.layers.iter().map(layer_of).collect(),
        }
    }

    pub fn to(&self, tool: &str) -> Access {
        let in_layer = |layer: &Layer| {
            let mut patterns = layer.patterns.iter().rev();
            let by_pattern = patterns
                .find(|(_, pattern, _)| glob::matches(pattern, tool))
                .map(|(place, _, access)| (*place, *access));
            by_pattern
                .max(layer.names.get(tool).copied())
                .map(|(_, access)| access)
        };
        self.layers
            .iter()
            .filter_map(in_layer)
            .min()
            .unwrap_or(Access::Allow)
    }

    /// Returns each pattern in the rules, with its effective access once all layers are applied.
    pub fn by_pattern(&self) -> BTreeMap<&'l str, Access> {
        let patterns = self
            .limits
            .layers
            .iter()
            .flatten()
            .map(|(pattern, _)| pattern.as_str());
        patterns
            .map(|pattern| (pattern, self.to(&sample_of(pattern))))
            .collect()
    }

    pub fn is_off(&self) -> bool {
        self.to(ANY_OTHER) == Access::Deny
            && self
                .by_pattern()
                .values()
                .all(|access| *access == Access::Deny)
    }

    /// Returns the allowlist: the patterns of the tools that may run. It is `None` unless all other tools are denied.
    pub fn only(&self) -> Option<Vec<&'l str>> {
        let open = self
            .by_pattern()
            .into_iter()
            .filter(|(_, access)| *access != Access::Deny);
        (self.to(ANY_OTHER) == Access::Deny).then(|| open.map(|(pattern, _)| pattern).collect())
    }

    /// Returns the deny and ask rules that apply in addition to the allowlist from `only`.
    pub fn exceptions(&self) -> Vec<(&'l str, Access)> {
        let has_a_list = self.to(ANY_OTHER) == Access::Deny;
        let is_covered = |(pattern, access): &(&str, Access)| {
            *access == Access::Allow || has_a_list && *access == Access::Deny && *pattern == "*"
        };
        self.by_pattern()
            .into_iter()
            .filter(|rule| !is_covered(rule))
            .collect()
    }
}

/// Describes the first limit of `source` that `copy` lacks. `asks_first` means that the copy's host asks the user
/// before any tool runs.
pub fn lost_server_limit(
    copy: &ServerLimits,
    source: &ServerLimits,
    asks_first: bool,
) -> Option<String> {
    let (given, meant) = (ToolAccess::of(copy), ToolAccess::of(source));
    if given.is_off() {
        return None;
    }
    if source.unportable.is_some() && copy.unportable != source.unportable {
        return source.unportable.clone();
    }
    if let Some(scopes) = &source.scopes
        && copy
            .scopes
            .as_ref()
            .is_none_or(|own| own.iter().any(|scope| !scopes.contains(scope)))
    {
        return Some(format!(
            "its limit to the OAuth scopes {}",
            words::list(scopes)
        ));
    }
    let most = if asks_first {
        Access::Ask
    } else {
        Access::Allow
    };
    let patterns = meant
        .by_pattern()
        .into_keys()
        .chain(given.by_pattern().into_keys())
        .chain(["*"]);
    let exceeds = |pattern: &&str| {
        let tool = sample_of(pattern);
        given.to(&tool).min(most) > meant.to(&tool)
    };
    let pattern = patterns.into_iter().find(exceeds)?;
    Some(match (meant.to(&sample_of(pattern)), meant.only()) {
        (Access::Deny, Some(tools)) if tools.is_empty() => {
            "the setting that switches it off".into()
        }
        (Access::Deny, Some(tools)) => format!(
            "its limit to the tools {}",
            words::some_of(tools.iter().map(|tool| format!("`{tool}`")))
        ),
        (Access::Deny, None) => format!("the ban on its tool `{pattern}`"),
        _ => format!("the approval prompt for its tool `{pattern}`"),
    })
}

fn may_call(agent: &Subagent, server: &str, tool: &str) -> bool {
    let names_it = |listed: &Tool| match listed {
        Tool::Mcp {
            server: own,
            tool: pattern,
        } => {
            // Hosts replace a sign such as `.` in a server's name with `_` when they name its tools.
            let plain = |name: &str| name.replace(['.', ' ', ':', '/', '@'], "_");
            glob::matches(&plain(own), &plain(server))
                && pattern
                    .as_ref()
                    .is_none_or(|pattern| glob::matches(pattern, tool))
        }
        _ => false,
    };
    agent
        .allowed
        .as_ref()
        .is_none_or(|tools| tools.iter().any(names_it))
        && !agent.denied.iter().any(names_it)
}

/// Returns the tools that `copy` may use and `source` may not.
pub fn excess_tools(copy: &Subagent, source: &Subagent) -> Vec<Tool> {
    let source = Subagent {
        denied: [&source.denied[..], &source.vetted].concat(),
        prompt: String::new(),
        ..source.clone()
    };
    // Some hosts list folders with their tool for finding files, so they cannot deny listing by itself. Listing
    // therefore counts only if the copy has an allowlist.
    let has = |ability: Ability| {
        copy.can(ability) && (ability != Ability::List || copy.allowed.is_some())
    };
    let is_new = |ability: &Ability| has(*ability) && !source.has_the_power_of(*ability);
    let mut excess = Vec::from_iter(Ability::ALL.into_iter().filter(is_new).map(Tool::Whole));
    let every_server = Tool::mcp("*", "*");
    let named = [copy, &source]
        .into_iter()
        .flat_map(|agent| agent.allowed.iter().flatten().chain(&agent.denied));
    for named in named.chain([&every_server]) {
        let is_new = match named {
            Tool::Mcp { server, tool } => {
                let [server, tool] =
                    [server.as_str(), tool.as_deref().unwrap_or("*")].map(sample_of);
                may_call(copy, &server, &tool) && !may_call(&source, &server, &tool)
            }
            Tool::Scoped(ability, _) => {
                copy.listed_tools().any(|tool| tool == named)
                    && !source.can(*ability)
                    && !source.listed_tools().any(|tool| tool == named)
            }
            Tool::Whole(_) | Tool::Other(_) => false,
        };
        if is_new {
            excess.push(named.clone());
        }
    }
    excess
}
