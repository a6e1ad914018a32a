//! The keys that Codex knows. `scripts/refresh_codex_keys.py` rewrites the data from a real Codex.

use serde::Deserialize;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::LazyLock;

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| serde_json::from_str(include_str!("keys.json")).unwrap_or_default());

pub const HOOK_EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "PreCompact",
    "PostCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Bool,
    Integer,
    String,
    Array,
    Table,
    Other,
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Table,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Integer => "a whole number",
            Self::String => "a string",
            Self::Array => "a list",
            Self::Table => "a table",
            Self::Other => "a fraction",
        }
    }
}

/// What a setting takes.
#[derive(Clone, Copy)]
pub enum Shape {
    Plain(Type),
    Number,
    /// A list or table that holds only strings.
    Strings(Type),
}

impl Shape {
    /// The shape of a common setting that the data file does not describe. List indices are no part of `table`.
    pub fn of(table: &[&str], name: &str) -> Option<Self> {
        let is_hook = matches!(table, ["hooks", event, ..] if HOOK_EVENTS.contains(event));
        Some(match (table, name) {
            ([], "notify")
            | (["mcp_servers", _], "args" | "enabled_tools" | "disabled_tools")
            | (["sandbox_workspace_write"], "writable_roots") => Self::Strings(Type::Array),
            (["mcp_servers", _], "env" | "http_headers") | (["model_providers", _], "query_params") => {
                Self::Strings(Type::Table)
            }
            (["mcp_servers", _], "startup_timeout_sec" | "tool_timeout_sec") => Self::Number,
            (["mcp_servers", _], "command" | "url" | "cwd") | (["projects", _], "trust_level") => {
                Self::Plain(Type::String)
            }
            (["mcp_servers", _], "env_vars") => Self::Plain(Type::Array),
            (["mcp_servers", _], "startup_timeout_ms")
            | (["model_providers", _], "request_max_retries" | "stream_idle_timeout_ms") => Self::Plain(Type::Integer),
            ([_, _], "matcher") | ([_, _, "hooks"], "command" | "statusMessage") if is_hook => {
                Self::Plain(Type::String)
            }
            ([_, _], "hooks") if is_hook => Self::Plain(Type::Array),
            ([_, _, "hooks"], "timeout") if is_hook => Self::Plain(Type::Integer),
            ([_, _, "hooks"], "async") if is_hook => Self::Plain(Type::Bool),
            _ => return None,
        })
    }

    pub fn fits(self, value: &Value) -> bool {
        match self {
            Self::Plain(kind) => Type::of(value) == kind,
            Self::Number => value.is_number(),
            Self::Strings(kind) => {
                let in_table = value.as_object().into_iter().flat_map(|table| table.values());
                Type::of(value) == kind && value.as_array().into_iter().flatten().chain(in_table).all(Value::is_string)
            }
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Plain(kind) => kind.name().to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Strings(kind) => format!("{} of strings", kind.name()),
        }
    }
}

#[derive(Default, Deserialize)]
pub struct Keys {
    pub codex_version: &'static str,
    feature_aliases: Vec<&'static str>,
    pub root: HashMap<&'static str, Key>,
    features: HashMap<&'static str, Key>,
    tables: HashMap<&'static str, Table>,
}

#[derive(Deserialize)]
pub struct Key {
    pub types: Vec<Type>,
    /// The only strings that it takes, if there is such a list.
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Deserialize)]
pub struct Table {
    /// Root names that are settings of this table too.
    pub root_names: Vec<String>,
    /// The types that it takes under any name, as data.
    pub any_name: Vec<Type>,
    pub booleans: Vec<String>,
}

impl Keys {
    pub fn feature(&self, name: &str) -> Option<&[Type]> {
        let alias = self.feature_aliases.contains(&name).then_some([Type::Bool].as_slice());
        self.features.get(name).map(|key| key.types.as_slice()).or(alias)
    }

    pub fn root_takes(&self, name: &str, kind: Type) -> bool {
        self.root.get(name).is_some_and(|key| key.types.contains(&kind))
    }

    /// The table at `path`. In the data, `*` stands for a name of the user's.
    pub fn table(&self, path: &[String]) -> Option<&Table> {
        let matches = |pattern: &str| {
            pattern.split('.').count() == path.len()
                && pattern.split('.').zip(path).all(|(part, name)| part == "*" || part == name)
        };
        let candidates = self.tables.iter().filter(|(pattern, _)| matches(pattern));
        candidates.min_by_key(|(pattern, _)| (pattern.matches('*').count(), **pattern)).map(|(_, table)| table)
    }
}

pub fn is_features(table: &[String]) -> bool {
    match table {
        [name] => name == "features",
        [profiles, _, name] => profiles == "profiles" && name == "features",
        _ => false,
    }
}
