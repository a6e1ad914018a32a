//! Renaming an entry's source. A copy that can hold additions by the user moves with it, and the others are made again.

use super::{edit_text, has_a_table_for_other_machines, limits, refusal, sources, translations_of};
use crate::catalog::policy::Policy;
use crate::catalog::skills::{INSTALLED, is_cache};
use crate::catalog::{Body, Entry, place_of};
use crate::disk::Order;
use crate::document::fields::Fields;
use crate::document::rekey;
use crate::hosts::Host;
use crate::hosts::settings_of;
use crate::model::guard::Slot;
use crate::model::pack::entry_id;
use crate::model::{
    Audience, CONFIG_PATH, Code, Definition, Finding, Kind, Part, Privacy, RelPath, Target, words,
};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::entries::translate;
use crate::project::Inputs;
use crate::text::Text;
use std::collections::BTreeSet;

fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '-'
}

/// Returns the offsets at which `name` occurs in the text as a whole name.
fn mentions<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = usize> {
    text.match_indices(name)
        .map(|(at, _)| at)
        .filter(move |at| {
            !text[..*at].ends_with(is_in_a_name)
                && !text[at + name.len()..].starts_with(is_in_a_name)
        })
}

/// Moves a file. If `name` is given and the file has a `name` field, sets that field too.
fn move_file(
    engine: &mut Engine,
    old: &RelPath,
    new: &RelPath,
    name: Option<&str>,
) -> Result<(), Finding> {
    let inputs = &engine.inputs;
    if inputs.draft.is_link(old) {
        return Err(refusal(
            old,
            "this is a link, which agentlay does not move",
            "move the entry by hand, then run `agentlay sync`",
        ));
    }
    if new != old && (inputs.draft.node(new).is_some() || inputs.draft.is_link(new)) {
        return Err(refusal(
            new,
            "this file already exists",
            "choose another name",
        ));
    }
    // Under `--local`, the new file is hidden by the end of the run.
    let is_ignored = |path: &RelPath| inputs.project.tree.is_ignored(path);
    let comes_to_light = inputs.is_private(old) && is_ignored(old) && !is_ignored(new);
    let narrower = inputs
        .keeps_out_of(old, new)
        .or(comes_to_light.then_some(Audience::Checkout));
    if let Some(audience) = narrower.filter(|_| !inputs.config.local) {
        return Err(refusal(
            old,
            format!(
                "this file {}, and {new} would be shown to others",
                audience.reason()
            ),
            "make git treat the new name as it does the old one, then run this again",
        ));
    }
    let Some(file) = inputs.draft.read(old).map_err(|error| error.finding(old))? else {
        return Ok(());
    };
    let named = || {
        let text = Text::decode(&file.bytes).ok()?;
        let fields = Fields::parse(&text.lf, old.extension())?;
        fields.string("name")?;
        Some(text.encode(&fields.with_string("name", name?)?).into())
    };
    let bytes = name.and_then(|_| named()).unwrap_or(file.bytes);
    // A file such as a skill's `.env` only moves along, so a diff has no reason to show its values.
    let privacy = match inputs.is_private(old) && old.extension() != Some("md") {
        true => Privacy::Restored { is_personal: true },
        false => Privacy::Open,
    };
    engine.write(Rewrite {
        privacy,
        ..Rewrite::removal(old, format!("renamed to {new}"))
    })?;
    engine
        .write(Rewrite {
            executable: Some(file.executable),
            privacy,
            ..Rewrite::new(new, bytes, Order::Source, format!("renamed from {old}"))
        })
        .map(drop)
}

fn move_translations(engine: &mut Engine, entry: &Entry, new: &str) -> Result<(), Finding> {
    let Body::Defined(definition) = &entry.body else {
        return Ok(());
    };
    let mut definition = definition.clone();
    definition.rename(new);
    for old in translations_of(&engine.inputs, &entry.path) {
        let path = match (
            place_of(&engine.inputs.project.world.hosts, &old),
            &definition,
        ) {
            (Some((host, ..)), _) => translate(host, &definition).map(|(path, _)| path),
            (None, Definition::Rule(rule)) => {
                let folder = crate::catalog::skills::folder_of(&old);
                old.inside(folder.as_str()).map(|file| {
                    folder
                        .parent()
                        .child(&crate::hosts::rule_skill::name_of(rule))
                        .child(file)
                })
            }
            (None, _) => None,
        };
        let is_movable = |path: &RelPath| {
            engine.inputs.draft.is_file(&old)
                && engine.inputs.draft.node(path).is_none()
                && !engine.inputs.is_excluded(path)
        };
        if let Some(path) = path.filter(is_movable) {
            move_file(engine, &old, &path, None)?;
            engine.follow_move(&Target::file(&old), Target::file(&path));
        }
    }
    Ok(())
}

