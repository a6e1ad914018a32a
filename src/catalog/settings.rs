//! The MCP servers that a host's settings file defines.

use super::{Body, Entry, EntrySearch};
use crate::disk::ReadError;
use crate::document::json::Json;
use crate::document::toml;
use crate::hosts::{ConfigFile, Dialect, Format, Host, ServerPolicy};
use crate::model::{Code, Finding, Kind, Part, Problem, RelPath, Root};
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

impl From<Problem> for Box<Body> {
    fn from(problem: Problem) -> Self {
        Self::new(Body::Broken(problem))
    }
}

/// Reads the servers of one host's settings files.
struct ServerReader<'a> {
    search: &'a EntrySearch<'a>,
    host: &'static dyn Host,
    key: &'static str,
    /// A host that is no source has none here, so its servers are only named.
    dialect: Option<&'static dyn Dialect>,
}

impl EntrySearch<'_> {
    fn without_guards(&self, path: &RelPath, mut data: Value) -> Value {
        for (target, _) in self.ledger.in_file(path) {
            if let Part::Guard(slot) = &target.part
                && slot.to_string().starts_with("mcp")
            {
                slot.remove_from(&mut data);
            }
        }
        data
    }

    pub(super) fn servers(&self, host: &'static dyn Host) -> Vec<Entry> {
        let facts = host.facts();
        let Some(settings) = facts.settings.as_ref() else {
            return Vec::new();
        };
        let Some(key) = settings.servers_key else {
            return Vec::new();
        };
        let reader = ServerReader {
            search: self,
            host,
            key,
            dialect: host.dialect().filter(|_| (self.is_source)(host)),
        };
        let project = settings
            .files
            .iter()
            .map(|file| (self.locate)(facts, file, ""));
        let personal = facts
            .configs
            .personal
            .iter()
            .map(|file| (self.locate)(facts, "", file));
        let in_file = |path: RelPath| match reader.entries(&path, settings.format) {
            Ok(entries) => entries,
            Err(_) if reader.dialect.is_none() => Vec::new(),
            Err(body) => vec![reader.entry(&path, path.name(), *body)],
        };
        project
            .chain(personal)
            .flatten()
            .flat_map(in_file)
            .collect()
    }
}

impl ServerReader<'_> {
    fn entry(&self, path: &RelPath, name: &str, body: Body) -> Entry {
        Entry {
            kind: Kind::Mcp,
            name: name.to_owned(),
            origin: self.search.origin,
            path: path.clone(),
            description: None,
            owner: Some(self.host),
            body,
        }
    }

    /// The team's file of bans comes first, and one person's second.
    fn policy_file(&self, index: usize) -> Option<RelPath> {
        (self.search.locate)(self.host.facts(), self.dialect?.policy_files()?[index], "")
    }

    /// Without its bans, a server that the team switched off would reach the other hosts.
    fn policy(&self) -> Result<Value, Box<Body>> {
        let Some(path) = self.policy_file(0) else {
            return Ok(Value::Null);
        };
        let unknown = |cause: &str| format!("{path}, which may ban a server, {cause}");
        let fix = format!("mend {path}");
        let unreadable = |cause: &str| {
            let message = format!(
                "the servers are left as they are, because {}",
                unknown(cause)
            );
            Box::new(Body::Unreadable(Finding::new(
                Code::FileRefused,
                &path,
                message,
                &fix,
            )))
        };
        let text = match self.search.files.read(&path) {
            Ok(Some(content)) => Text::decode(&content.bytes)
                .map_err(|problem| unreadable(&format!("cannot be read: {}", problem.cause)))?,
            Ok(None) | Err(ReadError::Outside | ReadError::Blocked(_)) => return Ok(Value::Null),
            Err(error) => return Err(unreadable(&error.to_string())),
        };
        let json = Json::parse(&text.lf).map_err(|problem| {
            Problem::new(
                1,
                unknown(&format!("cannot be read: {}", problem.cause)),
                &fix,
            )
        })?;
        Ok(self.search.without_guards(&path, json.value))
    }

    fn entries(&self, path: &RelPath, format: Format) -> Result<Vec<Entry>, Box<Body>> {
        let unreadable =
            |error| Problem::new(1, format!("it {error}"), "put a readable file there");
        let Some(content) = self.search.files.read(path).map_err(unreadable)? else {
            return Ok(Vec::new());
        };
        let mut policy = Value::Null;
        if self.dialect.is_some() {
            // What the host itself ignores is not turned on for the others.
            self.host.mend(&ConfigFile {
                name: path.name(),
                root: Root::Project,
                bytes: &content.bytes,
                exists: &|_| true,
            })?;
            policy = self.policy()?;
        }
        let text = Text::decode(&content.bytes)?.lf;
        let json = (format != Format::Toml)
            .then(|| Json::parse(&text))
            .transpose()?;
        let data = json
            .as_ref()
            .map_or_else(|| toml::parse(&text), |json| Ok(json.value.clone()))?;
        if let Some(problem) = misshapen(path.name(), &content.bytes, &data, self.key) {
            return Err(problem.into());
        }
        let personal = self
            .policy_file(1)
            .and_then(|file| Some((self.search.data_in(&file)?, file)));
        let body = |name: &str, value: &Value| {
            let Some(dialect) = self.dialect else {
                return Body::File;
            };
            let bans = |(settings, _): &&(Value, RelPath)| {
                matches!(
                    dialect.server_policy(name, value, settings),
                    ServerPolicy::Off
                )
            };
            match (
                dialect.server_policy(name, value, &policy),
                dialect.read_server(name, value),
            ) {
                (ServerPolicy::Off, _) => Body::SwitchedOff,
                (ServerPolicy::On { denied_tools }, Ok(server)) => Body::Server {
                    server,
                    denied_tools,
                    banned_in: personal.as_ref().filter(bans).map(|(_, file)| file.clone()),
                },
                (_, Err(cause)) => {
                    let line = json
                        .as_ref()
                        .map_or(1, |json| json.line_of(&[self.key, name]));
                    Body::Broken(Problem::new(line, cause, "correct it"))
                }
            }
        };
        let data = self.search.without_guards(path, data);
        let servers = data[self.key].as_object().into_iter().flatten();
        Ok(servers
            .map(|(name, value)| self.entry(path, name, body(name, value)))
            .collect())
    }
}
