//! The MCP servers that a host's settings file defines.

use super::{Body, Entry, EntrySearch};
use crate::disk::ReadError;
use crate::document::json::Json;
use crate::document::toml;
use crate::hosts::{ConfigFile, Format, Host, ServerPolicy};
use crate::model::{Kind, Problem, RelPath, Root};
use crate::text::Text;
use serde_json::Value;

/// Why a file that parses does not say which servers there are. That must not pass for having none.
fn misshapen(name: &str, bytes: &[u8], data: &Value, key: &str) -> Option<Problem> {
    let is_for_servers = name.contains("mcp");
    let has_objects = || {
        data.as_object()
            .is_some_and(|members| members.values().any(Value::is_object))
    };
    let cause = match data.get(key) {
        _ if !data.is_object() => "it is not an object".to_owned(),
        Some(servers) if !servers.is_object() => format!("its `{key}` is not an object"),
        None if is_for_servers && bytes.trim_ascii().is_empty() => "it is empty".to_owned(),
        None if is_for_servers && has_objects() => format!("it has no `{key}`"),
        _ => return None,
    };
    Some(Problem::new(
        1,
        cause,
        format!("put each server by its name under `{key}`, which may be empty"),
    ))
}

impl EntrySearch<'_> {
    fn without_guards(&self, path: &RelPath, mut data: Value) -> Value {
        let slots = self
            .guards
            .get(path)
            .into_iter()
            .flat_map(|ours| ours.keys());
        slots
            .filter(|slot| slot.to_string().starts_with("mcp"))
            .for_each(|slot| slot.remove_from(&mut data));
        data
    }

    pub(super) fn servers(&self, host: &'static dyn Host) -> Vec<Entry> {
        let facts = host.facts();
        let Some((settings, key)) = facts
            .settings
            .as_ref()
            .and_then(|settings| Some((settings, settings.servers_key?)))
        else {
            return Vec::new();
        };
        let project = settings
            .files
            .iter()
            .map(|file| (self.locate)(facts, file, ""));
        let files = project
            .chain(
                facts
                    .configs
                    .personal
                    .iter()
                    .map(|file| (self.locate)(facts, "", file)),
            )
            .flatten();
        let dialect = host.dialect().filter(|_| (self.is_source)(host));
        // Without its bans, a server that the team switched off would reach the other hosts.
        let policy = std::cell::LazyCell::new(|| {
            let file =
                dialect.and_then(|reader| (self.locate)(facts, reader.policy_files()?[0], ""));
            let Some(path) = file else {
                return Ok(Value::Null);
            };
            let unknown = |cause: String| {
                Problem::new(
                    1,
                    format!("{path}, which may ban a server, {cause}"),
                    format!("mend {path}"),
                )
            };
            match self.files.read(&path) {
                Ok(Some(content)) => Text::decode(&content.bytes)
                    .and_then(|text| Json::parse(&text.lf))
                    .map(|json| self.without_guards(&path, json.value))
                    .map_err(|problem| unknown(format!("cannot be read: {}", problem.cause))),
                Ok(None) | Err(ReadError::Outside | ReadError::Blocked(_)) => Ok(Value::Null),
                Err(error) => Err(unknown(error.to_string())),
            }
        });
        let personal_policy = std::cell::LazyCell::new(|| {
            let path = (self.locate)(facts, dialect?.policy_files()?[1], "")?;
            Some((path.clone(), self.data_in(&path)?))
        });
        let in_file = |path: RelPath| {
            let entry = |name: &str, body| Entry {
                kind: Kind::Mcp,
                name: name.to_owned(),
                origin: self.origin,
                path: path.clone(),
                description: None,
                owner: Some(host),
                body,
            };
            let content = match self.files.read(&path) {
                Ok(Some(content)) => content,
                Err(error) if dialect.is_some() => {
                    return vec![entry(
                        path.name(),
                        Body::Broken(Problem::new(
                            1,
                            format!("it {error}"),
                            "put a readable file there",
                        )),
                    )];
                }
                _ => return Vec::new(),
            };
            let parsed = Text::decode(&content.bytes).and_then(|text| match settings.format {
                Format::Toml => toml::parse(&text.lf).map(|data| (data, None)),
                _ => Json::parse(&text.lf).map(|json| (json.value.clone(), Some(json))),
            });
            // What the host itself ignores is not turned on for the others.
            let file = ConfigFile {
                name: path.name(),
                root: Root::Project,
                bytes: &content.bytes,
                exists: &|_| true,
            };
            let loads = if dialect.is_some() {
                host.mend(&file).and_then(|_| policy.clone())
            } else {
                Ok(Value::Null)
            };
            let parsed = parsed.and_then(|parsed| {
                misshapen(path.name(), &content.bytes, &parsed.0, key).map_or(Ok(parsed), Err)
            });
            match (loads.and_then(|policy| Ok((parsed?, policy))), dialect) {
                (Err(problem), Some(_)) => vec![entry(path.name(), Body::Broken(problem))],
                (Err(_), None) => Vec::new(),
                (Ok(((data, json), policy)), reader) => {
                    let body = |name: &str, value: &Value| {
                        let Some(reader) = reader else {
                            return Body::File;
                        };
                        match (
                            reader.server_policy(name, value, &policy),
                            reader.read_server(name, value),
                        ) {
                            (ServerPolicy::Off, _) => Body::SwitchedOff,
                            (ServerPolicy::On { denied_tools }, Ok(server)) => {
                                let is_off = |(_, settings): &&(RelPath, Value)| {
                                    matches!(
                                        reader.server_policy(name, value, settings),
                                        ServerPolicy::Off
                                    )
                                };
                                let banned_in = personal_policy
                                    .as_ref()
                                    .filter(is_off)
                                    .map(|(path, _)| path.clone());
                                Body::Server {
                                    server,
                                    denied_tools,
                                    banned_in,
                                }
                            }
                            (_, Err(cause)) => {
                                let line =
                                    json.as_ref().map_or(1, |json| json.line_of(&[key, name]));
                                Body::Broken(Problem::new(line, cause, "correct it"))
                            }
                        }
                    };
                    self.without_guards(&path, data)[key]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(name, value)| entry(name, body(name, value)))
                        .collect()
                }
            }
        };
        files.flat_map(in_file).collect()
    }
}
