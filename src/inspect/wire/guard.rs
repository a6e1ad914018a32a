//! The `guard-HOST` channels, which make another host run the project's Claude Code hooks and enforce its deny rules.

mod hook_file;
mod invocation;
mod rules;

pub use hook_file::HookFile;
pub use rules::through_hook;

use super::{Channel, Shell, Wiring, encode_for_shell, script, text_of};
use crate::catalog::guards::Rules;
use crate::document::json::Json;
use crate::hosts::Host;
use crate::hosts::hooks::{
    DeclaredHook, HookFacts, Installation, Matcher, Moment, SOURCE_FILE, declared,
};
use crate::model::{Code, Finding, Problem, RelPath, words};
use crate::project::{Inputs, Project};
use crate::text::Text;
use invocation::Invocation;
use rules::has_rules_for_hook;
use serde_json::{Value, json};

/// The host's timeout is this much longer than the adapter's, so that the adapter can still answer after it times out.
const GRACE_SECONDS: u64 = 5;
const PLUGIN_MARK: &str = "AgentlayGuard";

fn read(project: &Project, file: &str) -> Result<Text, Finding> {
    let text = Inputs::stored(project).text(&RelPath::from_trusted(file))?;
    Ok(text.unwrap_or_default())
}

/// One host's guard channel, with the current and the wanted text of its hook file.
pub struct Adaptation<'a> {
    host: &'a dyn Host,
    pub facts: &'static HookFacts,
    hooks: Vec<DeclaredHook>,
    has_rules: bool,
    text: Text,
    wanted: String,
    pub is_installed: bool,
}

impl<'a> Adaptation<'a> {
    /// Returns `None` for a host that has no guard channel.
    pub fn of(project: &Project, host: &'a dyn Host) -> Option<Result<Self, Finding>> {
        let facts = host.hook_protocol()?.hook_facts();
        let make = || {
            let text = read(project, facts.file)?;
            let rules = Rules::shared(&Inputs::stored(project));
            let mut hooks = HookFile::read(project, SOURCE_FILE)?.users_hooks();
            // A command may contain a token, so it is never copied from a file that git ignores to one that git shows.
            let is_private = |file| project.tree.is_private(&RelPath::from_trusted(file));
            hooks.retain(|hook| {
                let is_copied = facts.file != SOURCE_FILE;
                hook.moment.is_ok()
                    && !(is_copied && hook.has_a_secret())
                    && (!is_private(SOURCE_FILE) || is_private(facts.file))
            });
            let mut adaptation = Self {
                host,
                facts,
                hooks,
                has_rules: has_rules_for_hook(&rules, host)
                    || !rules.unknown.is_empty() && Self::enforces_rules(project, host),
                is_installed: Self::is_installed(project, host),
                wanted: String::new(),
                text,
            };
            adaptation.wanted = adaptation
                .edited()
                .map_err(|problem| problem.in_file(Code::FileRefused, facts.file))?;
            Ok(adaptation)
        };
        Some(make())
    }

    pub fn is_installed(project: &Project, host: &dyn Host) -> bool {
        let id = host.facts().id;
        let protocol = host.hook_protocol();
        let text = protocol.map(|protocol| text_of(project, protocol.hook_facts().file));
        text.is_some_and(|text| {
            text.contains(&format!("agentlay hook {id} --on "))
                || text.contains(&format!("\"hook\",\"{id}\","))
        })
    }

    /// Whether the host's file has the hook that enforces the deny rules.
    pub fn enforces_rules(project: &Project, host: &dyn Host) -> bool {
        let Some(facts) = host.hook_protocol().map(|protocol| protocol.hook_facts()) else {
            return false;
        };
        let spelled = match facts.installation {
            Installation::Plugin(_) => Value::from(Invocation::RULES.arguments(host.facts().id)),
            _ => Value::from(Invocation::RULES.alone(host, facts)),
        };
        text_of(project, facts.file).contains(&spelled.to_string())
    }

    pub fn has_hooks(&self) -> bool {
        !self.invocations().is_empty()
    }

