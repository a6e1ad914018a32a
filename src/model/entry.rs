//! Catalog entries, in a form that is independent of any host's format.

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Skill,
    Command,
    Subagent,
    Rule,
    Mcp,
    /// A pack's deny and ask rules.
    Guard,
    /// A pack's hooks.
    Hook,
}

impl Kind {
    /// The kinds that a project can write itself.
    pub const ALL: [Self; 5] = [
        Self::Skill,
        Self::Command,
        Self::Subagent,
        Self::Rule,
        Self::Mcp,
    ];

    /// Returns the name of each kind, including the kinds that only a pack can have.
    pub fn names() -> Vec<&'static str> {
        Self::ALL
            .into_iter()
            .chain([Self::Guard, Self::Hook])
            .map(Self::name)
            .collect()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .chain([Self::Guard, Self::Hook])
            .find(|kind| kind.name() == name)
    }

    /// Whether a host starts such an entry automatically, without a call from a person or a model.
    pub fn runs_by_itself(self) -> bool {
        matches!(self, Self::Mcp | Self::Hook)
    }

    /// Returns the word that messages use for this kind.
    pub fn noun(self) -> &'static str {
        if self == Self::Mcp {
            "server"
        } else {
            self.name()
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Guard => "guard",
            Self::Hook => "hook",
            Self::Skill => "skill",
            Self::Command => "command",
            Self::Subagent => "subagent",
            Self::Rule => "rule",
            Self::Mcp => "mcp",
        }
    }
}

/// Where an entry comes from, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Project,
    Pack,
    Payload,
    User,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Pack => "pack",
            Self::Payload => "payload",
            Self::User => "user",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ability {
    Read,
    List,
    Glob,
    Search,
    Edit,
    Write,
    Shell,
    Fetch,
    WebSearch,
    Todo,
    Delegate,
    Skill,
    Ask,
}

impl Ability {
    pub const ALL: [Self; 13] = [
        Self::Read,
        Self::List,
        Self::Glob,
        Self::Search,
        Self::Edit,
        Self::Write,
        Self::Shell,
        Self::Fetch,
        Self::WebSearch,
        Self::Todo,
        Self::Delegate,
        Self::Skill,
        Self::Ask,
    ];
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tool {
    Whole(Ability),
    /// An ability that is limited to arguments which match a pattern. In the pattern, `*` matches any text.
    Scoped(Ability, String),
    /// One tool of a server, or all of them.
    Mcp {
        server: String,
        tool: Option<String>,
    },
    /// A tool that only the entry's own host knows.
    Other(String),
}

impl Tool {
    /// `*` stands for all of the server's tools.
    pub fn mcp(server: &str, tool: &str) -> Self {
        let (server, tool) = (server.to_owned(), (tool != "*").then(|| tool.to_owned()));
        Self::Mcp { server, tool }
    }

    /// Whether this names MCP tools with a wildcard, other than all tools of one server.
    pub fn is_a_pattern(&self) -> bool {
        let is_wild = |name: &String| name.contains(['*', '?']);
        matches!(self, Self::Mcp { server, tool } if is_wild(server) || tool.iter().any(is_wild))
    }

