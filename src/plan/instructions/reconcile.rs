//! Mirrors that differ from their source: stale, edited, or both.

use super::folder::{Folder, Slot, conflict_finding, conflict_starts, read_file};
use super::layout::Layout;
use super::mirror::{Holder, holders, reach_of};
use super::render::{Parts, Renderer};
use super::source::{self, Source};
use super::{carry, retire, stale};
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath, words};
use crate::patch::blocks::Kind;
use crate::patch::merge::{self, Side};
use crate::patch::text::is_blank;
use crate::plan::past::{self, Pair, Snapshot, Trail};
use crate::plan::{Goal, Planner};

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
    let paths = whole.files.iter().map(|file| file.path.clone()).chain([slot.real.clone()]);
    let paths = paths.chain(layout.rules.clone().filter(|_| folder.path.is_root())).collect();
    let pair_in = |snapshot: Snapshot| pair_in(planner, layout, folder, holder, source, snapshot);
    let trail = Trail { key: slot.real.to_string(), copy: &copy, paths, pair_in: &pair_in };
    if let Some(&start) = conflict_starts(snapshot, &slot.real, &slot.document).first() {
        // Where each side is only what its own branch's source gave, the merged source is all that counts.
        let known = planner.past.merging_sides(&planner.draft, &trail).concat() + &expected;
        let known: std::collections::HashSet<&str> = known.lines().collect();
        if planner.prefer == Some(Side::Source)
            || copy.lines().all(|line| merge::is_conflict_marker(line) || known.contains(line))
        {
            return Ok(Verdict::Unedited);
        }
        let fix = format!("resolve it, or run `agentlay sync --prefer source` to take the text of {}", source.path);
        planner.report(Finding { fix, ..conflict_finding(&slot.real, slot.document.line_at(start)) });
        return Ok(Verdict::Held);
    }
    let ancestor = planner.past.ancestor(&planner.draft, &trail);
    let merged = match past::settle(ancestor.as_deref(), &expected, &copy, planner.prefer) {
        Ok(merged) if merged == expected => return Ok(Verdict::Unedited),
        Ok(merged) => merged,
        Err(collision) => {
            let first_line = slot.document.line_at(block.inner.end).saturating_sub(copy.lines().count() + 1);
            if planner.goal == Goal::Check {
                let line = slot.document.line_at(block.range.start);
                planner.report(stale(&slot.path, format!("the mirror differs from {}", block.label.from)).at(line));
            }
            // Where `check` has no history to go by, it knows only that the two differ.
            if planner.goal != Goal::Check || ancestor.is_some() {
                let message = past::describe(&collision, ancestor.is_some(), &source.path, &slot.path);
                planner.report(
                    Finding::new(Code::MirrorConflict, &slot.path, message, past::PREFER_FIX)
                        .at(first_line + collision.line),
                );
            }
            return Ok(Verdict::Held);
        }
    };
    if !planner.may_carry(Code::MirrorStale, &slot.path, &source.path) {
        return Ok(Verdict::Held);
    }
    let is_escaped = holder.syntaxes.iter().any(|syntax| *syntax != crate::patch::imports::Syntax::None);
    let mut changed = Vec::new();
    for (file, edits) in carry::edits(&rendered, &expected, &merged, is_escaped) {
        let path = &rendered.files[file].path;
        let old = planner.text(path)?.unwrap_or_default();
        let why = format!("edit carried back from {}", slot.path);
        if planner.draft.write(path, old.encode(&carry::apply(&old.lf, &edits)), Order::Source, why)? {
            changed.push(path.as_str());
        }
    }
    planner.remember(&slot.real, &merged);
    planner.plan.news.push(match changed[..] {
        [] => format!("The edit in {} touched only lines that agentlay adds, so they are written again.", slot.path),
        _ => format!("The edit in {} is carried back to {}.", slot.path, words::list(changed)),
    });
    Ok(Verdict::Changed)
}
