//! Deciding which hosts need a translation of an entry, and finding the name clashes that prevent one.

use super::format::translate;
use super::{model, verbatim};
use crate::catalog::skill_folders;
use crate::catalog::{Body, Entry};
use crate::hosts::ConfigFile;
use crate::hosts::Facts;
use crate::hosts::skills::{SWITCH, SWITCH_FILE};
use crate::hosts::{BASELINE_SKILLS, Host, Translation, rule_skill, slug};
use crate::model::Origin;
use crate::model::{Code, Definition, Finding, Kind, RelPath, Rule, Trigger};
use crate::project::Inputs;
use std::collections::HashMap;

/// The translation of one entry for one host.
pub struct Place {
    /// The host's name, for findings.
    pub host: &'static str,
    pub id: &'static str,
    pub path: RelPath,
    pub translation: Translation,
    /// False if the host reads the source itself, and a translation would not enforce any more of the entry's limits.
    pub is_written: bool,
    /// Whether the host has this translation, but `only` or `except` now leaves the host out.
    pub is_withdrawn: bool,
    /// Whether the host reads the entry's source if it gets no translation.
    pub falls_back: bool,
    /// Whether a skill of the same name would be the same slash command in this host.
    pub collides_with_skills: bool,
}

fn folder_of(host: &dyn Host, path: &RelPath) -> Option<RelPath> {
    let folders = Kind::ALL
        .into_iter()
        .filter_map(|kind| host.facts().entry_folder(kind));
    folders
        .map(|entries| entries.folder)
        .find(|folder| path.inside(folder).is_some())
        .map(RelPath::from_trusted)
}

fn has_folder_of(host: &dyn Host, path: &RelPath) -> bool {
    folder_of(host, path).is_some()
}

/// Whether a link makes the host read the source's own folder, so that it needs no translation there.
fn reads_the_source(inputs: &Inputs, host: &dyn Host, entry: &Entry, path: &RelPath) -> bool {
    let real = |host, path| inputs.draft.resolve(&folder_of(host, path)?).ok();
    let folder = real(host, path);
    folder.is_some() && folder == entry.owner.and_then(|owner| real(owner, &entry.path))
        || inputs.draft.resolve(path) == inputs.draft.resolve(&entry.path)
}

fn as_skills(inputs: &Inputs, entry: &Entry, rule: &Rule) -> Vec<Place> {
    let place = |path: RelPath, translation| Place {
        host: "its skill",
        id: "",
        path,
        translation,
        is_written: true,
        is_withdrawn: false,
        falls_back: false,
        collides_with_skills: false,
    };
    let is_its_own = |facts: &Facts| {
        entry
            .owner
            .is_some_and(|owner| owner.facts().id == facts.id)
    };
    let usual = || {
        let others = inputs
            .chosen
            .iter()
            .map(|host| host.facts())
            .filter(|facts| !is_its_own(facts));
        let neutral = inputs.wants_core.then_some(BASELINE_SKILLS);
        neutral
            .into_iter()
            .chain(others.filter_map(Facts::skill_copies))
            .collect()
    };
    let mut places = Vec::new();
    for folder in
        skill_folders::unusual(inputs, Kind::Rule, &entry.name, &is_its_own).unwrap_or_else(usual)
    {
        let Some(translation) = rule_skill::write(rule) else {
            continue;
        };
        let path = RelPath::from_trusted(folder).child(&translation.file);
        let switch = Translation {
            file: translation.file.clone(),
            text: SWITCH.into(),
            ..Translation::default()
        };
        let needs_switch = rule.trigger == Trigger::Manual
            && skill_folders::takes_the_switch(inputs, &path)
            && (inputs.is_derived(&path) || !inputs.draft.is_file(&path));
        places.push(place(path.clone(), translation));
        if needs_switch && !inputs.is_excluded(&path) {
            places.push(place(path.parent().child(SWITCH_FILE), switch));
        }
    }
    places
}

