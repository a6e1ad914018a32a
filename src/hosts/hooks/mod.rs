//! The interface to the hosts' hook protocols. A project's hooks are written for Claude Code, so its protocol is the
//! neutral one. Each other host describes how its own protocol differs.

mod answer;
mod declared;
mod patch;
mod script;
pub mod vetting;

pub use answer::Answer;
pub use declared::{DeclaredHook, Matcher, SOURCE_FILE, SOURCE_HOST, declared, read_condition};
pub use patch::calls as patch_calls;
pub use script::project_script;

pub use super::claude::guards::tool_names;
pub use super::claude::hooks::is_event;

use super::guards::{ServerNames, in_tool_name};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Start,
    TurnEnd,
}

impl Moment {
    pub const ALL: [Self; 4] = [
        Self::BeforeTool,
        Self::AfterTool,
        Self::Start,
        Self::TurnEnd,
    ];

    /// Returns the moment that has this name in a host's `events`.
    pub fn named(name: &str, events: [&str; 4]) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|at| events[*at as usize] == name)
    }

    /// Returns the name that `hook --on` takes.
    pub fn name(self) -> &'static str {
        ["before-tool", "after-tool", "start", "turn-end"][self as usize]
    }

    /// Returns the name of the event in Claude Code.
    pub fn event(self) -> &'static str {
        NEUTRAL_EVENTS[self as usize]
    }
}

pub const NEUTRAL_EVENTS: [&str; 4] = ["PreToolUse", "PostToolUse", "SessionStart", "Stop"];

/// One use of a tool, as Claude Code would report it.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

/// A host's tool, Claude Code's name for it, and the arguments that the two name differently.
pub struct ToolName(
    pub &'static str,
    pub &'static str,
    pub &'static [(&'static str, &'static str)],
);

pub enum Installation {
    /// Groups under `hooks.EVENT` in a JSON file. `ticks` is the number of the host's time-out units in one second.
    Groups { ticks: u64 },
    /// The host runs Claude Code's hooks itself, so they are wrapped in place. `variable` is set only when this host
    /// runs them.
    InPlace {
        variable: &'static str,
        /// The host's matchers for MCP tools and for a patch. A hook's own matcher would miss those calls.
        mcp_matcher: &'static str,
        patch_matcher: &'static str,
    },
    /// A separate file, written from this template. `{hooks}` stands for a JSON list of each hook's arguments.
    Plugin(&'static str),
}

pub struct HookFacts {
    /// The id by which `agentlay wire` names this host's hooks.
    pub id: &'static str,
    pub file: &'static str,
    pub installation: Installation,
    /// The host's event names, in the order of `Moment`.
    pub events: [&'static str; 4],
    pub tools: &'static [ToolName],
    /// The host's tool that applies a patch to several files, and the argument that holds the patch.
    pub patch: Option<(&'static str, &'static str)>,
    /// Where the event has the tool's result as text.
    pub result: &'static str,
    /// Whether a hook can make the host ask the user for approval.
    pub can_ask: bool,
    /// Whether the host expands `$NAME` in a command, even between single quotes.
    pub expands_variables: bool,
    pub caveat: &'static str,
}

pub trait HookProtocol: Sync {
    fn hook_facts(&self) -> &'static HookFacts;

    /// Returns the server and the tool of an MCP call. `servers` lists the project's servers, and is slow to call.
    fn mcp_tool(&self, event: &Value, servers: &dyn Fn() -> Vec<String>) -> Option<[String; 2]>;

    /// Adds the arguments that Claude Code's version of the tool would have.
    fn complete(&self, _call: &mut Call) {}

    /// Adds the fields that this host needs to `reply`, which is in Claude Code's format.
    fn adapt_reply(&self, _moment: Moment, _reply: &mut Value) {}
}

/// Splits a tool's name into server and tool at `sign`. This is for a host that joins the two with `sign`, and has no
/// built-in tool with `sign` in its name.
pub(super) fn joined_by(
    sign: char,
    event: &Value,
    servers: &dyn Fn() -> Vec<String>,
) -> Option<[String; 2]> {
    let name = event["tool_name"]
        .as_str()
        .filter(|name| name.contains(sign) && !name.starts_with("mcp__"))?;
    ServerNames::from_iter(servers())
        .split(name, sign)
        .map(|(server, tool)| [server, tool].map(str::to_owned))
}

fn renamed(
    input: &Value,
    names: impl Iterator<Item = (&'static str, &'static str)> + Clone,
) -> Value {
    let Some(members) = input.as_object() else {
        return input.clone();
    };
    let rename = |(key, value): (&String, &Value)| {
        let pair = names.clone().find(|(old, _)| old == key);
        let name = pair.map_or(key.as_str(), |(_, new)| new);
        (name.to_owned(), value.clone())
    };
    members.iter().map(rename).collect::<Map<_, _>>().into()
}

impl dyn HookProtocol + '_ {
    pub fn moment(&self, event: &Value) -> Option<Moment> {
        Moment::named(event["hook_event_name"].as_str()?, self.hook_facts().events)
    }

    fn tool_of(&self, event: &Value) -> Option<&ToolName> {
        let mut tools = self.hook_facts().tools.iter();
        tools.find(|tool| event["tool_name"] == tool.0)
    }

    pub fn patch_in<'e>(&self, event: &'e Value) -> Option<&'e str> {
        let (tool, argument) = self.hook_facts().patch?;
        let input = &event["tool_input"];
        let patch = input.as_str().or(input[argument].as_str());
        patch.filter(|_| event["tool_name"] == tool)
    }

    /// Returns the calls in the event. A patch gives one for each file. `servers` lists the project's servers.
    pub fn calls(&self, event: &Value, servers: &dyn Fn() -> Vec<String>) -> Vec<Call> {
        let calls = self.patch_in(event).map(patch::calls).unwrap_or_default();
        if !calls.is_empty() {
            return calls;
        }
        let name = event["tool_name"].as_str().unwrap_or_default();
        let input = &event["tool_input"];
        let (tool, input) = match self.tool_of(event) {
            Some(ToolName(_, tool, names)) => {
                ((*tool).to_owned(), renamed(input, names.iter().copied()))
            }
            None if let Some([server, tool]) = self.mcp_tool(event, servers) => (
                format!("mcp__{}__{tool}", in_tool_name(&server)),
                input.clone(),
            ),
            None => (name.to_owned(), input.clone()),
        };
        let mut call = Call { tool, input };
        if !call.input.is_object() {
            call.input = json!({});
        }
        self.complete(&mut call);
        vec![call]
    }

    /// Returns the reply to send to the host, or null if the hook had nothing to say.
    pub fn reply(&self, moment: Moment, event: &Value, mut answer: Answer) -> Value {
        if let Some(reason) = answer.question.take_if(|_| !self.hook_facts().can_ask) {
            answer.refuse(format!(
                "{reason} (A person must approve this, and cannot be asked here.)"
            ));
        }
        if answer.input.is_some() && self.patch_in(event).is_some() {
            answer.refuse(
                "A hook wants to change this edit, but hooks cannot change a patch.".into(),
            );
        }
        if let Some((ToolName(_, _, names), input)) = self.tool_of(event).zip(answer.input.as_mut())
        {
            *input = renamed(input, names.iter().map(|(own, neutral)| (*neutral, *own)));
        }
        let mut reply = answer.into_reply(moment, self.hook_facts().events[moment as usize]);
        if !reply.is_null() {
            self.adapt_reply(moment, &mut reply);
        }
        reply
    }
}
