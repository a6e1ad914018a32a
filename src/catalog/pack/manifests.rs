//! Where a pack's manifests say that its entries are.

use super::contents::Reader;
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
        let paths = values.flat_map(|value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        });
        paths
            .filter_map(|path| self.folder.join(path.as_str()?))
            .collect()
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
    let top = base
        .join(
            marketplace["metadata"]["pluginRoot"]
                .as_str()
                .unwrap_or_default(),
        )
        .unwrap_or_else(|| base.clone());
    for entry in marketplace["plugins"].as_array().into_iter().flatten() {
        match entry["source"].as_str().and_then(|source| top.join(source)) {
            Some(folder) => found.push((folder, entry.clone())),
            None => {
                let message = format!(
                    "the plugin {} is not in this repository, so it is not offered",
                    entry["name"]
                );
                findings.push(Finding::new(
                    Code::PackIncomplete,
                    base.child(MARKETPLACE),
                    message,
                    "add its own repository as a pack",
                ));
            }
        }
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
            let dialect = if has(EXTENSION) && !has(PLUGIN) && marketplace.is_null() {
                "gemini"
            } else {
                "claude"
            };
            plugins.push(Plugin {
                manifests: vec![reader.json(&folder.child(PLUGIN), findings)?],
                folder,
                dialect,
            });
        }
        plugins[at]
            .manifests
            .extend(Some(entry).filter(|entry| !entry.is_null()));
    }
    Ok(plugins)
}
