//! What still stops Codex in valid TOML, where only the user can choose the fix.

use super::config::CodexConfig;
use super::keys::{KEYS, Key, Type, is_features};
use super::structure::may_be_meant_for_a_role;
use crate::document::toml::{self, spell_key};
use crate::model::Root;
use crate::model::{Problem, words};
use crate::text::line_at;
use serde_json::Value;

/// Built-in providers that a config may not define, and those that it may adjust.
const FIXED_PROVIDERS: &[&str] = &["openai", "ollama", "lmstudio"];
const ADJUSTABLE_PROVIDERS: &[&str] = &["amazon-bedrock", "amazon-bedrock-runtime"];
/// The keys of a server that belong to one transport. Beside the other, they stop Codex.
const STDIO_KEYS: &[&str] = &["args", "env", "env_vars", "cwd"];
const HTTP_KEYS: &[&str] = &[
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "oauth_resource",
];
const APPROVAL_MODES: &[&str] = &["auto", "prompt", "writes", "approve"];
const ROLE_KEYS: &[&str] = &["name", "description", "config_file"];
const FILE_KEYS: &[&str] = &[
    "model_instructions_file",
    "model_catalog_json",
    "experimental_compact_prompt_file",
];

/// Refuses a file that would not load, and returns the remarks on one that would.
pub fn verify(
    config: &CodexConfig,
    exists: &dyn Fn(&str) -> bool,
    was_mended: bool,
) -> Result<Vec<Problem>, Problem> {
    let data = toml::parse(config.text)?;
    let judge = Judge {
        config,
        data: &data,
        exists,
        was_mended,
    };
    if let Some(Defect {
        path,
        value,
        cause,
        fix,
    }) = judge.first_fault(&mut Vec::new(), &data)
    {
        // The tables of a list share one path, so the value tells them apart.
        let closeness = |statement: &&toml::Statement| {
            let shared = config
                .path_of(statement)
                .iter()
                .zip(&path)
                .take_while(|(a, b)| a == b)
                .count();
            (shared, statement.value() == Some(value))
        };
        let line = config
            .statements
            .iter()
            .rev()
            .max_by_key(closeness)
            .map_or(1, |found| line_at(config.text, found.lines.start));
        return Err(Problem::new(
            line,
            format!("`{}` {cause}", spell_key(&path)),
            fix,
        ));
    }
    let remark = |statement: &toml::Statement| match (
        config.table_of(statement),
        statement.key[0].as_str(),
    ) {
        ([hooks, event], "command") if hooks == "hooks" => {
            let fix = format!("move it under [[hooks.{event}.hooks]] with type = \"command\"");
            Some(config.refuse(
                statement,
                format!("a `command` directly under [[hooks.{event}]] never runs"),
                fix,
            ))
        }
        (table, name)
            if KEYS.root.contains_key(name) && may_be_meant_for_a_role(config, statement) =>
        {
            let fix = "move it into the role's own file, or above the first header if it is meant for every session";
            Some(config.refuse(
                statement,
                format!("Codex ignores `{name}` under [{}]", spell_key(table)),
                fix,
            ))
        }
        _ => None,
    };
    let halves = data["mcp_servers"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, server)| server.get("command").or(server.get("url")).is_none());
    let half = |(name, _): (&String, _)| {
        let statement = config.statements.iter().find(|statement| {
            ["mcp_servers", name]
                .iter()
                .zip(config.path_of(statement))
                .all(|(a, b)| *a == b)
                && (!statement.is_header() || statement.key.len() > 1)
        })?;
        let cause = format!(
            "the server \"{name}\" has no `command` or `url`, which stops Codex for anyone whose own config lacks it"
        );
        Some(config.refuse(
            statement,
            cause,
            "add one of the two, or move this table into your own config",
        ))
    };
    Ok(config
        .statements
        .iter()
        .filter_map(remark)
        .chain(halves.filter_map(half))
        .collect())
}

/// The cause and the fix.
type Fault = (String, String);

struct Defect<'a> {
    path: Vec<String>,
    value: &'a Value,
    cause: String,
    fix: String,
}

struct Judge<'a> {
    config: &'a CodexConfig<'a>,
    data: &'a Value,
    exists: &'a dyn Fn(&str) -> bool,
    was_mended: bool,
}

