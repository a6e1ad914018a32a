//! Mirrors that differ from their source: stale, edited, or both.

use super::carry::Edits;
use super::folder::{Folder, Slot, read_file};
use super::holder::{Holder, holders, reach_of};
use super::layout::Layout;
use super::render::{Parts, Rendered, Renderer};
use super::source::{self, Source};
use super::{carry, retire, stale};
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath, words};
use crate::patch::blocks::{Document, Kind};
use crate::patch::imports::Syntax;
use crate::patch::merge::{Collision, Side};
use crate::patch::text::is_blank;
use crate::plan::past::{self, Pair, Snapshot, Trail};
use crate::plan::{Goal, Planner};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Unedited,
    /// The draft changed, so the folder must be looked at again.
    Changed,
    /// An edit could not be carried, so the folder's mirrors must stay as they are.
    Held,
}

/// Takes the mirrors one at a time, so that each edit is merged with those before it.
pub fn folder(planner: &mut Planner, layout: &Layout, path: &RelPath) -> Result<Verdict, Finding> {
    let mut folder = Folder::read(planner, layout, path)?;
    let with_mirrors: Vec<String> =
        folder.files().filter(|slot| slot.mirror().is_some()).map(|slot| slot.name.clone()).collect();
    let Source::Slot(source) = source::choose(planner, layout, &folder) else { return Ok(Verdict::Unedited) };
    let source_name = source.name.clone();
    let mut verdict = Verdict::Unedited;
    for name in with_mirrors {
        let (Some(slot), Some(source)) = (folder.slot(&name), folder.slot(&source_name)) else { continue };
        let step =
            match holders(planner, layout, &folder, source).into_iter().find(|holder| holder.slot.real == slot.real) {
                Some(holder) => mirror(planner, layout, &folder, &holder, source)?,
                None => {
                    let is_served = |audience| reach_of(planner, &folder, audience).contains(&slot.real);
                    let still_gets_the_text = layout.chosen().any(is_served);
                    retire::mirror(planner, layout, &folder, slot, Some(source), still_gets_the_text)?;
                    Verdict::Changed
                }
            };
        if step == Verdict::Changed {
            folder = Folder::read(planner, layout, path)?;
        }
        verdict = verdict.max(step);
    }
    Ok(verdict)
}

/// The mirror in a commit, and what that commit's source makes of it.
pub fn pair_in(
    planner: &Planner,
    layout: &Layout,
    folder: &Folder,
    holder: &Holder,
    source: &Slot,
    snapshot: Snapshot,
) -> Option<Pair> {
    let document = read_file(snapshot, &holder.slot.real).ok()??.1;
    let block = document.block(Kind::Mirror)?;
    let expected = || {
        let then = folder.slot(&block.label.from).unwrap_or(source);
        let parts = Parts { text: then.real != holder.slot.real, ..holder.parts };
        let text = read_file(snapshot, &then.real).ok()?.map(|(_, document)| document).unwrap_or_default();
        let rendered =
            Renderer { planner, layout, snapshot, folder: &folder.path }.render(&then.real, &text, parts).ok()?;
        Some(holder.body(&rendered, &document).1)
    };
    Some(Pair { copy: document.body(block), expected: expected() })
}

