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
        if let Some(list) = table.as_array().filter(|_| {
            path.first()
                .is_some_and(|first| first == "hooks" || first == "skills")
        }) {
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

    fn fault(&self, table: &[String], name: &str, value: &Value) -> Option<(String, String)> {
        let fault = |cause: &str, fix: &str| Some((cause.to_owned(), fix.to_owned()));
        let (kind, text) = (Type::of(value), value.as_str().unwrap_or_default());
        let wrong_type = |types: &[Type]| wrong_type(types, value);
        let parents: Vec<&str> = table.iter().map(String::as_str).collect();
        let is_built_in = |provider: &str| {
            FIXED_PROVIDERS.contains(&provider) || ADJUSTABLE_PROVIDERS.contains(&provider)
        };
        match (parents.as_slice(), name) {
            ([], "profile") => fault(
                "is retired, and stops Codex",
                "delete it; put that profile's settings in NAME.config.toml beside this file, and run `codex -p NAME`",
            ),
            ([], "experimental_thread_store_endpoint") => {
                fault("is retired, and stops Codex", "delete it")
            }
            ([], _)
                if FILE_KEYS.contains(&name)
                    && kind == Type::String
                    && self.was_mended
                    && !(self.exists)(text) =>
            {
                fault(
                    "names a file that does not exist",
                    "correct the path, or delete the line",
                )
            }
            ([], "model_provider")
                if self.was_mended
                    && !is_built_in(text)
                    && self.data["model_providers"].get(text).is_none() =>
            {
                fault(
                    "names a provider that this file does not define",
                    "add its [model_providers] table, or delete the line",
                )
            }
            ([], "default_permissions")
                if self.was_mended
                    && self.config.root == Root::Home
                    && !text.starts_with(':')
                    && self.data["permissions"].get(text).is_none() =>
            {
                fault(
                    "names a profile that this file does not define",
                    "add its [permissions] table, or delete the line",
                )
            }
            _ if is_features(table) => match KEYS.feature(name) {
                Some(types) => wrong_type(types),
                None if kind == Type::Bool => None,
                None if let Some(key) = KEYS.root.get(name) => wrong_type(&key.types)
                    .map(|(cause, _)| {
                        let fix = "correct its type, and move it above the first header";
                        (
                            format!("is a root key of the wrong type: it {cause}"),
                            fix.to_owned(),
                        )
                    })
                    .or_else(|| {
                        fault(
                            "is a root key, not a feature",
                            "move it above the first header",
                        )
                    }),
                None => fault(
                    &format!(
                        "is neither a feature nor a root key of Codex {}, and is not true or false",
                        KEYS.codex_version
                    ),
                    "move it to where it belongs, or delete it",
                ),
            },
            (["model_providers", _], "wire_api") if text == "chat" => fault(
                "= \"chat\" is retired, and stops Codex",
                "use \"responses\", if the provider has it",
            ),
            (["model_providers"], _) if FIXED_PROVIDERS.contains(&name) => fault(
                "is built in, and defining it stops Codex",
                "give your provider another name, here and in `model_provider`",
            ),
            (["model_providers"], _)
                if kind == Type::Table
                    && !is_built_in(name)
                    && value["name"].as_str().is_none_or(str::is_empty) =>
            {
                fault(
                    "has no `name`, and Codex wants one",
                    &format!("add name = {name:?} to it"),
                )
            }
            (["mcp_servers"], _) if let Some(server) = value.as_object() => {
                // A project may adjust a server that the user's config defines.
                let may_adjust = self.config.root == Root::Project
                    && !server.is_empty()
                    && ["command", "args", "type"]
                        .iter()
                        .all(|key| !server.contains_key(*key));
                (server.contains_key("command") == server.contains_key("url") && !may_adjust).then(
                    || {
                        (
                            "needs either `command` or `url`".to_owned(),
                            "keep exactly one of the two".to_owned(),
                        )
                    },
                )
            }
            (["mcp_servers", _, "tools", _], "approval_mode")
            | (["mcp_servers", _], "default_tools_approval_mode")
                if !APPROVAL_MODES.contains(&text) =>
            {
                fault(
                    "has a value that Codex does not take",
                    &format!("choose among {}", words::list(APPROVAL_MODES)),
                )
            }
            ([], "approval_policy") if kind == Type::Table && value.get("granular").is_none() => {
                fault("is a table without `granular`", "correct or delete it")
            }
            (["mcp_servers", _], "bearer_token") => fault(
                "stops Codex, which takes no literal token",
                "name a variable in `bearer_token_env_var`",
            ),
            (["mcp_servers", server], _)
                if STDIO_KEYS.contains(&name)
                    && self.data["mcp_servers"][server].get("url").is_some() =>
            {
                fault("stands beside `url`, which stops Codex", "delete it")
            }
            (["mcp_servers", server], _)
                if HTTP_KEYS.contains(&name)
                    && self.data["mcp_servers"][server].get("command").is_some() =>
            {
                fault("stands beside `command`, which stops Codex", "delete it")
            }
            (
                ["mcp_servers", _],
                "startup_timeout_sec" | "startup_timeout_ms" | "tool_timeout_sec",
            ) if value.as_f64() < Some(0.0) && value.is_number() => {
                fault("is below zero", "correct or delete it")
            }
            (["mcp_servers", _], "env_vars")
                if value.as_array().is_some_and(|names| {
                    names
                        .iter()
                        .any(|name| !name.is_string() && !name.is_object())
                }) =>
            {
                fault("holds a value that is no name", "put each name in quotes")
            }
            (["mcp_servers" | "model_providers" | "projects" | "profiles"], _)
            | (["mcp_servers", _, "tools"], _) => wrong_type(&[Type::Table]),
            (["agents"], "name" | "description" | "config_file") if kind == Type::String => fault(
                "belongs to a role, not to [agents] itself",
                "put the role under [agents.NAME]",
            ),
            _ if let Some(key) = KEYS.setting(table, name) => misfit(key, value),
            _ => KEYS
                .table(table)
                .and_then(|own| match own.any_name.as_slice() {
                    [] | [Type::Table] => None,
                    types => wrong_type(types),
                }),
        }
    }
}

/// The cause and the fix, if a setting does not take this value.
pub fn misfit(key: &Key, value: &Value) -> Option<(String, String)> {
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

fn wrong_type(types: &[Type], value: &Value) -> Option<(String, String)> {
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