impl Judge<'_> {
    fn first_fault<'a>(&self, path: &mut Vec<String>, table: &'a Value) -> Option<Defect<'a>> {
        if let Some(list) = table.as_array()
            && matches!(path.first().map(String::as_str), Some("hooks" | "skills"))
        {
            return list.iter().find_map(|entry| self.first_fault(path, entry));
        }
        let is_root = path.is_empty();
        table
            .as_object()?
            .iter()
            .filter(|(name, _)| !(is_root && self.config.is_ignored(name)))
            .find_map(|(name, value)| {
                let fault = self.fault(path, name, value);
                path.push(name.clone());
                let found = fault
                    .map(|(cause, fix)| Defect {
                        path: path.clone(),
                        value,
                        cause,
                        fix,
                    })
                    .or_else(|| self.first_fault(path, value));
                path.pop();
                found
            })
    }

    fn fault(&self, table: &[String], name: &str, value: &Value) -> Option<Fault> {
        if is_features(table) {
            return feature_fault(name, value);
        }
        let parents: Vec<&str> = table.iter().map(String::as_str).collect();
        let special = match parents.as_slice() {
            [] => self.root_fault(name, value),
            ["mcp_servers"] => self.server_fault(value),
            ["mcp_servers", server, below @ ..] => {
                self.server_key_fault(server, below, name, value)
            }
            ["model_providers"] => provider_fault(name, value),
            ["model_providers", _] if name == "wire_api" && value == "chat" => fault(
                "= \"chat\" is retired, and stops Codex",
                "use \"responses\", if the provider has it",
            ),
            ["agents"] if ROLE_KEYS.contains(&name) && value.is_string() => fault(
                "belongs to a role, not to [agents] itself",
                "put the role under [agents.NAME]",
            ),
            _ => None,
        };
        special.or_else(|| match parents.as_slice() {
            ["mcp_servers" | "model_providers" | "projects" | "profiles"]
            | ["mcp_servers", _, "tools"] => wrong_type(&[Type::Table], value),
            _ if let Some(key) = KEYS.setting(table, name) => misfit(key, value),
            _ => match KEYS.table(table)?.any_name.as_slice() {
                [] | [Type::Table] => None,
                types => wrong_type(types, value),
            },
        })
    }

    fn root_fault(&self, name: &str, value: &Value) -> Option<Fault> {
        let text = value.as_str().unwrap_or_default();
        let is_defined_in = |table: &str| self.data[table].get(text).is_some();
        match name {
            "profile" => fault(
                "is retired, and stops Codex",
                "delete it; put that profile's settings in NAME.config.toml beside this file, and run `codex -p NAME`",
            ),
            "experimental_thread_store_endpoint" => {
                fault("is retired, and stops Codex", "delete it")
            }
            "approval_policy" if value.is_object() && value.get("granular").is_none() => {
                fault("is a table without `granular`", "correct or delete it")
            }
            _ if !self.was_mended => None,
            _ if FILE_KEYS.contains(&name) && value.is_string() && !(self.exists)(text) => fault(
                "names a file that does not exist",
                "correct the path, or delete the line",
            ),
            "model_provider" if !is_built_in(text) && !is_defined_in("model_providers") => fault(
                "names a provider that this file does not define",
                "add its [model_providers] table, or delete the line",
            ),
            "default_permissions"
                if self.config.root == Root::Home
                    && !text.starts_with(':')
                    && !is_defined_in("permissions") =>
            {
                fault(
                    "names a profile that this file does not define",
                    "add its [permissions] table, or delete the line",
                )
            }
            _ => None,
        }
    }

    fn server_fault(&self, value: &Value) -> Option<Fault> {
        let server = value.as_object()?;
        let has = |key: &str| server.contains_key(key);
        // A project may adjust a server that the user's config defines.
        let may_adjust = self.config.root == Root::Project
            && !server.is_empty()
            && !["command", "args", "type"].into_iter().any(has);
        if has("command") != has("url") || may_adjust {
            return None;
        }
        fault(
            "needs either `command` or `url`",
            "keep exactly one of the two",
        )
    }

    /// `below` leads from the server's table to the one that holds the key.
    fn server_key_fault(
        &self,
        server: &str,
        below: &[&str],
        name: &str,
        value: &Value,
    ) -> Option<Fault> {
        let has = |key: &str| self.data["mcp_servers"][server].get(key).is_some();
        let is_no_name = |item: &Value| !item.is_string() && !item.is_object();
        match (below, name) {
            (["tools", _], "approval_mode") | ([], "default_tools_approval_mode")
                if !APPROVAL_MODES.contains(&value.as_str().unwrap_or_default()) =>
            {
                fault(
                    "has a value that Codex does not take",
                    &format!("choose among {}", words::list(APPROVAL_MODES)),
                )
            }
            ([], "bearer_token") => fault(
                "stops Codex, which takes no literal token",
                "name a variable in `bearer_token_env_var`",
            ),
            ([], _) if STDIO_KEYS.contains(&name) && has("url") => {
                fault("stands beside `url`, which stops Codex", "delete it")
            }
            ([], _) if HTTP_KEYS.contains(&name) && has("command") => {
                fault("stands beside `command`, which stops Codex", "delete it")
            }
            ([], "startup_timeout_sec" | "startup_timeout_ms" | "tool_timeout_sec")
                if value.as_f64()? < 0.0 =>
            {
                fault("is below zero", "correct or delete it")
            }
            ([], "env_vars") if value.as_array()?.iter().any(is_no_name) => {
                fault("holds a value that is no name", "put each name in quotes")
            }
            _ => None,
        }
    }
}

