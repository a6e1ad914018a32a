//! Reading Codex's subagents and servers.

use super::{Codex, agents};
use crate::document::toml;
use crate::hosts::{Dialect, reading};
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool, Transport};
use crate::text::Text;
use serde_json::Value;

impl Dialect for Codex {
    fn read(&self, _kind: Kind, _name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        agents::check(bytes)?;
        let fields = toml::parse(&Text::decode(bytes)?.lf)?
            .as_object()
            .cloned()
            .unwrap_or_default();
        let text = |key: &str| {
            fields
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let is_read_only = text("sandbox_mode") == "read-only";
        let carried = [
            "name",
            "description",
            "developer_instructions",
            if is_read_only { "sandbox_mode" } else { "" },
        ];
        let (other_keys, other_limits) = reading::other_keys(
            &fields,
            &carried,
            &["approval_policy", "default_permissions"],
        );
        Ok(Definition::Subagent(Subagent {
            name: text("name"),
            description: text("description"),
            prompt: text("developer_instructions"),
            denied: if is_read_only {
                vec![Tool::Whole(Ability::Edit), Tool::Whole(Ability::Write)]
            } else {
                Vec::new()
            },
            other_keys,
            other_limits,
            ..Subagent::default()
        }))
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let carried = [
            "enabled",
            "env_vars",
            "bearer_token_env_var",
            "http_headers",
            "env_http_headers",
        ];
        let mut server = reading::server(name, entry, &carried, |text| Ok(text.to_owned()))?;
        let pairs = |key: &str| {
            entry[key]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?)))
        };
        match &mut server.transport {
            Transport::Stdio { env, .. } => {
                let names = entry["env_vars"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|item| item.as_str().or(item["name"].as_str()));
                env.extend(names.map(|name| (name.to_owned(), format!("${{{name}}}"))));
            }
            Transport::Http { headers, .. } => {
                headers.extend(
                    entry["bearer_token_env_var"]
                        .as_str()
                        .map(|name| ("Authorization".to_owned(), format!("Bearer ${{{name}}}"))),
                );
                headers.extend(pairs("http_headers").map(|(name, value)| (name, value.to_owned())));
                headers.extend(
                    pairs("env_http_headers")
                        .map(|(name, variable)| (name, format!("${{{variable}}}"))),
                );
            }
        }
        Ok(server)
    }
}