fn rename_file(engine: &mut Engine, entry: &Entry, new: &str) -> Result<(), Finding> {
    let place = place_of(&engine.inputs.project.world.hosts, &entry.path);
    let Some((entries, name)) =
        place.and_then(|(host, kind, name)| Some((host.facts().entry_folder(kind)?, name)))
    else {
        return Ok(());
    };
    let ending = if name.ends_with(".agent") {
        ".agent"
    } else {
        ""
    };
    // A subagent's name does not include its subfolder, so the file stays in that subfolder.
    let folder = if entry.kind == Kind::Subagent {
        entry.path.parent()
    } else {
        RelPath::from_trusted(
            entry
                .path
                .as_str()
                .trim_end_matches(&format!("/{name}.{}", entries.extension)),
        )
    };
    let path = folder.child(&format!("{new}{ending}.{}", entries.extension));
    move_file(
        engine,
        &entry.path,
        &path,
        Some(new).filter(|_| entry.kind != Kind::Rule),
    )?;
    engine.authored.push(path);
    move_translations(engine, entry, new)
}

/// Returns a folder in a skill that the skill needs and that is never copied, such as its installed dependencies.
fn unmovable_part(inputs: &Inputs, skill: &RelPath, names: &[String]) -> Option<&'static str> {
    let is_installed = |part: &&str| {
        names
            .iter()
            .any(|name| name.split('/').any(|own| own == *part) && is_cache(inputs, skill, name))
    };
    let is_a_clone = inputs.draft.node(&skill.child(".git")).is_some();
    is_a_clone
        .then_some(".git")
        .or_else(|| INSTALLED.into_iter().find(is_installed))
}

/// Returns the links to a skill in the hosts' folders of skills.
fn links_to(inputs: &Inputs, skill: &RelPath) -> BTreeSet<RelPath> {
    let folders = inputs
        .project
        .world
        .hosts
        .iter()
        .flat_map(|host| host.facts().skills.folders);
    let paths = folders.map(|folder| RelPath::from_trusted(folder).child(skill.name()));
    let draft = &inputs.draft;
    paths
        .filter(|path| {
            path != skill && draft.is_link(path) && draft.resolve(path) == draft.resolve(skill)
        })
        .collect()
}

fn rename_skill(engine: &mut Engine, main: &RelPath, new: &str) -> Result<(), Finding> {
    let (old_folder, folder) = (main.parent(), main.parent().parent().child(new));
    let names = engine.inputs.draft.files_below(&old_folder)?;
    if let Some(part) = unmovable_part(&engine.inputs, &old_folder, &names) {
        return Err(refusal(
            &old_folder,
            format!("this skill has a {part}, which agentlay does not move"),
            format!(
                "rename the folder to {folder} yourself, change the `name` in its {}, and run `agentlay sync`",
                main.name()
            ),
        ));
    }
    for link in links_to(&engine.inputs, &old_folder) {
        engine.report(Finding::kept(
            &link,
            "it is a link to the old name, so delete it",
        ));
    }
    for name in names {
        if !is_cache(&engine.inputs, &old_folder, &name) {
            move_file(
                engine,
                &old_folder.child(&name),
                &folder.child(&name),
                Some(new).filter(|_| name == main.name()),
            )?;
            engine.authored.push(folder.child(&name));
        }
    }
    Ok(())
}

/// Renames the server in its source and in each copy, so that the keys and comments which people added there stay.
fn rename_server(
    engine: &mut Engine,
    source: &RelPath,
    old: &str,
    new: &str,
) -> Result<(), Finding> {
    let part = Part::Server(old.to_owned());
    let copies = engine.inputs.ledger.iter().filter(|(target, receipt)| {
        target.part == part && receipt.provenance.source() == Some(source)
    });
    let files = Vec::from_iter(
        [source]
            .into_iter()
            .chain(copies.map(|(target, _)| &target.path))
            .cloned(),
    );
    for path in files {
        let Some(key) = settings_of(&engine.inputs.project.world.hosts, &path)
            .and_then(|(_, settings)| settings.servers_key)
        else {
            continue;
        };
        if !engine.inputs.draft.is_file(&path) {
            continue;
        }
        edit_text(
            engine,
            &path,
            &format!("the server \"{old}\" is now \"{new}\""),
            |text| rekey::renamed(&path, text, key, old, new),
        )?;
        let parts = Vec::from_iter(
            engine
                .inputs
                .ledger
                .in_file(&path)
                .map(|(target, _)| target.clone()),
        );
        for target in parts {
            let mut moved = target.clone();
            match &mut moved.part {
                Part::Server(name) if name == old => new.clone_into(name),
                Part::Guard(Slot::Key(keys) | Slot::Item(keys, _))
                    if keys.iter().take(2).eq([key, old]) =>
                {
                    new.clone_into(&mut keys[1])
                }
                _ => continue,
            }
            engine.follow_move(&target, moved);
        }
    }
    Ok(())
}