fn mirror(
    planner: &mut Planner,
    layout: &Layout,
    folder: &Folder,
    holder: &Holder,
    source: &Slot,
) -> Result<Verdict, Finding> {
    let slot = holder.slot;
    let Some(block) = slot.mirror() else { return Ok(Verdict::Unedited) };
    let snapshot = Snapshot::now(&planner.draft);
    let whole = Renderer { planner, layout, snapshot, folder: &folder.path }.render(
        &source.real,
        &source.document,
        holder.parts,
    )?;
    let (rendered, expected) = holder.body(&whole, &slot.document);
    let copy = slot.document.body(block);
    // An emptied mirror is a reset, not a wish to empty the source.
    if copy == expected || is_blank(&copy) {
        return Ok(Verdict::Unedited);
    }
    let rules = layout.rules.clone().filter(|_| folder.path.is_root());
    let sources = whole.files.iter().map(|file| file.path.clone()).chain(rules).collect();
    let pair_in = |snapshot: Snapshot| pair_in(planner, layout, folder, holder, source, snapshot);
    let trail = Trail { key: slot.real.to_string(), copy: &copy, file: &slot.real, sources, pair_in: &pair_in };
    if let Some(&start) = snapshot.conflict_starts(&slot.real, &slot.document).first() {
        if planner.prefer == Some(Side::Source) || planner.past.is_only_derived(&planner.draft, &trail, &expected) {
            return Ok(Verdict::Unedited);
        }
        planner.report(Finding::merge_conflict_in_copy(&slot.real, slot.document.line_at(start), &source.path));
        return Ok(Verdict::Held);
    }
    let ancestor = planner.past.ancestor(&planner.draft, &trail);
    let merged = match past::settle(ancestor.as_deref(), &expected, &copy, planner.prefer) {
        Ok(merged) => merged,
        Err(collision) => {
            let first_line = slot.document.line_at(block.inner.end).saturating_sub(copy.lines().count() + 1);
            if planner.goal == Goal::Check {
                let line = slot.document.line_at(block.range.start);
                planner.report(stale(&slot.path, format!("the mirror differs from {}", block.label.from)).at(line));
            }
            // Where `check` has no history to go by, it knows only that the two differ.
            if planner.goal != Goal::Check || ancestor.is_some() {
                let message = past::describe(
                    &collision,
                    ancestor.is_some(),
                    &other_side(planner, &rendered, &collision),
                    &slot.path,
                );
                planner.report(
                    Finding::new(Code::MirrorConflict, &slot.path, message, past::PREFER_FIX)
                        .at(first_line + collision.line),
                );
            }
            return Ok(Verdict::Held);
        }
    };
    if merged != copy && planner.past.written(slot.real.as_str()).is_some_and(|written| written == expected) {
        let advice = format!("to take text out, edit {}", source.path);
        planner.plan.news.push(format!("{} lacked newer text, so that is written again; {advice}.", slot.path));
    }
    if merged == expected {
        return Ok(Verdict::Unedited);
    }
    let is_escaped = holder.syntaxes.iter().any(|syntax| *syntax != Syntax::None);
    let edits = carry::edits(&rendered, &source.document.text, &expected, &merged, is_escaped);
    let is_pointer =
        |text: &str| folder.slots.iter().any(|other| source::only_points_at(&Document::plain(text.to_owned()), other));
    let edited = |file: &usize| &rendered.files[*file].path;
    let gutted = edits.iter().find(|(_, edits)| edits.guts_the_file).map(|(file, _)| edited(file));
    let gutted = gutted.or((is_pointer(&merged) && !is_pointer(&expected)).then_some(&source.path));
    let foreign = || edits.keys().map(edited).find(|path| planner.project.tree.is_in_another_repository(path));
    let doubt = gutted
        .map(|path| format!("replace all of {path}"))
        .or_else(|| foreign().map(|path| format!("change {path}, which is in another repository")));
    match (doubt, planner.prefer) {
        (None, _) | (_, Some(Side::Copy)) => {}
        (_, Some(Side::Source)) => return Ok(Verdict::Unedited),
        (Some(doubt), None) => {
            let message = format!("carrying this edit back would {doubt}");
            let fix = "`agentlay sync --prefer copy` does that; `agentlay sync --prefer source` drops the edit";
            planner.report(
                Finding::new(Code::MirrorConflict, &slot.path, message, fix)
                    .at(slot.document.line_at(block.range.start)),
            );
            return Ok(Verdict::Held);
        }
    }
    if !planner.may_carry(Code::MirrorStale, &slot.path, &source.path) {
        return Ok(Verdict::Held);
    }
    carry_back(planner, slot, &rendered, edits)?;
    planner.remember(&slot.real, &merged);
    Ok(Verdict::Changed)
}

/// The file that holds the source's side of a collision.
fn other_side(planner: &Planner, rendered: &Rendered, collision: &Collision) -> String {
    let origin = rendered
        .lines
        .iter()
        .take(collision.source_line + collision.source.lines().count().max(1))
        .rev()
        .find_map(|line| line.origin);
    let path = &rendered.files[origin.map_or(0, |spot| spot.file)].path;
    let is_as_on_disk = planner.draft.read(path) == planner.project.tree.read(path);
    if is_as_on_disk { path.to_string() } else { format!("{path} (with the edit from another mirror)") }
}

fn carry_back(
    planner: &mut Planner,
    slot: &Slot,
    rendered: &Rendered,
    edits: BTreeMap<usize, Edits>,
) -> Result<(), Finding> {
    let mut changed = Vec::new();
    for (file, edits) in edits {
        let path = &rendered.files[file].path;
        let old = planner.text(path)?.unwrap_or_default();
        let why = format!("edit carried back from {}", slot.path);
        if planner.draft.write(path, old.encode(&carry::apply(&old.lf, &edits)), Order::Source, why)? {
            changed.push(path.as_str());
        }
        planner.plan.news.extend(
            edits.dropped.iter().map(|file| format!("{path} no longer imports {file}, which is left as it is.")),
        );
    }
    planner.plan.news.push(match changed[..] {
        [] => format!("The edit in {} touched only lines that agentlay adds, so they are written again.", slot.path),
        _ => format!("The edit in {} is carried back to {}.", slot.path, words::list(changed)),
    });
    Ok(())
}
