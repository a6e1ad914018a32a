//! What a host must know of the project to spell a guard.

use crate::catalog::{Body, Entry};
use crate::hosts::Host;
use crate::hosts::guards::Scene;
use crate::model::{Kind, RelPath};
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use serde_json::Value;

pub fn scene(inputs: &Inputs, host: &dyn Host, entries: &[Entry]) -> Scene {
    let settings = host.facts().settings.as_ref();
    let settings_path = settings
        .and_then(|settings| settings_path(inputs, settings))
        .unwrap_or(RelPath::ROOT);
    // A file that cannot be read is reported when a guard is to go into it.
    let data = super::open(inputs, &settings_path)
        .ok()
        .flatten()
        .map_or(Value::Null, |(_, file)| file.data);
    let key = settings
        .and_then(|settings| settings.servers_key)
        .unwrap_or_default();
    // A key of ours in a server that is about to go would pass for the user's, and keep it there.
    let stays = |name: &&String| {
        let is_ours = inputs
            .lock
            .settings
            .get(&settings_path)
            .is_some_and(|merged| merged.servers.contains_key(*name));
        let keeps_it = |entry: &Entry| match entry.body {
            Body::Server { .. } => entry.name == **name,
            Body::Broken(_) => entry.name == **name || entry.name == entry.path.name(),
            _ => false,
        };
        !is_ours
            || entries
                .iter()
                .any(|entry| entry.kind == Kind::Mcp && keeps_it(entry))
    };
    let names = data[key]
        .as_object()
        .into_iter()
        .flat_map(|servers| servers.keys());
    Scene {
        prefix: inputs.project.tree.prefix(),
        servers: names.filter(stays).cloned().collect(),
        settings: data,
        settings_path,
    }
}
