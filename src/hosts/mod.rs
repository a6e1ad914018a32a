//! The interface to the hosts. Higher layers do not refer to any host by name, and use the `Host` trait instead.

pub mod adapt;
mod aider;
mod claude;
mod cline;
mod codex;
pub mod context;
mod copilot;
mod cursor;
pub mod custom;
mod declared;
mod detect;
mod droid;
mod facts;
pub mod front_matter_keys;
mod gemini;
pub mod guards;
pub mod hooks;
pub mod inventory;
mod kilo;
mod kimi;
pub mod launcher;
pub mod limits;
pub mod notice;
mod opencode;
pub mod personal;
mod pi;
mod places;
mod qwen;
pub mod reading;
mod registry;
pub mod rule_skill;
mod schema;
mod server_files;
pub mod skills;
mod strict_json;
mod translation;
pub mod verdict;

#[cfg(test)]
mod contract;

pub use claude::bans::lists as has_a_rule_on;
pub use claude::why_unmatched;
pub use context::Context;
pub use declared::guards::exception_to;
pub use declared::servers::setting_with_a_rule;
pub use detect::{Detection, detect, is_run_by_an_agent};
pub use facts::*;
pub use guards::GuardDialect;
pub use hooks::HookProtocol;
pub use places::{OutputPlaces, guard_dialect_of, settings_of};
pub use reading::input_variable;
pub use registry::registry;
pub use translation::{Translation, Variable, describe, slug, variables};
pub use verdict::{ConfigFile, Mended, Rejection, Remark};

use crate::document::json;
use crate::guards::powers::ToolAccess;
use crate::model::{Ability, Callers, RelPath, ToolRules};
use crate::model::{Command, Definition, Kind, Problem, Rule, Server, Subagent};
use crate::text::front_matter::Page;
use serde_json::Value;

/// The instruction file and the skills folder of the neutral core.
pub const BASELINE_FILE: &str = "AGENTS.md";
pub const BASELINE_SKILLS: &str = ".agents/skills";

pub type Hosts = [&'static dyn Host];

/// The behaviour of a host that `Facts` cannot express as data. The default methods follow the host's file.
pub trait Host: Sync {
    fn facts(&self) -> &Facts;

    /// Fills `context` with the instruction files that the host loads at its start.
    fn load(&self, context: &mut Context) {
        context.load_by_facts(self.facts());
    }

    /// Returns the folders of the user's personal extensions, each of which may contain skills.
    fn extensions(&self, _start: &context::Start) -> Vec<RelPath> {
        Vec::new()
    }

    /// Returns the line and the reason, if the host would drop this skill.
    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        let mut faults = self.facts().skills.drops.iter();
        faults
            .find_map(|fault| fault.find(page))
            .or_else(|| skills::lacks_name_or_description(page))
    }

    /// Returns how the host rejects a subagent or command in its own folder, if the file is faulty.
    fn rejects_entry(&self, _kind: Kind, _file: &ConfigFile) -> Option<Rejection> {
        None
    }

    /// Returns the parts of a skill, subagent, command or rule that the host ignores.
    fn remarks_on(&self, _kind: Kind, _page: &Page) -> Vec<Remark> {
        Vec::new()
    }

    /// Returns why a valid config keeps the host from starting in this checkout only.
    fn lacks_in_this_checkout(&self, _file: &ConfigFile) -> Option<Problem> {
        None
    }

    /// Returns why the host does not read this file, although the file is in a place that agentlay lists for the host.
    fn overlooks(&self, _path: &RelPath) -> Option<&'static str> {
        None
    }

    /// Returns why the host does not start this server, although it loads the file that defines it.
    fn rejects_server(&self, _name: &str, _entry: &Value) -> Option<String> {
        None
    }

    /// Returns the parser for the host's entries, which is used to read sources and to carry edits back.
    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self.facts())
    }

    /// Returns the format of the host's deny and ask rules, if its project files can hold any.
    fn guards(&self) -> Option<&dyn GuardDialect> {
        Some(self.facts().guards.as_ref()?)
    }

    /// Returns the host's hook protocol, if Claude Code's hooks can be adapted to run in it.
    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        None
    }

    /// Whether this host already runs the hooks of host `id` unchanged, so that an adapter would fire each twice.
    fn runs_hooks_of(&self, id: &str) -> bool {
        let borrowed = self.facts().hook.and_then(|hook| hook.also_runs);
        self.hook_protocol().is_none() && borrowed.is_some_and(|borrowed| borrowed.host == id)
    }

    /// Translates a rule. Returns `None` if the host cannot take it, and also if it reaches the host through a mirror.
    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        declared::rules::write(self.facts().whole().rules.as_ref()?, rule)
    }

    /// Whether the host enforces this subagent's limits when it reads the subagent from another host's file.
    fn keeps_limits_of(&self, _agent: &Subagent) -> bool {
        false
    }

    /// Whether the host may misread this server in another host's file (see `also_reads`), and so needs its own entry.
    fn misreads_server(&self, _server: &Server) -> bool {
        true
    }

    /// Returns why the host ignores the whole of another host's settings file, given that file's text.
    fn skips_settings(&self, _text: &str) -> Option<&'static str> {
        None
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        Some(declared::subagents::write(
            self.facts().whole().subagents.as_ref()?,
            agent,
        ))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        Some(declared::commands::write(
            self.facts().whole().commands.as_ref()?,
            command,
        ))
    }

    /// Returns the server's entry for the host's settings and a list of what was lost, or why the host cannot take it.
    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let settings = self
            .facts()
            .whole()
            .settings
            .as_ref()
            .filter(|settings| settings.servers_key.is_some());
        declared::servers::write(
            settings.ok_or("it has no MCP settings that agentlay writes")?,
            server,
        )
    }

    /// Like `write_server`, for the host's personal settings.
    fn write_personal_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        self.write_server(server)
    }

    /// Returns the settings that enforce a server's rules on individual tools. `path` is the file that defines the
    /// server.
    fn narrow_server(
        &self,
        path: &RelPath,
        name: &str,
        access: &ToolAccess,
    ) -> Vec<guards::Setting> {
        limits::denied_in_entry(self.facts().whole(), path, name, access)
    }

    /// Returns the setting that disables one server, for a host that reads another host's file of servers.
    fn shut_out_server(&self, _name: &str) -> Option<guards::Setting> {
        None
    }

    /// Returns the setting that hides a skill from the model, for use where the skill's own files cannot do that.
    /// `path` is the host's settings file. Afterwards only `callers` can start the skill, or nobody can if the host can
    /// only disable it entirely.
    fn hide_skill(
        &self,
        _path: &RelPath,
        _name: &str,
        _callers: Callers,
    ) -> Option<guards::Setting> {
        None
    }

    /// Returns the additional tools that must also be denied when a subagent is denied an ability.
    fn second_tools(&self) -> &'static [(Ability, &'static str)] {
        &[]
    }

    /// Whether a subagent can be denied the MCP tools whose names match a pattern.
    fn denies_by_pattern(&self) -> bool {
        false
    }

    /// Repairs one of the files in `Facts::configs`. Returns the problem if it cannot be repaired.
    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        Ok(file.unchanged())
    }

    /// Whether the host loads a subagent but refuses to start it, because it knows none of the subagent's tools.
    fn knows_no_tool_of(&self, _subagent: &Page) -> bool {
        false
    }

    /// Whether the user's own config marks the project as untrusted, so that the host ignores its folder there.
    fn distrusts(&self, _start: &context::Start) -> bool {
        false
    }

    /// Returns what a turn-end hook must print to send `reason` to the model.
    fn block_turn(&self, reason: &str, _input: &Value) -> Value {
        serde_json::json!({ "decision": "block", "reason": reason })
    }
}