    pub fn is_outdated(&self) -> bool {
        self.is_installed && self.wanted != self.text.lf
    }

    pub fn render(&self) -> Vec<u8> {
        encode_for_shell(&self.text, &self.wanted)
    }

    /// Returns the hooks to adapt. Those that the host's own file already has are left out, or they would run twice.
    fn invocations(&self) -> Vec<Invocation> {
        let own = match self.facts.installation {
            Installation::Groups { .. } => Json::parse(&self.text.lf)
                .map(|json| declared(&json.value))
                .unwrap_or_default(),
            _ => Vec::new(),
        };
        let is_new = |new: &Invocation| !own.iter().any(|hook| new.is_covered_by(hook, self.facts));
        Invocation::merged(self.hooks.iter().filter_map(Invocation::of).filter(is_new))
    }

    fn edited(&self) -> Result<String, Problem> {
        let rules = self.has_rules.then_some(Invocation::RULES);
        let all = || rules.clone().into_iter().chain(self.invocations());
        match self.facts.installation {
            Installation::Plugin(template) => {
                if !self.text.lf.is_empty() && !self.text.lf.contains(PLUGIN_MARK) {
                    let cause = "agentlay needs this file name, but did not write this plugin";
                    return Err(Problem::new(1, cause, "give it another name"));
                }
                let line = |call: Invocation| {
                    format!("  {},\n", Value::from(call.arguments(self.host.facts().id)))
                };
                let calls: String = all().map(line).collect();
                Ok(template.replacen("{hooks}", &format!("[\n{calls}]"), 1))
            }
            Installation::Groups { ticks } => {
                let groups = all().map(|call| self.group(&call, None, ticks)).collect();
                self.with_groups(Json::parse(&self.text.lf)?, groups)
            }
            Installation::InPlace {
                variable,
                mcp_matcher,
                patch_matcher,
            } => {
                let (mut json, mut groups) = (Json::parse(&self.text.lf)?, Vec::new());
                groups.extend(rules.as_ref().map(|call| self.group(call, None, 1)));
                let merged = self.invocations();
                for hook in &self.hooks {
                    let Some(call) = Invocation::of(hook) else {
                        continue;
                    };
                    let (event, group, index) = &hook.place;
                    let [group, index] = [group, index].map(ToString::to_string);
                    let path = ["hooks", event, &group, "hooks", &index, "command"];
                    // Duplicate hooks get the same wrapper, or Claude Code would treat them as two commands and run
                    // both.
                    let twin = merged.iter().find(|twin| twin.is_twin_of(&call));
                    if !hook.has_arguments
                        && let Some(twin) = twin
                    {
                        json = json.replace_string(&path, &self.wrapped(variable, twin))?;
                    }
                    let missed = missed_calls(hook, [mcp_matcher, patch_matcher]);
                    groups.extend(missed.map(|matcher| self.group(&call, Some(matcher), 1)));
                }
                self.with_groups(json, groups)
            }
        }
    }

    /// Prefixes a command with a call of the adapter, which runs only if the host has set `variable`. In other hosts,
    /// or if agentlay is missing or too old, the shell falls through to the original command.
    fn wrapped(&self, variable: &str, call: &Invocation) -> String {
        let adapter = call.spell(self.host, self.facts);
        let command = call.command.as_deref().unwrap_or_default();
        format!("[ -n \"${variable}\" ] && {adapter} 2>/dev/null && exit 0; {command}")
    }

    fn group(
        &self,
        call: &Invocation,
        matcher: Option<String>,
        ticks: u64,
    ) -> (&'static str, Value) {
        let command = call.alone(self.host, self.facts);
        let timeout = (call.seconds + GRACE_SECONDS) * ticks;
        let mut group = matcher.map_or(json!({}), |matcher| json!({ "matcher": matcher }));
        group["hooks"] = json!([{ "type": "command", "command": command, "timeout": timeout }]);
        (self.facts.events[call.moment as usize], group)
    }

