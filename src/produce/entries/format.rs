//! Writing an entry as the text of a translation, and reading it back from that text.

use super::model;
use crate::catalog::place_of;
use crate::document::fields::{BODY, Fields};
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{Host, Hosts, Translation, adapt, rule_skill};
use crate::hosts::{notice, skills::SWITCH};
use crate::model::{Command, Subagent, Trigger};
use crate::model::{Definition, Kind, RelPath};
use crate::text::front_matter::Page;
use crate::text::is_blank;

/// Translates an entry into a host's format, and returns the translation with its path.
pub fn translate(host: &dyn Host, definition: &Definition) -> Option<(RelPath, Translation)> {
    let (kind, translation) = match definition {
        Definition::Subagent(agent) => (Kind::Subagent, adapt::subagent(host, agent)?),
        Definition::Command(command) => (Kind::Command, adapt::command(host, command)?),
        Definition::Rule(rule) => (Kind::Rule, host.write_rule(rule)?),
    };
    Some((
        RelPath::from_trusted(host.facts().entry_folder(kind)?.folder).join(&translation.file)?,
        translation,
    ))
}

/// Reads the entry from a source or a translation.
pub fn read(hosts: &Hosts, path: &RelPath, bytes: &[u8]) -> Option<Definition> {
    match place_of(hosts, path) {
        Some((host, kind, name)) => host.dialect()?.read(kind, name, bytes).ok(),
        None => Some(Page::parse(bytes))
            .filter(|page| page.defect().is_none())
            .map(|page| Definition::Rule(rule_skill::read(&page))),
    }
}

/// Reads the entry from a translation. The line that states its limits is removed and returned separately.
pub fn read_copy(
    hosts: &Hosts,
    path: &RelPath,
    bytes: &[u8],
) -> Option<(Definition, Option<String>)> {
    let mut definition = read(hosts, path, bytes)?;
    let line = notice::line_in(definition.text()).map(str::to_owned);
    if let Definition::Subagent(Subagent { prompt, .. })
    | Definition::Command(Command { prompt, .. }) = &mut definition
    {
        *prompt = notice::removed(prompt);
    }
    Some((definition, line))
}

/// Returns the translation that belongs at `path`, without any fields that the user added.
pub fn write(hosts: &Hosts, path: &RelPath, definition: &Definition) -> Option<String> {
    match (place_of(hosts, path), definition) {
        // Such a rule may be translated under a second name, which its text does not show.
        (Some((host, ..)), Definition::Rule(rule)) if rule.trigger == Trigger::Always => {
            Some(translate(host, definition)?.1.text)
        }
        (Some((host, ..)), _) => translate(host, definition)
            .filter(|(target, _)| target == path)
            .map(|(_, written)| written.text),
        (None, Definition::Rule(rule)) if path.name() == SKILL_FILE => {
            Some(rule_skill::write(rule)?.text)
        }
        (None, Definition::Rule(rule)) if rule.trigger == Trigger::Manual => Some(SWITCH.into()),
        (None, _) => None,
    }
}

fn is_our_key(hosts: &Hosts, path: &RelPath, key: &str) -> bool {
    let has_key = |host: &dyn Host, kind: Kind| {
        host.facts()
            .entry_folder(kind)
            .is_some_and(|entries| entries.keys.contains(&key))
    };
    // A team's host file may have named another folder in a version that was never committed.
    let former = hosts
        .iter()
        .find(|host| path.name() != SKILL_FILE && host.facts().has_custom_folder_with(path));
    key == BODY
        || match (place_of(hosts, path), former) {
            (Some((host, kind, _)), _) => has_key(host, kind),
            // The host file is gone, and with it the list of keys, so those of every other host stand in.
            (None, Some(host)) if host.facts().is_former => hosts
                .iter()
                .any(|host| Kind::ALL.into_iter().any(|kind| has_key(*host, kind))),
            (None, Some(host)) => Kind::ALL.into_iter().any(|kind| has_key(*host, kind)),
            (None, None) => rule_skill::KEYS.contains(&key),
        }
}

/// Returns the text that a translation's file should hold. The fields that agentlay writes come from `translation`, and
/// all others stay as they are in `copy`.
pub fn over(
    hosts: &Hosts,
    path: &RelPath,
    translation: &str,
    copy: Option<&str>,
    owns_model: bool,
) -> String {
    let parse = |text| Fields::parse(text, path.extension());
    let both = copy
        .filter(|copy| *copy != translation && !is_blank(copy))
        .and_then(|copy| parse(copy).zip(parse(translation)));
    both.map_or_else(
        || translation.to_owned(),
        |(copy, ours)| {
            copy.overlaid(&ours, |key| {
                owns_model && key == model::KEY || is_our_key(hosts, path, key)
            })
        },
    )
}

/// Whether a translation has a field or a comment that somebody added.
pub fn has_additions(hosts: &Hosts, path: &RelPath, copy: &str, owns_model: bool) -> bool {
    Fields::parse(copy, path.extension()).is_some_and(|fields| {
        fields.has_comments()
            || !fields
                .keys()
                .all(|key| owns_model && key == model::KEY || is_our_key(hosts, path, key))
    })
}
