//! The project's deny and ask rules in each chosen host's own config, one slot at a time.

use super::servers::settings_path;
use super::{IfOccupied, OnEdit, Output, Producer, ProducerRole, Production, Wanted};
use crate::catalog::Entry;
use crate::catalog::guards::Rules;
use crate::hosts::Host;
use crate::hosts::guards::{Scene, Setting};
use crate::model::guard::Slot;
use crate::model::{Finding, Part, Provenance, RelPath, Target, digest};
use crate::project::Inputs;
use serde_json::Value;
use std::collections::HashSet;

pub struct Guards;

/// What a host must know of the project to spell a guard.
pub fn scene(inputs: &Inputs, host: &dyn Host) -> Scene {
    let settings = host.facts().settings.as_ref();
    let settings_path = settings
        .and_then(|settings| settings_path(inputs, settings))
        .unwrap_or(RelPath::ROOT);
    // A file that cannot be read is reported when a guard is to go into it.
    let document = inputs.document(&settings_path).ok().flatten();
    let data = document.map_or(Value::Null, |(_, document)| document.data);
    let key = settings.and_then(|settings| settings.servers_key);
    let servers = data[key.unwrap_or_default()].as_object();
    Scene {
        prefix: inputs.project.tree.prefix(),
        servers: servers
            .into_iter()
            .flat_map(|all| all.keys())
            .cloned()
            .collect(),
        settings: data,
        settings_path,
    }
}

fn output(
    source: &RelPath,
    Setting {
        path, slot, value, ..
    }: Setting,
) -> Output {
    let text = crate::document::text_of(&value);
    // A paragraph has a comment that marks it. A key or an item that is there already is the user's own rule.
    let if_occupied = match slot {
        Slot::Paragraph(_) => IfOccupied::Compare,
        Slot::Key(_) | Slot::Item(..) => IfOccupied::Yield,
    };
    let provenance = Provenance::Guard {
        of: source.clone(),
        digest: digest(text.as_bytes()),
    };
    let target = Target {
        path,
        part: Part::Guard(slot),
    };
    Output {
        if_occupied,
        ..Output::made_from(provenance, target, Wanted::text(&text), OnEdit::Overwrite)
    }
}

impl Producer for Guards {
    /// A rule on a server's tools goes into that server's entry.
    fn role(&self) -> ProducerRole {
        ProducerRole::Follows
    }

    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Guard { .. })
    }

    fn produce(&self, inputs: &Inputs, _entries: &[Entry]) -> Result<Production, Finding> {
        let mut production = Production::default();
        if !inputs.config.guards || !inputs.wants_core {
            return Ok(production);
        }
        let rules = Rules::shared(inputs);
        let mut seen = HashSet::new();
        for host in &inputs.chosen {
            let Some(dialect) = host.guards() else {
                continue;
            };
            let scene = scene(inputs, *host);
            let spell = dialect.speller(&scene);
            let distinct = rules.distinct_for(*host).into_iter();
            for rule in distinct.filter(|rule| !rule.is_of(*host)) {
                for setting in spell(&rule.guard).settings {
                    let output = output(&rule.path, setting);
                    if !inputs.is_excluded(&output.target.path)
                        && seen.insert(output.target.clone())
                    {
                        production.outputs.push(output);
                    }
                }
            }
        }
        production.served.insert(RelPath::ROOT);
        production.unknown.extend(rules.unknown);
        production.findings.extend(rules.findings);
        Ok(production)
    }
}
