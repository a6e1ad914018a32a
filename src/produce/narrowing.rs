//! The settings that make a host enforce the limits of the servers and skills that agentlay gives it.

use super::servers::settings_path;
use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::document::Document;
use crate::guards::powers::{ToolAccess, lost_server_limit};
use crate::hosts::guards::Setting;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{Host, rule_skill};
use crate::model::{Callers, Definition, Kind, Part, RelPath, Server, Target, Trigger};
use crate::project::Inputs;
use crate::text::front_matter::Page;
use serde_json::Value;

/// Returns the settings file through which a host gets a server from agentlay. It may be another host's file.
pub fn file_with_server(inputs: &Inputs, host: &dyn Host, name: &str) -> Option<RelPath> {
    let read = inputs.project.world.hosts.iter().filter(|owner| {
        owner.facts().id != host.facts().id && host.facts().reads_from(owner.facts(), Kind::Mcp)
    });
    let own = host
        .facts()
        .settings
        .filter(|_| host.facts().takes(Kind::Mcp));
    let files = own
        .into_iter()
        .chain(read.filter_map(|owner| owner.facts().settings))
        .flat_map(|settings| settings.files);
    files
        .map(|file| RelPath::from_trusted(file))
        .find(|path| inputs.is_output(&Target::new(path, Part::Server(name.to_owned()))))
}

fn of_server(inputs: &Inputs, host: &dyn Host, server: &Server) -> Vec<Setting> {
    let (facts, name) = (host.facts(), &server.name);
    let (Some(settings), Some(path)) = (facts.settings, file_with_server(inputs, host, name))
    else {
        return Vec::new();
    };
    if settings.files.contains(&path.as_str()) {
        return host.narrow_server(&path, name, &ToolAccess::of(&server.limits));
    }
    let is_weaker = lost_server_limit(
        &Default::default(),
        &server.limits,
        settings.limits.asks_first,
    )
    .is_some();
    Vec::from_iter(
        host.shut_out_server(name)
            .filter(|_| is_weaker && !inputs.config.accepts_weaker(Kind::Mcp, name, facts.id)),
    )
}

/// If not everyone may start the skill that an entry is or becomes, returns the skill's name and who may start it.
pub fn limited_skill(entry: &Entry) -> Option<(String, Callers)> {
    match &entry.body {
        Body::Skill(Callers::Anyone) => None,
        Body::Skill(callers) => Some((entry.name.clone(), *callers)),
        Body::Defined(Definition::Rule(rule)) if rule.trigger == Trigger::Manual => {
            Some((rule_skill::name_of(rule), Callers::Person))
        }
        _ => None,
    }
}

/// Returns the folders in which a host finds agentlay's copies of a skill.
pub fn copies_for(inputs: &Inputs, host: &dyn Host, name: &str) -> Vec<RelPath> {
    let folders = host
        .facts()
        .skills
        .folders
        .iter()
        .map(|folder| RelPath::from_trusted(folder).child(name));
    folders
        .filter(|folder| inputs.is_derived(&folder.child(SKILL_FILE)))
        .collect()
}

/// Returns the folder of a skill's source, if the host reads it there.
pub fn source_for(host: &dyn Host, entry: &Entry) -> Option<RelPath> {
    let mut folders = host.facts().skills.folders.iter();
    (entry.kind == Kind::Skill && folders.any(|folder| entry.path.inside(folder).is_some()))
        .then(|| entry.path.parent())
}

/// Whether a skill's own files stop this host's model from starting it.
pub fn is_manual_in(inputs: &Inputs, host: &dyn Host, folder: &RelPath) -> bool {
    let page = inputs
        .draft
        .get(&folder.child(SKILL_FILE))
        .map(|file| Page::parse(&file.bytes));
    host.facts()
        .skills
        .manual
        .zip(page)
        .is_some_and(|(manual, page)| manual.is_set(&inputs.draft, folder, &page))
}

/// Returns a host's name for the skill in `folder`.
pub fn name_in(inputs: &Inputs, host: &dyn Host, folder: &RelPath) -> String {
    let bytes = inputs
        .draft
        .get(&folder.child(SKILL_FILE))
        .map(|file| file.bytes);
    host.facts()
        .skills
        .name_of(folder, &Page::parse(&bytes.unwrap_or_default()))
}