fn fault(cause: &str, fix: &str) -> Option<Fault> {
    Some((cause.to_owned(), fix.to_owned()))
}

fn is_built_in(provider: &str) -> bool {
    FIXED_PROVIDERS.contains(&provider) || ADJUSTABLE_PROVIDERS.contains(&provider)
}

fn provider_fault(name: &str, value: &Value) -> Option<Fault> {
    if FIXED_PROVIDERS.contains(&name) {
        return fault(
            "is built in, and defining it stops Codex",
            "give your provider another name, here and in `model_provider`",
        );
    }
    if value.is_object() && !is_built_in(name) && value["name"].as_str().is_none_or(str::is_empty) {
        let fix = format!("add name = {name:?} to it");
        return fault("has no `name`, and Codex wants one", &fix);
    }
    None
}

fn feature_fault(name: &str, value: &Value) -> Option<Fault> {
    match KEYS.feature(name) {
        Some(types) => wrong_type(types, value),
        None if value.is_boolean() => None,
        None if let Some(key) = KEYS.root.get(name) => match wrong_type(&key.types, value) {
            Some((cause, _)) => fault(
                &format!("is a root key of the wrong type: it {cause}"),
                "correct its type, and move it above the first header",
            ),
            None => fault(
                "is a root key, not a feature",
                "move it above the first header",
            ),
        },
        None => fault(
            &format!(
                "is neither a feature nor a root key of Codex {}, and is not true or false",
                KEYS.codex_version
            ),
            "move it to where it belongs, or delete it",
        ),
    }
}

/// The cause and the fix, if a setting does not take this value.
pub fn misfit(key: &Key, value: &Value) -> Option<Fault> {
    let in_table = value
        .as_object()
        .into_iter()
        .flat_map(|table| table.values());
    let mut members = value.as_array().into_iter().flatten().chain(in_table);
    match value {
        Value::String(text) if key.values.contains(text) => None,
        _ if !key.values.is_empty()
            && (value.is_string() || !key.types.contains(&Type::of(value))) =>
        {
            Some((
                format!(
                    "has a value that Codex {} does not take",
                    KEYS.codex_version
                ),
                format!(
                    "choose among {}, or delete the line",
                    words::list(key.values.iter().map(|known| format!("{known:?}")))
                ),
            ))
        }
        _ if key.of_strings
            && key.types.contains(&Type::of(value))
            && !members.all(Value::is_string) =>
        {
            Some((
                "holds a value that is not a string".into(),
                "put each of its values in quotes".into(),
            ))
        }
        _ => wrong_type(&key.types, value),
    }
}

fn wrong_type(types: &[Type], value: &Value) -> Option<Fault> {
    let kind = Type::of(value);
    // Codex can read a table from a list, but nobody means that.
    let wanted = if types == [Type::Array, Type::Table] {
        &types[1..]
    } else {
        types
    };
    let fix = match value.as_str() {
        Some(text) if types.contains(&Type::Integer) && text.parse::<f64>().is_ok() => {
            "remove the quotes"
        }
        Some(_) if wanted == [Type::Array] => "write it as [\"one\", \"two\"]",
        _ => "correct or delete it",
    };
    let wanted = || {
        wanted
            .iter()
            .map(|kind| kind.name())
            .collect::<Vec<_>>()
            .join(" or ")
    };
    (!types.contains(&kind)).then(|| {
        (
            format!("is {}, and Codex wants {}", kind.name(), wanted()),
            fix.to_owned(),
        )
    })
}