pub fn of(inputs: &Inputs, entry: &Entry, definition: &Definition) -> Vec<Place> {
    let in_host = |host: &&'static dyn Host| {
        let (owner, facts) = (entry.owner?, (*host).facts());
        if !inputs.serves(*host, entry.kind) || facts.id == owner.facts().id {
            return None;
        }
        if entry.origin == Origin::Payload && !facts.is_main_profile() {
            return None;
        }
        let drops_the_source = || {
            inputs.draft.get(&entry.path).is_some_and(|file| {
                host.rejects_entry(
                    entry.kind,
                    &ConfigFile::alone(entry.path.as_str(), inputs.root, &file.bytes),
                )
                .is_some()
            })
        };
        let has_a_model = entry.kind == Kind::Subagent
            && model::for_host(&inputs.config, inputs.files(), &entry.path, facts.id).is_some();
        let is_written = match (
            definition,
            inputs.already_gets(*host, owner, entry.kind, &entry.name),
        ) {
            _ if has_a_model => true,
            // A host that reads the neutral file gets an unconditional rule through the mirror.
            (Definition::Rule(rule), _)
                if rule.trigger == Trigger::Always && facts.instructions.own.is_empty() =>
            {
                return None;
            }
            (Definition::Subagent(agent), true)
                if agent.is_restricted() && !host.keeps_limits_of(agent) =>
            {
                let can_narrow = host
                    .facts()
                    .subagents
                    .is_some_and(|entries| entries.keys.contains(&"tools"));
                can_narrow || agent.is_read_only() || !facts.reads_from(owner.facts(), entry.kind)
            }
            (Definition::Subagent(_), true)
                if facts.reads_from(owner.facts(), entry.kind) && drops_the_source() =>
            {
                true
            }
            (_, true) => return None,
            (_, false) => true,
        };
        let (path, mut translation) =
            verbatim::copy_for(inputs, *host, entry).or_else(|| translate(*host, definition))?;
        let is_withdrawn = !inputs.config.gives(entry.kind, &entry.name, facts.id);
        if is_withdrawn && !inputs.is_derived(&path) {
            return None;
        }
        translation
            .lost
            .retain(|what| !has_a_model || what.trim_matches('`') != model::KEY);
        // If the user wrote a copy for this host, the host reads that instead of the source, with the
        // copy's own limits.
        let has_its_own = !is_written && inputs.draft.is_file(&path) && !inputs.is_derived(&path);
        (!has_its_own && !reads_the_source(inputs, *host, entry, &path)).then_some(Place {
            host: facts.name,
            id: facts.id,
            path,
            translation,
            is_written,
            is_withdrawn,
            falls_back: facts.reads_from(owner.facts(), entry.kind),
            collides_with_skills: entry.kind == Kind::Command && facts.skills.are_commands,
        })
    };
    let mut places = match definition {
        Definition::Rule(rule) if rule.text.trim().is_empty() => Vec::new(),
        Definition::Rule(rule) if matches!(rule.trigger, Trigger::Model | Trigger::Manual) => {
            as_skills(inputs, entry, rule)
        }
        _ => inputs.chosen.iter().filter_map(in_host).collect(),
    };
    // Until `update`, a project from an older release has the payload's own file for each host.
    let is_installed = |path: &RelPath| entry.origin == Origin::Payload && inputs.is_pinned(path);
    let is_restricted = matches!(definition, Definition::Subagent(agent) if agent.is_restricted());
    places.retain_mut(|place| {
        // Without the translation that narrows it, such a host runs the source itself.
        if is_restricted && place.falls_back && place.is_written && inputs.is_excluded(&place.path)
        {
            place.is_written = false;
            place.translation.loosened = vec![format!(
                "the limits that the excluded {} would hold",
                place.path
            )];
            return true;
        }
        (!inputs.is_excluded(&place.path) || !place.is_written) && !is_installed(&place.path)
    });
    places
}

/// Returns a rule that always applies under a name with its host's id, since every host must get its text even if
/// another rule has its name.
pub fn under_a_second_name(entry: &Entry) -> Option<Rule> {
    let Body::Defined(Definition::Rule(rule)) = &entry.body else {
        return None;
    };
    let name = format!("{}-{}", rule.name, entry.owner?.facts().id);
    (rule.trigger == Trigger::Always).then(|| Rule {
        name,
        ..rule.clone()
    })
}

/// Returns the warning for a second entry of the same name, unless it is another host's copy of the first.
pub fn clash(first: &Entry, entry: &Entry) -> Option<Finding> {
    let words = |entry: &Entry| match &entry.body {
        Body::Defined(definition) => definition.text().split_whitespace().collect::<String>(),
        _ => String::new(),
    };
    let is_a_copy = first.owner.map(|owner| owner.facts().id)
        != entry.owner.map(|owner| owner.facts().id)
        && words(first) == words(entry);
    let outcome = match under_a_second_name(entry) {
        Some(rule) => format!("other hosts get both, and this one as \"{}\"", rule.name),
        None => "this one is not translated".to_owned(),
    };
    let message = format!(
        "the {} in {} is also named \"{}\", so {outcome}",
        entry.kind.name(),
        first.path,
        entry.name
    );
    (!is_a_copy).then(|| {
        Finding::new(
            Code::NameClash,
            &entry.path,
            message,
            "rename one of them, or make them equal",
        )
    })
}