fn of_skill(inputs: &Inputs, host: &'static dyn Host, entry: &Entry) -> Option<Setting> {
    let (name, meant) = limited_skill(entry)?;
    let source = source_for(host, entry).filter(|folder| {
        !is_manual_in(inputs, host, folder)
            && Policy::as_written(inputs, host).callers_in(&name_in(inputs, host, folder), folder)
                > meant.max(Callers::Person)
    });
    let folder = copies_for(inputs, host, &name)
        .into_iter()
        .chain(source)
        .find(|folder| !is_manual_in(inputs, host, folder))?;
    if inputs
        .config
        .accepts_weaker(entry.kind, &entry.name, host.facts().id)
    {
        return None;
    }
    host.hide_skill(
        &settings_path(inputs, host.facts().settings.as_ref()?)?,
        &name_in(inputs, host, &folder),
        Callers::Person,
    )
}

/// Returns the settings that hide an entry from a host that would read it although `only` or `except`
/// leaves that host out.
pub fn keeping_out(inputs: &Inputs, host: &dyn Host, entries: &[Entry]) -> Vec<Setting> {
    let facts = host.facts();
    let setting = |kind: Kind, name: &str| match kind {
        Kind::Skill => {
            let mut folders = facts
                .skills
                .folders
                .iter()
                .map(|folder| RelPath::from_trusted(folder).child(name));
            let folder = folders.find(|folder| inputs.draft.is_file(&folder.child(SKILL_FILE)))?;
            host.hide_skill(
                &settings_path(inputs, facts.settings.as_ref()?)?,
                &name_in(inputs, host, &folder),
                Callers::Nobody,
            )
        }
        Kind::Mcp => {
            let owner = entries
                .iter()
                .find(|entry| entry.kind == kind && entry.name == name)?
                .owner?;
            host.shut_out_server(name)
                .filter(|_| inputs.already_gets(host, owner, kind, name))
        }
        _ => None,
    };
    let kept = inputs
        .config
        .selective_entries()
        .filter(|(.., choice)| !choice.gives(facts.id));
    kept.filter_map(|(kind, name, _)| setting(kind, name))
        .collect()
}

/// Returns the settings that enforce the entries' limits in a host, each with its source file.
pub fn settings<'e>(
    inputs: &Inputs,
    host: &'static dyn Host,
    entries: &'e [Entry],
) -> Vec<(&'e RelPath, Setting)> {
    let mut all = Vec::new();
    let mut servers = std::collections::HashSet::new();
    for entry in entries {
        match &entry.body {
            Body::Server {
                server, limited_in, ..
            } if servers.insert(&entry.name) && !server.limits.is_empty() => {
                // A rule from a private file must not reach a shared file. The engine checks that by the output's
                // source, so the private file is named as the source.
                let source = limited_in
                    .as_ref()
                    .filter(|file| inputs.is_private(file) && !inputs.config.local)
                    .unwrap_or(&entry.path);
                if let Some(server) = entry.server_for(host)
                    && entry
                        .owner
                        .is_some_and(|owner| owner.facts().id != host.facts().id)
                {
                    all.extend(
                        of_server(inputs, host, &server)
                            .into_iter()
                            .map(|setting| (source, setting)),
                    );
                }
            }
            _ => all.extend(of_skill(inputs, host, entry).map(|setting| (&entry.path, setting))),
        }
    }
    all
}

/// Whether an output is a setting that limits a server which the user, not agentlay, added to the host.
pub fn limits_server(inputs: &Inputs, target: &Target, name: &str) -> bool {
    let limits_it = |host: &&'static dyn Host| {
        let (Part::Guard(slot), facts) = (&target.part, host.facts()) else {
            return None;
        };
        let settings = facts.settings?;
        [settings.files, facts.policy_files]
            .concat()
            .contains(&target.path.as_str())
            .then_some(())?;
        let data = |path: &RelPath| Some(inputs.document(path).ok()??.1.data);
        let file = settings_path(inputs, &settings)?;
        data(&file)?[settings.servers_key?].get(name)?;
        let (_, document) = inputs.document(&target.path).ok()??;
        let alone = Document::parse(&target.path, String::new())
            .ok()?
            .with(slot, &document.get(slot)?)
            .ok()?
            .data;
        let has_rules = host
            .dialect()
            .is_some_and(|dialect| !dialect.tool_rules(name, &Value::Null, &[&alone]).is_empty());
        let is_limit = has_rules || alone[settings.servers_key?].get(name).is_some();
        Some(is_limit && !inputs.is_output(&Target::new(&file, Part::Server(name.to_owned()))))
    };
    inputs
        .project
        .world
        .hosts
        .iter()
        .any(|host| limits_it(host) == Some(true))
}