/// Parses one host's files into host-neutral entries. The matching writers are methods of `Host`.
pub trait Dialect {
    /// Parses one entry. `name` is the file's path below the folder for its kind, without the extension.
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem>;

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String>;

    /// Whether a file is no entry of its own. It then only starts another of the host's entries, or sets up a mode.
    fn only_starts_another(&self, _kind: Kind, _bytes: &[u8]) -> bool {
        false
    }

    /// Whether the user's own settings for the main checkout also apply in a linked worktree.
    fn obeys_main_checkout(&self) -> bool {
        false
    }

    /// Whether a subagent names an MCP tool by joining the server's name and the tool's with a single `_`.
    fn joins_with_underscore(&self) -> bool {
        false
    }

    /// Returns the rules that the host's policy files set on a server's tools. A ban of the whole server denies `*`.
    fn tool_rules(&self, _name: &str, _entry: &Value, _policy: &[&Value]) -> ToolRules {
        Vec::new()
    }

    /// The name of the agent that a session starts with, if a file among the subagents can configure it. That file's
    /// front matter joins the policy under `MAIN_AGENT_KEY`.
    fn main_agent<'v>(&self, _policy: &[&'v Value]) -> Option<&'v str> {
        None
    }

    /// Whether one of the host's subagents re-enables a server that the policy files disable. `agents` returns the
    /// front matter of each subagent.
    fn reopens_server(
        &self,
        _name: &str,
        _policy: &[&Value],
        _agents: &dyn Fn() -> Vec<Value>,
    ) -> bool {
        false
    }

    /// Returns the rules on a server's tools under one agent, for a host in which an agent's own rules outrank the
    /// project's.
    fn tool_rules_under(
        &self,
        _name: &str,
        _policy: &[&Value],
        _agent: &Value,
    ) -> Option<ToolRules> {
        None
    }

    /// Whether an agent's own rules allow a skill, whatever the project's rules say.
    fn reopens_skill(&self, _name: &str, _agent: &Value) -> bool {
        false
    }

    /// Whether the policy files deny the tool that starts skills.
    fn denies_every_skill(&self, _policy: &[&Value]) -> bool {
        false
    }

    /// Whether the policy files deny the tool that starts subagents.
    fn denies_every_subagent(&self, _policy: &[&Value]) -> bool {
        false
    }

    /// Adds the restrictions that the policy files put on a subagent.
    fn confine(&self, _agent: &mut Subagent, _policy: &[&Value]) {}

    fn skill_callers(&self, _name: &str, _policy: &[&Value]) -> Callers {
        Callers::Anyone
    }

    /// Removes the rules that the host skips. agentlay still keeps to what such a rule means in a source.
    fn drop_skipped_rules(&self, _settings: &mut Value) {}
}

pub const MAIN_AGENT_KEY: &str = "main agent";

/// Builds a blocking reply that also works in VS Code, which runs Claude Code's and Copilot's hooks. VS Code is
/// recognised by its string `timestamp`, and expects the reply under `hookSpecificOutput`.
fn block_in_any_editor(reason: &str, input: &Value) -> Value {
    let mut answer = serde_json::json!({ "decision": "block", "reason": reason });
    if input["timestamp"].is_string() {
        answer["hookSpecificOutput"] =
            serde_json::json!({ "hookEventName": "Stop", "decision": "block", "reason": reason });
    }
    answer
}
