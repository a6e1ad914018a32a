//! Importing the tool's MCP servers, and removing what the tool put into each host's settings.

use super::Import;
use crate::catalog::server_secrets::doubtful_value;
use crate::catalog::servers::convert;
use crate::catalog::{self, Body};
use crate::disk::Order;
use crate::document::json::Json;
use crate::document::{Document, Splice};
use crate::guards::glob;
use crate::guards::powers::{ToolAccess, lost_server_limit};
use crate::hosts::{BASELINE_FILE, Facts, Format, Host, Settings};
use crate::hosts::{LimitKeys, guards::Setting, limits};
use crate::model::Root;
use crate::model::guard::Slot;
use crate::model::pack::entry_id;
use crate::model::{
    Access, Code, Finding, Kind, Privacy, Problem, RelPath, Server, ServerLimits, words,
};
use crate::produce::Rewrite;
use crate::produce::servers::settings_path;
use serde_json::Value;
use serde_json::json;

pub(super) fn with_plain_variables(text: &str) -> String {
    text.replace("${env:", "${").replace("{env:", "${")
}

/// Whether an entry in a host's settings holds only values that the server has too.
fn is_copy_of(server: &Server, entry: &Value) -> bool {
    const TYPES: [&str; 6] = ["stdio", "local", "remote", "http", "streamable-http", "sse"];
    match entry {
        Value::String(text) => {
            TYPES.contains(&text.as_str())
                || server
                    .strings()
                    .contains(&with_plain_variables(text).as_str())
        }
        Value::Array(items) => items.iter().all(|item| is_copy_of(server, item)),
        Value::Object(members) => members
            .iter()
            .all(|(key, value)| key == "enabled" && value == true || is_copy_of(server, value)),
        _ => false,
    }
}

/// Whether a host has keys in a server's entry for all of these limits.
fn has_keys_for(keys: LimitKeys, limits: &ServerLimits) -> bool {
    let access = ToolAccess::of(limits);
    let is_by_name = |(pattern, rule): &(&str, Access)| {
        *rule == Access::Deny && glob::literal(pattern).is_some()
    };
    limits.unportable.is_none()
        && (limits.scopes.is_none() || keys.scopes.is_some())
        && access.exceptions().iter().all(is_by_name)
        && match access.only() {
            Some(_) => keys.only.is_some(),
            None => keys.denied.is_some(),
        }
}

impl Import<'_, '_> {
    pub(super) fn servers(&mut self) -> Result<(), Finding> {
        let sources = self.sources;
        let takes_servers = |host: &&dyn Host| host.facts().takes(Kind::Mcp);
        let source = self.inputs().sources().find(takes_servers);
        if let Some(host) = source {
            self.add_servers(host, &sources.servers)?;
        }
        for host in self.inputs().chosen.clone() {
            let (inputs, facts) = (self.inputs(), host.facts());
            // Only a first `init` adds to `exclude`, so later on a source's server would spread.
            let takes_own = match inputs.is_source(host) {
                true => facts.takes(Kind::Mcp) && !inputs.project.exists,
                false => inputs.serves(host, Kind::Mcp),
            };
            let keys = facts
                .settings
                .map_or(LimitKeys::default(), |own| own.limits);
            let mut own = sources.own_servers_of(inputs, host);
            own.retain(|server| {
                takes_own && (server.limits.is_empty() || has_keys_for(keys, &server.limits))
            });
            self.add_servers(host, &own)?;
        }
        Ok(())
    }

    /// Keeps a server that the import adds to `owner`'s file from each host that reads the file without its limits.
    fn keep_from_readers(&mut self, owner: &dyn Host, server: &Server) {
        let would_lose_a_limit = |facts: &&Facts| {
            let asks_first = facts.settings.is_some_and(|own| own.limits.asks_first);
            facts.id != owner.facts().id
                && facts.reads_from(owner.facts(), Kind::Mcp)
                && lost_server_limit(&Default::default(), &server.limits, asks_first).is_some()
        };
        let inputs = &mut self.engine.inputs;
        let readers = inputs.chosen.iter().map(|host| host.facts());
        for facts in readers.filter(would_lose_a_limit) {
            let id = entry_id(Kind::Mcp, &server.name);
            self.engine.plan.alerts.push(format!(
                "{} cannot enforce the limits of the server \"{}\", so it is in `except` for {id}.",
                facts.name, server.name
            ));
            let choice = inputs.config.entries.entry(id).or_default();
            if choice.only.is_none() && choice.gives(facts.id) {
                choice.except.push(facts.id.to_owned());
            }
        }
    }

