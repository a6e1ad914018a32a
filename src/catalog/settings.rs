//! The MCP servers that a host's settings file defines.

use super::confinement::Policies;
use super::policy::{Policy, Unknown, is_off, without_our_rules};
use super::{Body, Entry, EntrySearch};
use crate::document::Document;
use crate::document::json;
use crate::document::json::Json;
use crate::document::keys::only;
use crate::guards::powers::lost_server_limit;
use crate::hosts::limits;
use crate::hosts::{ConfigFile, Dialect, Format, Host};
use crate::model::{Code, Finding, Kind, Problem, RelPath, Root};
use crate::model::{Part, Provenance, Server, Target};
use crate::text::Text;
use serde_json::Value;
use std::borrow::Cow;

/// Returns the problem if a file parses but has the wrong shape. Such a file must not be mistaken for one that defines
/// no servers.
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
        format!("make `{key}` an object with one key per server; it may be empty"),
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
    /// This is `None` for a host that is not a source, whose servers are listed but not parsed.
    dialect: Option<&'static dyn Dialect>,
    policies: &'a Policies<'a>,
}

impl EntrySearch<'_> {
    pub(super) fn servers<'s>(
        &'s self,
        host: &'static dyn Host,
        policies: &'s Policies<'s>,
    ) -> Vec<Entry> {
        let facts = host.facts();
        let mut files = Vec::new();
        for settings in facts.fallback_settings.iter().chain(&facts.settings) {
            let paths = settings
                .files
                .iter()
                .filter_map(|file| (self.locate)(facts, file, ""));
            files.extend(
                paths.filter_map(|path| Some((path, settings.format(), settings.servers_key?))),
            );
        }
        let (personal, key) = facts.personal_servers();
        let paths = personal
            .iter()
            .filter_map(|file| (self.locate)(facts, "", file));
        files.extend(paths.filter_map(|path| Some((path, facts.settings?.format(), key))));
        let in_file = |(path, format, key): (RelPath, Format, &'static str)| {
            let reader = ServerReader {
                search: self,
                policies,
                host,
                key,
                dialect: host.dialect().filter(|_| (self.is_source)(host)),
            };
            match reader.entries(&path, format) {
                Ok(entries) => entries,
                Err(_) if reader.dialect.is_none() => Vec::new(),
                Err(body) => vec![reader.entry(&path, path.name(), *body)],
            }
        };
        files.into_iter().flat_map(in_file).collect()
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

    /// Returns the host's policy, or an error if it cannot be read. Without its bans, a server that the team switched
    /// off would reach the other hosts.
    fn policy(&self) -> Result<Option<&Policy<'_>>, Box<Body>> {
        let policy = self.policies.of(self.host);
        let Some(Unknown {
            path, code, cause, ..
        }) = policy.and_then(|policy| policy.unknown.as_ref())
        else {
            return Ok(policy);
        };
        let (cause, fix) = (
            format!("{path}, which may ban a server, {cause}"),
            format!("fix {path}"),
        );
        if *code == Code::EntryBroken {
            return Err(Problem::new(1, cause, fix).into());
        }
        let message = format!("the servers are left as they are, because {cause}");
        Err(Box::new(Body::Unreadable(Finding::new(
            *code, path, message, fix,
        ))))
    }

    /// Returns a server without the keys that agentlay keeps in step, if the user wrote it and agentlay adopted it.
    fn users_part<'v>(&self, path: &RelPath, name: &str, entry: &'v Value) -> Cow<'v, Value> {
        let receipt = self
            .search
            .ledger
            .get(&Target::new(path, Part::Server(name.to_owned())));
        match receipt
            .filter(|it| it.is_adopted())
            .map(|it| &it.provenance)
        {
            Some(Provenance::Server { keys, .. }) => {
                Cow::Owned(only(entry, |key| !keys.contains(key)))
            }
            _ => Cow::Borrowed(entry),
        }
    }

    fn entries(&self, path: &RelPath, format: Format) -> Result<Vec<Entry>, Box<Body>> {
        let unreadable =
            |error| Problem::new(1, format!("it {error}"), "put a readable file there");
        let Some(content) = self.search.files.read(path).map_err(unreadable)? else {
            return Ok(Vec::new());
        };
        if self.dialect.is_some() && self.host.facts().configs.project.contains(&path.as_str()) {
            // If the host itself rejects this file, its servers must not be turned on in other hosts.
            self.host.mend(&ConfigFile::alone(
                path.as_str(),
                Root::Project,
                &content.bytes,
            ))?;
        }
        let text = Text::decode(&content.bytes)?.lf;
        let json = (format != Format::Toml)
            .then(|| Json::parse(&text))
            .transpose()?;
        let data = match &json {
            Some(json) => json.value.clone(),
            None => Document::parse(path, text.clone())?.data,
        };
        if let Some(problem) = misshapen(path.name(), &content.bytes, &data, self.key) {
            return Err(problem.into());
        }
        let data = without_our_rules(self.search.ledger, path, data);
        if json::members(&data[self.key]).next().is_none() {
            return Ok(Vec::new());
        }
        let policy = self.policy()?;
        let personal = Policy::empty(self.search.files, self.host).with_personal_file();
        let body = |name: &str, value: &Value| {
            let (Some(dialect), Some(policy)) = (self.dialect, policy) else {
                return Body::File;
            };
            let mut limits = policy.server_limits(name, &self.users_part(path, name, value));
            if is_off(&limits) && policy.reopens(name) {
                limits = limits::of_entry(value);
                limits.unportable =
                    Some("the rule that only some of its agents may call it".into());
            }
            let has_a_personal_ban =
                lost_server_limit(&limits, &personal.server_limits(name, value), false).is_some();
            match dialect.read_server(name, value) {
                // A `launch` call here is a leftover output. As a source, it would only start itself.
                Ok(server)
                    if self.search.files.tree.home.is_some()
                        && super::launch::is_a_call(&server) =>
                {
                    Body::File
                }
                _ if is_off(&limits) => Body::SwitchedOff,
                Ok(server) => Body::Server {
                    server: Server { limits, ..server },
                    limited_in: policy.file_limiting(name, value),
                    has_a_personal_ban,
                    tightened: None,
                },
                // The entry may be valid in its own host: it is a WebSocket server, or the host is described only by a
                // host file and agentlay does not know what it rejects.
                Err(_)
                    if value["type"] == "ws"
                        || value.is_object() && self.host.facts().code.is_none() =>
                {
                    Body::File
                }
                Err(cause) => {
                    let line = json
                        .as_ref()
                        .map_or(1, |json| json.line_of(&[self.key, name]));
                    let fix = "change that to share the server, or leave it as it is if only its own host needs it";
                    Body::Broken(Problem::new(line, cause, fix))
                }
            }
        };
        let servers = data[self.key].as_object().into_iter().flatten();
        Ok(servers
            .map(|(name, value)| self.entry(path, name, body(name, value)))
            .collect())
    }
}
