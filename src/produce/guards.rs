//! Writing the project's deny and ask rules, and the limits of its servers and skills, into each chosen host's config.

use super::servers::settings_path;
use super::{IfOccupied, OnEdit, Output, Producer, ProducerRole, Production, Wanted};
use crate::catalog::Entry;
use crate::catalog::guards::Rules;
use crate::catalog::presence::is_in_dotfiles;
use crate::hosts::Host;
use crate::hosts::guards::{Scene, Setting};
use crate::model::guard::Slot;
use crate::model::{Finding, Part, Provenance, RelPath, Root, Target, digest};
use crate::project::Inputs;
use crate::project::account::Account;
use crate::text::front_matter::Page;
use serde_json::Value;
use std::collections::HashSet;

pub struct Guards;

/// Collects the facts about the project that a host needs to write a guard in its own format.
pub fn scene(inputs: &Inputs, host: &dyn Host) -> Scene {
    let settings = host.facts().settings.as_ref();
    let settings_path = settings
        .and_then(|settings| settings_path(inputs, settings))
        .unwrap_or(RelPath::ROOT);
    // An unreadable file is reported later, when a guard is written into it.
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
        later: Vec::new(),
        settings_path,
    }
}

/// Like `scene`, but adds every project file that could override a guard. No output depends on those files.
pub fn whole_scene(inputs: &Inputs, host: &dyn Host) -> Scene {
    let (mut scene, facts) = (scene(inputs, host), host.facts());
    let configs = facts
        .configs
        .project
        .iter()
        .map(|file| RelPath::from_trusted(file));
    for path in configs.filter(|path| *path != scene.settings_path) {
        scene.later.extend(
            inputs
                .document(&path)
                .ok()
                .flatten()
                .map(|(_, document)| document.data),
        );
    }
    for place in host
        .guards()
        .map(|dialect| dialect.further_files(&scene.settings))
        .unwrap_or_default()
    {
        let below = inputs.files().files_below(&place).unwrap_or_default();
        let documents = below
            .iter()
            .chain([&place])
            .filter_map(|path| inputs.document(path).ok()?);
        scene
            .later
            .extend(documents.map(|(_, document)| document.data));
    }
    let folders = facts
        .subagents
        .iter()
        .flat_map(|entries| [entries.folder, entries.alias]);
    for folder in folders.filter(|folder| !folder.is_empty()) {
        let paths = inputs
            .files()
            .files_below(&RelPath::from_trusted(folder))
            .unwrap_or_default();
        let own = paths.iter().filter(|path| !inputs.is_derived(path));
        scene.later.extend(
            own.filter_map(|path| Some(serde_json::json!({ "agent": { "own": Page::parse(&inputs.draft.get(path)?.bytes).fields } }))),
        );
    }
    scene
}

fn output(
    source: &RelPath,
    Setting {
        path, slot, value, ..
    }: Setting,
) -> Output {
    let text = crate::document::text_of(&value);
    // A comment marks a paragraph as agentlay's. Keys and items have no marker, so one that already exists is the
    // user's own rule.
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

/// Returns the settings that express the other hosts' rules in this host, each with the file that declares its rule.
fn settings_for<'r>(
    inputs: &Inputs,
    host: &dyn Host,
    rules: &'r Rules,
) -> Vec<(&'r RelPath, Setting)> {
    let Some(dialect) = host.guards().filter(|_| !rules.declared.is_empty()) else {
        return Vec::new();
    };
    let scene = scene(inputs, host);
    let spell = dialect.speller(&scene);
    let foreign = rules
        .distinct_for(host)
        .into_iter()
        .filter(|rule| !rule.is_of(host));
    foreign
        .flat_map(|rule| {
            let spelling = rule.spelling(host, &spell);
            spelling
                .settings
                .into_iter()
                .chain(spelling.beside)
                .map(|setting| (&rule.path, setting))
        })
        .collect()
}

impl Producer for Guards {
    /// Guards come after the other outputs, because a rule on a server's tools goes into that server's entry.
    fn role(&self) -> ProducerRole {
        ProducerRole::Follows
    }

    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Guard { .. })
    }

    fn produce(&self, inputs: &Inputs, entries: &[Entry]) -> Result<Production, Finding> {
        let mut production = Production::default();
        if !inputs.wants_core {
            return Ok(production);
        }
        let rules = Rules::carried(inputs);
        let (mut seen, config) = (
            HashSet::new(),
            RelPath::from_trusted(crate::model::CONFIG_PATH),
        );
        for host in &inputs.chosen {
            let narrowing = super::narrowing::settings(inputs, *host, entries);
            let kept_out = super::narrowing::keeping_out(inputs, *host, entries)
                .into_iter()
                .map(|setting| (&config, setting));
            for (source, setting) in kept_out
                .chain(settings_for(inputs, *host, &rules))
                .chain(narrowing)
            {
                let mut output = output(source, setting);
                // Receipts stay on one machine, so a setting that the personal config asks for can arrive without one.
                let may_have_arrived = || {
                    inputs
                        .project
                        .world
                        .account
                        .as_ref()
                        .is_some_and(Account::is_new_here)
                        || is_in_dotfiles(inputs, &output.target.path)
                };
                if inputs.root == Root::Home && *source == config && may_have_arrived() {
                    output.if_occupied = IfOccupied::Claim;
                }
                // Through a link, a line for a host's ignore file would change what git ignores.
                let real = inputs.draft.resolve(&output.target.path);
                if !real.is_ok_and(|real| real.name() == ".gitignore")
                    && !inputs.is_excluded(&output.target.path)
                    && seen.insert(output.target.clone())
                {
                    production.outputs.push(output);
                }
            }
        }

        // The outputs of a broken entry stay, so the settings that restrict them must stay too.
        let broken = entries.iter().filter(|entry| entry.problem().is_some());
        production
            .unknown
            .extend(broken.map(|entry| entry.path.clone()).chain(rules.unknown));
        if inputs.config.guards
            || inputs
                .config
                .packs
                .values()
                .any(|pack| pack.all || pack.only.iter().any(|id| id.starts_with("guard:")))
        {
            production.served.insert(RelPath::ROOT);
        } else {
            let files = inputs
                .chosen
                .iter()
                .map(|host| host.facts())
                .flat_map(|facts| {
                    facts
                        .settings
                        .iter()
                        .flat_map(|settings| settings.files)
                        .chain(facts.policy_files)
                });
            production
                .served
                .extend(files.map(|file| RelPath::from_trusted(file)));
        }
        production.findings.extend(rules.findings);
        Ok(production)
    }
}
