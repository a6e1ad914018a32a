//! Taking mirrors out, for `uninstall` and for a profile that was dropped.

use super::folder::{Folder, Slot};
use super::holder::Holder;
use super::layout::Layout;
use super::reconcile::pair_in;
use super::render;
use super::source::{self, Source};
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath};
use crate::patch::blocks::{Document, Kind};
use crate::patch::imports::{self, Syntax};
use crate::patch::merge::survives_in;
use crate::patch::text::{Text, is_blank};
use crate::plan::past::{History, Snapshot, Trail};
use crate::plan::{Goal, Planner, seed};

pub fn uninstall(planner: &mut Planner, layout: &Layout, path: &RelPath) -> Result<(), Finding> {
    let folder = Folder::read(planner, layout, path)?;
    let source = match source::choose(planner, layout, &folder) {
        Source::Slot(slot) => Some(slot),
        _ => None,
    };
    // The source's own block goes last: the others are compared with the source as it is.
    let mut slots: Vec<&Slot> = folder.files().filter(|slot| slot.mirror().is_some()).collect();
    slots.sort_by_key(|slot| source.is_some_and(|source| source.real == slot.real));
    slots.into_iter().try_for_each(|slot| mirror(planner, layout, &folder, slot, source, false))?;
    if path.is_root() {
        let seed = seed::instructions(&planner.project.tree);
        for slot in
            Folder::read(planner, layout, path)?.files().filter(|slot| slot.is_writable && slot.document.text == seed)
        {
            write(planner, slot, &slot.document, "", "project facts that nobody edited")?;
        }
    }
    Ok(())
}

/// What `exclude` covers is left alone, but it is named.
pub fn name_excluded_mirrors(planner: &mut Planner, layout: &Layout) {
    let excluded = std::mem::take(&mut planner.excluded);
    let paths = if planner.config.exclude.is_empty() { Vec::new() } else { layout.discover(planner) };
    for folder in paths.iter().filter_map(|path| Folder::read(planner, layout, path).ok()).collect::<Vec<_>>() {
        for slot in folder.files().filter(|slot| slot.mirror().is_some() && excluded.covers(&slot.path, false)) {
            planner.keep(&slot.path, "it has a mirror, but `exclude` covers it");
        }
    }
    planner.excluded = excluded;
}

/// The mirror's text as a file of the user's own would have it.
pub fn plain_body(slot: &Slot, body: &str, layout: &Layout) -> String {
    let is_escaped = layout.audience_of(&slot.name).is_some_and(|audience| audience.syntax != Syntax::None);
    body.split_inclusive('\n')
        .map(|line| if is_escaped { imports::unescape(line, |_| false) } else { line.to_owned() })
        .collect()
}

/// Removes a mirror, unless it holds an edit, adopted text or the last copy: then only its markers go.
pub fn mirror(
    planner: &mut Planner,
    layout: &Layout,
    folder: &Folder,
    slot: &Slot,
    source: Option<&Slot>,
    still_gets_the_text: bool,
) -> Result<(), Finding> {
    let Some(block) = slot.mirror() else { return Ok(()) };
    let copy = slot.document.body(block);
    let is_unedited = copy.is_empty()
        || source.is_some_and(|source| {
            let holder = Holder::new(planner, layout, folder, slot, source);
            let pair_in = |snapshot: Snapshot| pair_in(planner, layout, folder, &holder, source, snapshot);
            let trail = Trail {
                key: slot.real.to_string(),
                copy: &copy,
                file: &slot.real,
                sources: vec![source.real.clone()],
                pair_in: &pair_in,
            };
            planner.past.history(&planner.draft, &trail) == History::Unedited
        });
    let keeps = !is_unedited || block.label.adopted && !still_gets_the_text;
    let text = if keeps {
        let body = if is_unedited { render::without_rule_index(&copy) } else { &copy };
        let unwrapped = slot.document.unwrapped(block, &plain_body(slot, body, layout));
        source
            .filter(|_| is_unedited)
            .and_then(|source| committed_original(planner, slot, source, &unwrapped))
            .unwrap_or(unwrapped)
    } else {
        slot.document.without(block)
    };
    if !is_unedited {
        planner.keep(
            &slot.path,
            if source.is_some() {
                "its mirror was edited, so only the markers are gone"
            } else {
                "its mirror may be the last copy, so only the markers are gone"
            },
        );
    }
    // Text that stays behind must not make its file the source at the next run.
    let rank = |slot: &Slot| folder.slots.iter().position(|other| other.name == slot.name);
    let leaves_text =
        !still_gets_the_text && Document::parse(text.clone()).is_ok_and(|left| left.has_text_outside_blocks());
    if let Some(source) =
        source.filter(|source| leaves_text && rank(slot) < rank(source) && planner.goal != Goal::Uninstall)
    {
        planner.config.source.get_or_insert_with(|| RelPath::known(&source.name));
    }
    planner.drift(Code::MirrorStale, &slot.path, format!("{} has a mirror that no chosen host needs", slot.path));
    write(
        planner,
        slot,
        &slot.document,
        &text,
        if keeps { "mirror unwrapped, its text kept" } else { "mirror removed" },
    )
}

/// The file before the commit that gave it its mirror, for a clone without the local state. Only where the file is
/// unchanged since, and no line of its own vanishes, moves or comes back.
fn committed_original(planner: &Planner, slot: &Slot, source: &Slot, unwrapped: &str) -> Option<String> {
    let git = &planner.project.tree.git;
    let text_at = |commit: &String| Text::lf_of(&git.read_at(commit, &slot.real)?);
    let commits = git.commits_touching(std::slice::from_ref(&slot.real));
    let (latest, original) =
        (Document::parse(text_at(commits.first()?)?).ok()?, Document::parse(text_at(commits.get(1)?)?).ok()?);
    let own = slot.document.without(slot.mirror()?);
    let mut earlier = original.text.lines();
    let is_the_original = original.blocks.iter().all(|block| block.kind == Kind::Unshared)
        && latest.block(Kind::Mirror).map(|block| latest.body(block))
            == slot.mirror().map(|block| slot.document.body(block))
        && own.lines().filter(|line| !is_blank(line)).all(|line| earlier.any(|was| was == line))
        && survives_in(&original.text, &format!("{unwrapped}\n{}", source.document.text));
    is_the_original.then_some(original.text)
}

/// Writes a file from which something of ours was taken. If it is unchanged since we came, its original comes back.
pub fn write(planner: &mut Planner, slot: &Slot, before: &Document, text: &str, why: &str) -> Result<(), Finding> {
    let without_guide = before.block(Kind::Guide).map_or_else(|| before.text.clone(), |guide| before.without(guide));
    let is_last_block = Document::parse(text.to_owned()).is_ok_and(|left| left.block(Kind::Mirror).is_none());
    let original = planner
        .past
        .original(&slot.real, &without_guide)
        .filter(|_| is_last_block && (before.block(Kind::Guide).is_none() || text.is_empty()));
    // An empty file that was there before stays, whatever stood in it meanwhile.
    match original.or_else(|| text.is_empty().then(|| planner.past.original(&slot.real, "")).flatten()) {
        Some(bytes) => planner.draft.write(&slot.real, bytes, Order::Derived, "original restored"),
        None if text.is_empty() => planner.draft.remove(&slot.real, why),
        None => planner.draft.write(&slot.real, slot.format.encode(text), Order::Derived, why),
    }
    .map(drop)
}