    /// Adds servers, with their limits, to a host's settings as the user's own entries.
    fn add_servers(&mut self, host: &dyn Host, servers: &[Server]) -> Result<(), Finding> {
        let settings = host.facts().settings.as_ref();
        let place = |own: &Settings| settings_path(self.inputs(), own).zip(own.servers_key);
        let Some((path, key)) = settings.and_then(place).filter(|_| !servers.is_empty()) else {
            return Ok(());
        };
        let old = self.inputs().text(&path)?.unwrap_or_default();
        let refuse = |problem: Problem| problem.in_file(Code::FileRefused, &path);
        let mut file = Document::parse(&path, old.lf.clone()).map_err(refuse)?;
        let present = file.data[key].clone();
        let mut added = Vec::new();
        let mut rules = Vec::new();
        for server in servers {
            let name = &server.name;
            let access = ToolAccess::of(&server.limits);
            rules.extend(host.narrow_server(&path, name, &access));
            // The source host may have no key for a list of allowed tools. agentlay reads `tools` in any file, and
            // Copilot CLI obeys it in Claude Code's.
            let mut kept = json!({});
            let keys = settings.map_or(LimitKeys::default(), |own| own.limits);
            limits::write(keys, &server.limits, &mut kept, &mut Vec::new());
            if let Some(tools) = access.only() {
                let as_listed = |tool: &str| glob::literal(tool).unwrap_or_else(|| tool.to_owned());
                kept[keys.only.unwrap_or("tools")] = tools.into_iter().map(as_listed).collect();
            }
            let patch = (
                Slot::key(&[key, name]),
                Splice::PatchEntry {
                    old: Value::Null,
                    new: kept.clone(),
                },
            );
            if present.get(name).is_some() {
                added.extend((kept != json!({})).then_some(patch));
                continue;
            }
            if let Ok(converted) = convert(host, server)
                && doubtful_value(Root::Project, server).is_none()
            {
                if !converted.withheld.is_empty() {
                    let variables = words::list(&converted.withheld);
                    self.left.push(format!("the secret of the server \"{name}\", which {path} now reads from the environment; set {variables} there"));
                }
                self.keep_from_readers(host, server);
                added.push((Slot::key(&[key, name]), Splice::SetEntry(converted.entry)));
                added.extend((kept != json!({})).then_some(patch));
            } else {
                let left = format!("the server \"{name}\", which spells out a secret");
                self.left.push(left);
            }
        }
        for outcome in file.apply(&added) {
            outcome.map_err(refuse)?;
        }
        self.homes.push(path.clone());
        if file.text != old.lf {
            self.engine.write(Rewrite {
                privacy: Privacy::MayHoldSecrets,
                ..self.source(&path, old.encode(&file.text))
            })?;
        }
        rules.iter().try_for_each(|rule| self.add_rule(rule))
    }

    /// Puts a rule on a server's tool into the source host's settings, where it counts as the user's own rule.
    fn add_rule(&mut self, Setting { path, slot, value }: &Setting) -> Result<(), Finding> {
        let old = self.inputs().text(path)?.unwrap_or_default();
        let refuse = |problem: Problem| problem.in_file(Code::FileRefused, path);
        let mut file = Document::parse(path, old.lf.clone()).map_err(refuse)?;
        if file.get(slot).is_none() {
            file = file.with(slot, value).map_err(refuse)?;
            self.engine
                .write(self.source(path, old.encode(&file.text)).of_settings())?;
        }
        self.homes.push(path.clone());
        Ok(())
    }

    /// Removes the tool's copies of servers from the chosen hosts' settings, so that `sync` writes them again. The
    /// tools copy a server's variables without respelling them, and most hosts do not expand that spelling.
    pub(super) fn clean_settings(&mut self) -> Result<(), Finding> {
        for host in self.inputs().project.world.hosts.clone() {
            let Some(settings) = host.facts().settings.as_ref() else {
                continue;
            };
            for path in settings.files.iter().copied().map(RelPath::from_trusted) {
                if let Ok(Some(old)) = self.inputs().text(&path)
                    && self.may_be_the_tools(&path)
                    && !self.inputs().has_output_in(&path)
                    && let Some(new) = self.cleaned(host, &path, &old.lf)
                    && new != old.lf
                {
                    let why = format!("without what {} put in it", self.tool.name());
                    let rewrite = Rewrite::new(&path, old.encode(&new), Order::Derived, why);
                    self.engine.write(Rewrite {
                        privacy: Privacy::MayHoldSecrets,
                        ..rewrite
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Returns the settings without the tool's additions. A file that does not parse gives `None`, and is reported by
    /// its host's own check.
    fn cleaned(&self, host: &dyn Host, path: &RelPath, text: &str) -> Option<String> {
        let settings = host.facts().settings.as_ref()?;
        let is_rewritten = self.inputs().serves(host, Kind::Mcp) && !self.inputs().is_source(host);
        let key = settings.servers_key?;
        let mut file = Document::parse(path, text.to_owned()).ok()?;
        let present = file.data[key].clone();
        let shared = catalog::project_entries(self.inputs());
        for server in self.sources.servers.iter().filter(|_| is_rewritten) {
            let comes_back = shared.iter().any(|entry| {
                entry.name == server.name
                    && !self.inputs().project.tree.is_private(&entry.path)
                    && matches!(&entry.body, Body::Server { server, .. } if convert(host, server).is_ok() && doubtful_value(Root::Project, server).is_none())
            });
            let entry = present.get(&server.name);
            let is_copy = entry.is_some_and(|entry| is_copy_of(server, entry));
            if is_copy && comes_back && file.annotated(key, &[&server.name]).is_empty() {
                let removal = (Slot::key(&[key, &server.name]), Splice::RemoveEntry(1));
                file.apply(&[removal]).pop()?.ok()?;
            }
        }
        // rulesync lists its rules under `instructions`. After the import, the mirrors hold those rules.
        if settings.format() == Format::Json
            && let Ok(json) = Json::parse(text)
            && let Some(listed) = json.value["instructions"].as_array()
        {
            let is_moved = |path: RelPath| {
                let is_gone = self.inputs().draft.node(&path).is_none();
                path.name() == BASELINE_FILE
                    && self.sources.instructions.contains_key(&path.parent())
                    || is_gone && path.as_str().contains("/memories/")
            };
            let is_kept =
                |item: &&Value| !item.as_str().and_then(RelPath::parse).is_some_and(is_moved);
            let kept: Vec<Value> = listed.iter().filter(is_kept).cloned().collect();
            if kept.len() < listed.len() {
                let splice = if kept.is_empty() {
                    Splice::Empty(0)
                } else {
                    Splice::Fill(kept.into())
                };
                let edit = (Slot::key(&["instructions"]), splice);
                file.apply(&[edit]).pop()?.ok()?;
            }
        }
        Some(file.text)
    }
}