    /// Removes agentlay's handlers that are no longer wanted, and adds the missing ones.
    fn with_groups(
        &self,
        mut json: Json,
        mut groups: Vec<(&str, Value)>,
    ) -> Result<String, Problem> {
        let start = format!("agentlay hook {} --on ", self.host.facts().id);
        let is_ours = |hook: &DeclaredHook| {
            let test = hook.command.strip_prefix("[ -z ");
            match test.and_then(|rest| rest.split_once("] || ")) {
                Some((_, after_test)) => after_test.starts_with(&start),
                None => hook.command.starts_with(&start),
            }
        };
        for hook in declared(&json.value).into_iter().rev().filter(is_ours) {
            let (event, group_index, index) = hook.place;
            let group = &json.value["hooks"][&event][group_index];
            let is_it = |(its_event, wanted): &(&str, Value)| {
                *its_event == event
                    && wanted["matcher"] == group["matcher"]
                    && wanted["hooks"][0] == group["hooks"][index]
            };
            let handlers = group["hooks"].as_array().map_or(0, Vec::len);
            match groups.iter().position(is_it) {
                Some(at) => _ = groups.remove(at),
                None if handlers > 1 => {
                    let path = ["hooks", &event, &group_index.to_string(), "hooks"];
                    json = json.remove_item(&path, index)?;
                }
                None => json = json.remove_item(&["hooks", &event], group_index)?,
            }
        }
        for (event, group) in groups {
            json = json.push(&["hooks", event], &group)?;
        }
        Ok(json.text)
    }

    fn effect(&self) -> String {
        let file = self.facts.file;
        let hooks = words::count(self.invocations().len(), "hook");
        let what = match (self.has_hooks(), self.has_rules) {
            (false, false) => {
                return format!(
                    "Takes agentlay's adapters out of {file}, since nothing is left to adapt."
                );
            }
            (true, true) => {
                format!("runs the {hooks} of {SOURCE_FILE} and enforces the deny rules")
            }
            (true, false) => format!("runs the {hooks} of {SOURCE_FILE}"),
            (false, true) => "enforces the deny rules".to_owned(),
        };
        let how = match self.facts.installation {
            Installation::Plugin(_) => format!("Writes {file}"),
            _ => format!("Edits {file}, and keeps the rest of it"),
        };
        let name = self.host.facts().name;
        format!("{how}, so that {name} {what} through `agentlay hook`.")
    }
}

/// Returns an extra matcher for the calls that a hook is meant to get, but that its own matcher misses in this host.
fn missed_calls(hook: &DeclaredHook, [mcp, patch]: [&str; 2]) -> Option<String> {
    if hook.moment == Ok(Moment::Start) || hook.has_arguments {
        return None;
    }
    let text = hook.matcher.as_deref()?;
    let matcher = Matcher::parse(text).ok()?;
    let misses_mcp = text.contains("mcp") && !matcher.matches("server-tool");
    let misses_patch = matcher.matches("Write") && !matcher.matches(patch);
    let missed = [misses_mcp.then_some(mcp), misses_patch.then_some(patch)];
    let missed = Vec::from_iter(missed.into_iter().flatten()).join("|");
    (!missed.is_empty()).then_some(missed)
}

impl Wiring<'_> {
    /// Returns `None` if there is nothing to adapt and nothing is installed.
    pub fn guard_channel(&self, host: &dyn Host) -> Option<Result<Channel, Finding>> {
        let channel = |adaptation: Adaptation| {
            let HookFacts {
                id, file, caveat, ..
            } = adaptation.facts;
            (adaptation.is_installed || adaptation.has_rules || adaptation.has_hooks()).then(|| Channel {
                id: (*id).into(),
                host: Some(host.facts().id),
                title: format!("{}, for the project's own hooks and deny rules", host.facts().name),
                path: file,
                installed: adaptation.is_installed,
                outdated: adaptation.is_outdated(),
                effect: adaptation.effect(),
                command: script::whole(&self.enter_root, &script::merge(id, file)),
                shell: Shell::Sh,
                note: Some(format!("{caveat} It needs agentlay on PATH, and a host that runs hooks with a POSIX shell.")),
            })
        };
        Adaptation::of(self.project, host)?.map(channel).transpose()
    }
}
