//! Where a host keeps its MCP servers, and their format.

use super::{Names, stored};
use crate::document::Format;
use serde::Deserialize;

/// The keys of a server in `.mcp.json`.
pub const USUAL_SERVER_KEYS: Names = &["type", "command", "args", "env", "url", "headers"];

/// The settings file that holds a host's MCP servers.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The project's JSON or TOML files. agentlay uses the first that exists, or creates the last if none does.
    #[serde(deserialize_with = "stored::list")]
    pub files: Names,
    /// The user's personal files that hold servers.
    #[serde(deserialize_with = "stored::list")]
    pub personal: Names,
    /// The key that holds the servers by name. The default is `mcpServers`.
    #[serde(rename = "key")]
    pub servers_key: Option<&'static str>,
    /// The key that holds the servers in the personal files, if it differs.
    #[cfg_attr(test, schemars(skip))]
    pub personal_key: Option<&'static str>,
    /// The text of a new file.
    #[serde(deserialize_with = "stored::text")]
    #[cfg_attr(test, schemars(skip))]
    pub skeleton: &'static str,
    /// Whether the profile creates the file even with nothing to put in it.
    #[cfg_attr(test, schemars(skip))]
    pub always: bool,
    /// Every key that agentlay may write in a server.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub server_keys: Names,
    /// The key that disables a server. If it is set, a removed server that has settings of the user's is switched off,
    /// and keeps its command.
    pub server_switch: Option<ServerSwitch>,
    pub limits: LimitKeys,
    /// Whether the host merges a project's server, key by key, with a personal server of the same name.
    pub merges_servers: bool,
    /// Whether a server takes `cwd`.
    pub has_cwd: bool,
    /// Whether a server takes `oauth.clientId`.
    pub has_client_id: bool,
    /// The host's syntax for an environment variable, with `NAME` for the name. If this is not set, a server that needs
    /// a variable is skipped, unless `inherits_environment` lets `sh` expand it.
    pub variable: Option<&'static str>,
    /// The fields in which the host expands variables. The default is all of them.
    #[serde(deserialize_with = "stored::list")]
    pub variables_in: &'static [Field],
    /// The host's placeholder for the project's folder, such as `${workspaceFolder}`.
    pub project_folder: Option<&'static str>,
    /// Whether a server inherits the host's environment, so that `sh` can expand the variables that the host does not.
    pub inherits_environment: bool,
    /// Text in a value that the host would expand or run, such as `$(`. A server that has it is skipped.
    #[serde(deserialize_with = "stored::list")]
    pub active_words: Names,
    /// The transports that the host supports, each with its value for `type`, or "" to omit that key. The default is as
    /// in `.mcp.json`.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(
        test,
        schemars(with = "std::collections::BTreeMap<TransportKind, String>")
    )]
    pub transports: &'static [(TransportKind, &'static str)],
    /// The key that names the transport. The default is `type`.
    pub type_key: &'static str,
    /// The key of a remote server's address. The default is `url`.
    pub url_key: &'static str,
    /// JSON pointers to other settings in these files that can ban a server's tools, with `*` for any key. If one of
    /// those settings names a server, the server is withheld from the other hosts.
    #[serde(deserialize_with = "stored::list")]
    pub rules_at: Names,
    /// The host's own tools. If this is set, a rule under `rules_at` on any other name is on that tool of every server.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub built_in_tools: Names,
    /// Whether a local server must have `args`, even an empty list.
    pub needs_args: bool,
    /// Whether the servers are a list of tables, each of which has a `name`.
    #[cfg_attr(test, schemars(skip))]
    pub is_a_list: bool,
    /// Whether the host splits `command` into words, as a shell does.
    pub splits_command: bool,
    /// Whether a remote server with headers is skipped, since the host keeps them among its settings for logging in.
    #[cfg_attr(test, schemars(skip))]
    pub takes_no_headers: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            files: &[],
            personal: &[],
            servers_key: Some("mcpServers"),
            personal_key: None,
            skeleton: "",
            always: false,
            server_keys: &[],
            server_switch: None,
            limits: LimitKeys::default(),
            merges_servers: false,
            has_cwd: false,
            has_client_id: false,
            variable: None,
            variables_in: &[
                Field::Command,
                Field::Args,
                Field::Env,
                Field::Url,
                Field::Headers,
            ],
            project_folder: None,
            inherits_environment: false,
            active_words: &[],
            transports: &[
                (TransportKind::Stdio, ""),
                (TransportKind::Http, "http"),
                (TransportKind::Sse, "sse"),
            ],
            type_key: "type",
            url_key: "url",
            needs_args: false,
            is_a_list: false,
            splits_command: false,
            takes_no_headers: false,
            rules_at: &[],
            built_in_tools: &[],
        }
    }
}

impl Settings {
    pub fn format(&self) -> Format {
        let file = self.files.iter().chain(self.personal).next();
        Format::of_extension(file.and_then(|file| file.rsplit('.').next()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Command,
    Args,
    Env,
    Url,
    Headers,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TransportKind {
    Stdio,
    Http,
    Sse,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ServerSwitch {
    Enabled,
    Disabled,
}

impl ServerSwitch {
    pub fn key(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
        }
    }

    /// Returns the value that switches a server off.
    pub fn off(self) -> bool {
        self == Self::Disabled
    }
}

/// The keys in a server's own entry that restrict the server.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LimitKeys {
    /// The key that lists the only tools that may run.
    pub only: Option<&'static str>,
    /// The key that lists the tools that may not run.
    pub denied: Option<&'static str>,
    #[cfg_attr(test, schemars(skip))]
    pub scopes: Option<Scopes>,
    /// Whether the host asks the user before any tool of a server runs.
    pub asks_first: bool,
    /// Whether only one of the host's programs reads the policy files, so that a rule there does not limit a copy.
    #[cfg_attr(test, schemars(skip))]
    pub policy_is_partial: bool,
}

/// The path of keys to a server's OAuth scopes, and the form of the value there.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[serde(bound(deserialize = "'de: 'static"))]
pub enum Scopes {
    List(#[serde(deserialize_with = "stored::list")] Names),
    /// One string, with spaces between the scopes.
    Text(#[serde(deserialize_with = "stored::list")] Names),
}
