//! Where a pack's manifests say that its entries are.

use super::contents::Reader;
use crate::document::json;
use crate::model::{Code, Error, Finding, Kind, RelPath};
use serde_json::Value;

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const PLUGIN: &str = ".claude-plugin/plugin.json";
const EXTENSION: &str = "gemini-extension.json";

/// A folder with entries in the usual places, or in those that a manifest names.
pub struct Plugin {
    pub folder: RelPath,
    manifests: Vec<Value>,
    /// The id of the host for which its Markdown subagents are written.
    pub dialect: &'static str,
}

impl Plugin {
    fn named(&self, key: &str) -> Vec<RelPath> {
        let values = self.manifests.iter().map(|manifest| &manifest[key]);
        let paths = values.flat_map(json::one_or_many).filter_map(Value::as_str);
        paths.filter_map(|path| self.folder.join(path)).collect()
    }

    /// The files and folders that hold entries of one kind.
    pub fn places(&self, kind: Kind) -> Vec<RelPath> {
        let (key, usual): (_, &[&str]) = match kind {
            Kind::Skill => ("skills", &["skills", ".apm/skills"]),
            Kind::Subagent => ("agents", &["agents", ".apm/agents"]),
            Kind::Command => ("commands", &["commands"]),
            Kind::Rule => ("rules", &["rules", ".apm/instructions"]),
            Kind::Mcp => ("mcpServers", &[".mcp.json"]),
        };
        let mut places = self.named(key);
        if places.is_empty() || matches!(kind, Kind::Skill | Kind::Mcp) {
            places.extend(usual.iter().map(|name| self.folder.child(name)));
        }
        places.extend((kind == Kind::Mcp).then(|| self.folder.child(PLUGIN)));
        places
    }
}

/// The pack's own folder first.
pub fn plugins(
    reader: &Reader,
    base: &RelPath,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Plugin>, Error> {
    let marketplace = reader.json(&base.child(MARKETPLACE), findings)?;
    let mut found: Vec<(RelPath, Value)> = vec![(base.clone(), Value::Null)];
    let root = marketplace["metadata"]["pluginRoot"].as_str();
    let top = root
        .and_then(|root| base.join(root))
        .unwrap_or(base.clone());
    for entry in json::items(&marketplace["plugins"]) {
        if let Some(folder) = entry["source"].as_str().and_then(|source| top.join(source)) {
            found.push((folder, entry.clone()));
            continue;
        }
        let name = &entry["name"];
        let message = format!("the plugin {name} is not in this repository, so it is not offered");
        let (path, fix) = (base.child(MARKETPLACE), "add its own repository as a pack");
        findings.push(Finding::new(Code::PackIncomplete, path, message, fix));
    }
    let inner = reader
        .snapshot
        .below(&base.child("plugins"))
        .filter_map(|(rest, _)| rest.split_once('/'));
    found.extend(inner.map(|(name, _)| (base.child("plugins").child(name), Value::Null)));
    let mut plugins: Vec<Plugin> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for (folder, entry) in found {
        let at = *places.entry(folder.clone()).or_insert(plugins.len());
        if at == plugins.len() {
            let has = |name: &str| reader.snapshot.files.contains_key(&folder.child(name));
            let is_an_extension = has(EXTENSION) && !has(PLUGIN) && marketplace.is_null();
            let dialect = if is_an_extension { "gemini" } else { "claude" };
            plugins.push(Plugin {
                manifests: vec![reader.json(&folder.child(PLUGIN), findings)?],
                folder,
                dialect,
            });
        }
        if !entry.is_null() {
            plugins[at].manifests.push(entry);
        }
    }
    Ok(plugins)
}
