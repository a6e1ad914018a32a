//! Removing an entry's source. The sweep then removes each copy.

use super::{edit_text, has_a_table_for_other_machines, sources, translations_of};
use crate::catalog::Entry;
use crate::catalog::skills::is_cache;
use crate::document::{Document, Splice, rekey};
use crate::hosts::settings_of;
use crate::model::guard::Slot;
use crate::model::pack::entry_id;
use crate::model::{CONFIG_PATH, Code, Finding, Kind, Part, Receipt, RelPath, Target};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::entries::has_additions;
use crate::project::Inputs;
use crate::text::normalized_text;

const WHY: &str = "removed as you asked";

/// Refuses the removal if a copy has an edit that the source lacks, since the user may not know of that edit.
fn confirm_no_edit(engine: &Engine, entry: &Entry) -> Result<(), Finding> {
    let concerns_it = |source: &RelPath, part: &Part| match entry.kind {
        Kind::Skill => source.inside(entry.path.parent().as_str()).is_some(),
        Kind::Mcp => *part == Part::Server(entry.name.clone()),
        // An edit in a mirror names the rule's real path.
        _ => engine.inputs.draft.resolve(source) == engine.inputs.draft.resolve(&entry.path),
    };
    let Some(edit) = engine
        .carried_edits
        .iter()
        .find(|edit| concerns_it(&edit.source, &edit.copy.part))
    else {
        return Ok(());
    };
    let message = format!(
        "{} has an edit of {} that is not in its source yet, so nothing is removed",
        edit.copy.path,
        entry_id(entry.kind, &entry.name)
    );
    Err(Finding::new(
        Code::CopyConflict,
        &edit.copy.path,
        message,
        "run `agentlay sync` to carry the edit to the source, and then remove the entry if you still want to",
    ))
}

/// Refuses the removal if the user has added a key or a comment to a translation, since that file would stay in use.
fn confirm_no_addition(inputs: &Inputs, entry: &Entry) -> Result<(), Finding> {
    let has_additions = |path: &RelPath| {
        let copy = inputs.draft.get(path).map(|file| file.bytes);
        let hosts = &inputs.project.world.hosts;
        let is_adopted = inputs
            .ledger
            .get(&Target::file(path))
            .is_some_and(Receipt::is_adopted);
        !is_adopted
            && copy.is_some_and(|copy| {
                has_additions(
                    hosts,
                    path,
                    &normalized_text(&copy),
                    inputs.sets_model(path),
                )
            })
    };
    let mut copies = translations_of(inputs, &entry.path).into_iter();
    copies.find(has_additions).map_or(Ok(()), |copy| {
        let message = format!(
            "{copy} has a key or a comment that the source of {} lacks, so nothing is removed",
            entry_id(entry.kind, &entry.name)
        );
        let fix = "delete that file if you no longer need it, and then run this again";
        Err(Finding::new(Code::CopyConflict, &copy, message, fix))
    })
}

fn remove_skill(engine: &mut Engine, main: &RelPath) -> Result<(), Finding> {
    let folder = main.parent();
    for name in engine.inputs.draft.files_below(&folder)? {
        let (inputs, path) = (&engine.inputs, folder.child(&name));
        if is_cache(inputs, &folder, &name) {
            continue;
        }
        if inputs.draft.is_link(&path) {
            engine.report(Finding::kept(&path, "it is a link"));
        } else if inputs.is_excluded(&path)
            || inputs.is_private(&path) && (path.is_personal() || !inputs.is_private(main))
        {
            engine.report(Finding::kept(
                &path,
                "it was never part of the shared skill",
            ));
        } else {
            engine.write(Rewrite::removal(&path, WHY))?;
        }
    }
    Ok(())
}

fn remove_server(engine: &mut Engine, path: &RelPath, name: &str) -> Result<(), Finding> {
    let key = settings_of(&engine.inputs.project.world.hosts, path)
        .and_then(|(_, settings)| settings.servers_key);
    let edit = (
        Slot::key(&[key.unwrap_or_default(), name]),
        Splice::RemoveEntry(usize::MAX),
    );
    edit_text(
        engine,
        path,
        &format!("the server \"{name}\" is {WHY}"),
        |text| {
            let mut document = Document::parse(path, text.to_owned())?;
            document
                .apply(&[edit])
                .into_iter()
                .collect::<Result<(), _>>()
                .map(|()| document.text)
        },
    )
}

pub fn run(engine: &mut Engine, kind: Kind, name: &str) -> Result<(), Finding> {
    let entries = engine.entries();
    let found = sources(&engine.inputs, &entries, kind, name)?;
    let keeps_its_table = has_a_table_for_other_machines(&engine.inputs, &found);
    for entry in found {
        confirm_no_edit(engine, entry)?;
        confirm_no_addition(&engine.inputs, entry)?;
        match kind {
            Kind::Skill => remove_skill(engine, &entry.path)?,
            Kind::Mcp => remove_server(engine, &entry.path, name)?,
            _ => _ = engine.write(Rewrite::removal(&entry.path, WHY))?,
        }
    }
    let (id, config) = (entry_id(kind, name), RelPath::from_trusted(CONFIG_PATH));
    if !keeps_its_table && engine.inputs.config.entries.remove(&id).is_some() {
        edit_text(engine, &config, "your choices", |text| {
            rekey::removed(&config, text, "entries", &id)
        })?;
    }
    Ok(())
}