/// The project's entries by kind and by the name that hosts would give them.
pub struct Names<'a>(HashMap<(&'static str, String), Vec<&'a Entry>>);

fn key(kind: Kind, name: &str) -> (&'static str, String) {
    (
        kind.name(),
        if kind == Kind::Subagent {
            slug(name)
        } else {
            name.to_lowercase().replace(':', "/")
        },
    )
}

impl<'a> Names<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let mut names: HashMap<_, Vec<&Entry>> = HashMap::new();
        entries.iter().for_each(|entry| {
            names
                .entry(key(entry.kind, &entry.name))
                .or_default()
                .push(entry)
        });
        Self(names)
    }

    fn named(&self, kind: Kind, name: &str) -> impl Iterator<Item = &'a Entry> + use<'a, '_> {
        self.0.get(&key(kind, name)).into_iter().flatten().copied()
    }

    fn shared_namesakes(&self, entry: &Entry) -> impl Iterator<Item = &'a Entry> {
        self.named(entry.kind, &entry.name)
            .filter(|other| matches!(other.body, Body::Defined(_)))
    }

    /// Returns the first shared entry that has this entry's name, unless that is this entry itself.
    pub fn earlier_namesake(&self, entry: &Entry) -> Option<&'a Entry> {
        self.shared_namesakes(entry)
            .next()
            .filter(|first| first.path != entry.path)
    }

    /// Returns an entry's places. Where a host's own rule of that name is in the way, a rule that always applies goes
    /// there under its second name.
    pub fn places_beside_namesakes(
        &self,
        inputs: &Inputs,
        entry: &Entry,
        definition: &Definition,
    ) -> Vec<Place> {
        let mut places = of(inputs, entry, definition);
        let is_taken = |place: &Place| {
            self.shared_namesakes(entry)
                .any(|other| other.path == place.path && clash(entry, other).is_some())
        };
        if places.iter().any(is_taken)
            && let Some(rule) = under_a_second_name(entry)
        {
            let hosts = Vec::from_iter(
                places
                    .extract_if(.., |place| is_taken(place))
                    .map(|place| place.host),
            );
            let renamed = of(inputs, entry, &Definition::Rule(rule));
            places.extend(
                renamed
                    .into_iter()
                    .filter(|place| hosts.contains(&place.host)),
            );
        }
        places
    }

    pub fn is_shared_namesake(&self, entry: &Entry, path: &str) -> bool {
        self.shared_namesakes(entry)
            .any(|other| other.path != entry.path && other.path.as_str() == path)
    }

    /// Returns a finding if one of the user's own entries already has the translation's name in that host.
    pub fn blocker(&self, inputs: &Inputs, entry: &Entry, place: &Place) -> Option<Finding> {
        // One person's ignored file must not keep the team from getting a committed translation.
        let can_block = |other: &Entry| {
            other.path != place.path
                && (!inputs.is_private(&other.path) || inputs.is_private(&place.path))
        };
        let (kind, path) = (entry.kind.name(), &place.path);
        let (stem, host_of) = (
            place.translation.file.split('.').next()?,
            |other: &Entry| other.owner.filter(|owner| has_folder_of(*owner, path)),
        );
        let skill_name = if entry.kind == Kind::Rule {
            stem.strip_suffix("/SKILL")
        } else {
            Some(entry.name.as_str()).filter(|_| place.collides_with_skills)
        };
        if let Some(skill) =
            skill_name.and_then(|name| self.named(Kind::Skill, name).find(|skill| can_block(skill)))
        {
            let message = format!(
                "the skill {} has this {kind}'s name, and takes its place in every host",
                skill.path.parent()
            );
            return Some(Finding::new(
                Code::Shadowed,
                &entry.path,
                message,
                "rename one of them",
            ));
        }
        let has_a_second_name = entry.kind == Kind::Rule && self.earlier_namesake(entry).is_some()
            || under_a_second_name(entry).is_some_and(|rule| rule.name == stem);
        let name = if stem.ends_with("-custom") || has_a_second_name {
            stem
        } else {
            &entry.name
        };
        let theirs = self
            .named(entry.kind, name)
            .find(|other| host_of(other).is_some() && can_block(other))?;
        let message = format!(
            "your {kind} in this file takes the place of the translation of {}",
            entry.path
        );
        Some(Finding::new(
            Code::Shadowed,
            &theirs.path,
            message,
            "delete it to get the translation",
        ))
    }
}