    /// Parses a server's name, which may be followed by `separator` and the name of one of its tools.
    pub fn mcp_joined(names: &str, separator: &str) -> Self {
        let (server, tool) = names.split_once(separator).unwrap_or((names, "*"));
        Self::mcp(server, tool)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subagent {
    pub name: String,
    pub description: String,
    pub prompt: String,
    /// `None` allows every tool.
    pub allowed: Option<Vec<Tool>>,
    pub denied: Vec<Tool>,
    /// Denied names such as `*delete*`, which match a tool of any server. See `catalog::joined_names`.
    pub denied_patterns: Vec<String>,
    /// The tools whose every call its own host checks, with a hook or a sandbox. Other hosts must not give them.
    pub vetted: Vec<Tool>,
    /// The project's permission rules that an `allow` in the subagent's translation would otherwise override.
    pub project_rules: Vec<(Tool, super::Access)>,
    /// The reason, if any, why no other host can run the subagent with the same powers.
    pub unportable: Option<&'static str>,
    pub is_switched_off: bool,
    pub max_turns: Option<u64>,
    /// Settings that only the entry's own host has.
    pub other_keys: Vec<String>,
    /// The host-specific settings that can restrict the subagent.
    pub other_limits: Vec<String>,
}

impl Subagent {
    /// Whether the subagent may use the ability without any restriction.
    pub fn can(&self, ability: Ability) -> bool {
        let denied =
            |tool: &Tool| matches!(tool, Tool::Whole(a) | Tool::Scoped(a, _) if *a == ability);
        self.allowed
            .as_ref()
            .is_none_or(|tools| tools.contains(&Tool::Whole(ability)))
            && !self.denied.iter().any(denied)
    }

    /// Whether the subagent already has this ability, or other abilities that achieve the same.
    pub fn has_the_power_of(&self, ability: Ability) -> bool {
        self.can(ability)
            || match ability {
                Ability::List => self.can(Ability::Glob) || self.can(Ability::Search),
                Ability::Glob => self.can(Ability::Search),
                Ability::Search => self.can(Ability::Read) && self.can(Ability::Glob),
                // Keeping a to-do list changes nothing in the project, so it grants no power.
                Ability::Todo => true,
                _ => false,
            }
    }

    /// Returns the tools that are on the allowed list and not on the denied list.
    pub fn listed_tools(&self) -> impl Iterator<Item = &Tool> {
        let allowed = self.allowed.iter().flatten();
        allowed.filter(|tool| !self.denied.contains(tool))
    }

    /// Returns the limit on turns. A `max_turns` of zero means that there is no limit.
    pub fn turn_limit(&self) -> Option<u64> {
        self.max_turns.filter(|turns| *turns > 0)
    }

    pub fn is_restricted(&self) -> bool {
        self.allowed.is_some() || !self.denied.is_empty() || !self.vetted.is_empty()
    }

    pub fn is_read_only(&self) -> bool {
        !self.can(Ability::Edit) && !self.can(Ability::Write)
    }
}

/// A slash command. Its prompt uses `$ARGUMENTS`, `$0`, `$1`..., `@file` and `` !`command` ``.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The command's name, including its namespaces, joined by `/`.
    pub name: String,
    pub description: Option<String>,
    pub prompt: String,
    pub other_keys: Vec<String>,
    pub other_limits: Vec<String>,
}

/// When a rule reaches the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Trigger {
    #[default]
    Always,
    Paths(Vec<String>),
    /// When the model decides from the description that the rule is relevant.
    Model,
    /// When a person calls it.
    Manual,
    /// Only when its own host reviews code. No coding agent gets it.
    Review,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub name: String,
    pub description: Option<String>,
    pub trigger: Trigger,
    pub text: String,
    pub other_keys: Vec<String>,
}

impl Rule {
    /// Returns the description, except for a manual rule. A description would let the model invoke a rule that only a
    /// person should invoke.
    pub fn description_for_model(&self) -> Option<&str> {
        let description = self.description.as_deref();
        description.filter(|_| self.trigger != Trigger::Manual)
    }
}

/// An entry that is one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    Subagent(Subagent),
    Command(Command),
    Rule(Rule),
}

impl Definition {
    pub fn rename(&mut self, new: &str) {
        let (Self::Subagent(Subagent { name, .. })
        | Self::Command(Command { name, .. })
        | Self::Rule(Rule { name, .. })) = self;
        new.clone_into(name);
    }

    /// Returns the text that the model receives.
    pub fn text(&self) -> &str {
        match self {
            Self::Subagent(agent) => &agent.prompt,
            Self::Command(command) => &command.prompt,
            Self::Rule(rule) => &rule.text,
        }
    }
}

/// An MCP server. Its strings may contain `${NAME}` and `${NAME:-default}`, which are stored unexpanded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    pub limits: super::ServerLimits,
    /// The folder in which a local server starts, if that is not the project's root.
    pub cwd: Option<String>,
    /// The OAuth client id under which a remote server is registered.
    pub client_id: Option<String>,
    /// Whether its host takes `${NAME}` as plain text in a place where filling it in would change what the server gets.
    /// The only variables are then those that `env` passes on under their own names.
    pub has_literal_variable: bool,
    pub other_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio {
        command: String,
        args: Vec<String>,
        env: Vec<(String, String)>,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
        sse: bool,
    },
}

impl Server {
    pub fn strings(&self) -> Vec<&str> {
        let (first, middle, pairs) = match &self.transport {
            Transport::Stdio { command, args, env } => (command, args.as_slice(), env),
            Transport::Http { url, headers, .. } => (url, [].as_slice(), headers),
        };
        let values = pairs.iter().map(|(_, value)| value);
        let all = [first].into_iter().chain(middle).chain(values);
        all.map(String::as_str).collect()
    }

    pub fn strings_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let (first, middle, pairs) = match &mut self.transport {
            Transport::Stdio { command, args, env } => (command, args.as_mut_slice(), env),
            Transport::Http { url, headers, .. } => (url, [].as_mut_slice(), headers),
        };
        let values = pairs.iter_mut().map(|(_, value)| value);
        [first].into_iter().chain(middle).chain(values)
    }

    pub fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Stdio { .. })
    }

    pub fn is_sse(&self) -> bool {
        matches!(self.transport, Transport::Http { sse: true, .. })
    }
}