/// Updates the config for the new name. Renames the entry's table, and repeats each `exclude`
/// pattern that names one of the entry's files.
fn follow_in_config(
    engine: &mut Engine,
    found: &[&Entry],
    kind: Kind,
    old: &str,
    new: &str,
) -> Result<(), Finding> {
    let (config, [old_id, new_id]) = (
        RelPath::from_trusted(CONFIG_PATH),
        [old, new].map(|name| entry_id(kind, name)),
    );
    if let Some(choice) = engine.inputs.config.entries.get(&old_id).cloned() {
        let keeps_its_table = has_a_table_for_other_machines(&engine.inputs, found);
        engine
            .inputs
            .config
            .entries
            .insert(new_id.clone(), choice.clone());
        if !keeps_its_table {
            engine.inputs.config.entries.remove(&old_id);
        }
        edit_text(
            engine,
            &config,
            "your choices",
            |text| match keeps_its_table {
                true => crate::project::config::with_entry(text, &new_id, &choice),
                false => rekey::renamed(&config, text, "entries", &old_id, &new_id),
            },
        )?;
    }
    let hosts = engine
        .inputs
        .project
        .world
        .hosts
        .iter()
        .map(|host| host.facts());
    let folders = Vec::from_iter(hosts.flat_map(|facts| {
        facts
            .entry_folder(kind)
            .map(|entries| entries.folder)
            .into_iter()
            .chain(
                facts
                    .skills
                    .folders
                    .iter()
                    .copied()
                    .filter(|_| kind == Kind::Skill),
            )
    }));
    let twin = |pattern: &String| {
        let at = mentions(pattern, old).last().filter(|at| {
            folders.iter().any(|folder| pattern[..*at].contains(folder))
                || pattern[..*at].ends_with("*/")
                || *at == 0
        })?;
        Some(format!(
            "{}{new}{}",
            &pattern[..at],
            &pattern[at + old.len()..]
        ))
        .filter(|_| kind != Kind::Mcp && pattern.contains(['.', '/']))
    };
    let twins = Vec::from_iter(engine.inputs.config.exclude.iter().filter_map(twin));
    engine.inputs.exclude(twins);
    Ok(())
}

/// Tells the user which files may still refer to the entry by its old name.
fn name_callers(engine: &mut Engine, old: &str) {
    let (entries, inputs) = (engine.entries(), &engine.inputs);
    let mentions_it = |host: &&'static dyn Host| {
        Policy::as_written(inputs, *host)
            .data()
            .iter()
            .any(|data| mentions(&data.to_string(), old).next().is_some())
    };
    let settings = inputs
        .sources()
        .filter(mentions_it)
        .filter_map(|host| host.facts().policy_files.first())
        .map(|file| RelPath::from_trusted(file));
    let texts = entries
        .iter()
        .filter(|entry| {
            entry.kind != Kind::Mcp
                && !inputs.is_pinned(&entry.path)
                && !inputs.is_derived(&entry.path)
                && entry.origin == crate::model::Origin::Project
        })
        .map(|entry| entry.path.clone());
    let instructions = inputs
        .project
        .world
        .hosts
        .iter()
        .flat_map(|host| host.facts().reads())
        .map(|name| RelPath::from_trusted(name));
    let own_words = |path: &RelPath| {
        Some(
            crate::document::blocks::Markdown::parse(inputs.text(path).ok()??.lf)
                .ok()?
                .own_text()
                .to_string(),
        )
    };
    let files =
        BTreeSet::from_iter(settings.chain(texts).chain(instructions).filter(|path| {
            own_words(path).is_some_and(|text| mentions(&text, old).next().is_some())
        }));
    if !files.is_empty() {
        let message = format!(
            "The word \"{old}\" is still in {}. Where it means the renamed entry, change it by hand.",
            words::some_of(files.iter().map(RelPath::to_string))
        );
        engine.plan.messages.push(message);
    }
}

pub fn run(engine: &mut Engine, kind: Kind, old: &str, new: &str) -> Result<(), Finding> {
    let entries = engine.entries();
    let found = sources(&engine.inputs, &entries, kind, old)?;
    if let Some((entry, place)) = found.iter().find_map(|entry| {
        Some((
            entry,
            limits::left_behind(&engine.inputs, &entries, (kind, &entry.name), new)?,
        ))
    }) {
        let cause = format!(
            "a rule in {place} restricts {} by name and would not apply to \"{new}\"",
            entry_id(kind, old)
        );
        return Err(refusal(
            &entry.path,
            cause,
            format!(
                "add the same rule for \"{new}\", rename the entry, and then delete the old rule"
            ),
        ));
    }
    follow_in_config(engine, &found, kind, old, new)?;
    for entry in found {
        match kind {
            Kind::Skill => rename_skill(engine, &entry.path, new)?,
            Kind::Mcp => rename_server(engine, &entry.path, old, new)?,
            _ => rename_file(engine, entry, new)?,
        }
    }
    if !engine
        .entries()
        .iter()
        .any(|entry| entry.kind == kind && entry.name == new)
    {
        let cause = format!("the entry would not be found as {}", entry_id(kind, new));
        return Err(Finding {
            code: Code::NameTaken,
            ..refusal(
                CONFIG_PATH,
                cause,
                "choose a name that `exclude` does not cover, or mend the entry's front matter",
            )
        });
    }
    name_callers(engine, old);
    Ok(())
}
