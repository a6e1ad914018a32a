//! The one rule that tells an edit from a stale copy. It is pure: texts in, a decision out.

use crate::model::Claim;
use crate::produce::{OnEdit, Output, Ownership, Wanted};
use crate::text::conflict;
use crate::text::merge::{self, Collision, Side};
use crate::text::{is_blank, normalized_text, trim_blank_lines};
use std::collections::{BTreeSet, HashSet};

/// A text that a copy held while it agreed with its source.
pub struct Version {
    pub text: String,
    pub is_committed: bool,
}

/// What is known of a copy's past.
#[derive(Default)]
pub struct MergeBases {
    pub known: Vec<Version>,
    /// Other texts that only a source can have given, such as what the staged source gives.
    pub derived: Vec<String>,
    /// The copy as git holds it, which `git restore` would put back.
    pub in_git: Vec<String>,
    /// Whether the copy is staged just as an old commit has it, as `git checkout COMMIT -- FILE` leaves it.
    pub is_from_old_commit: bool,
    /// Lines that were carried from the copy, and that no source has, now or in a commit.
    pub lost: BTreeSet<String>,
    /// Lines that a carry took out of the source, and that are back in it.
    pub replaced: BTreeSet<String>,
    /// Those of `replaced` that were never committed as gone.
    pub returned: BTreeSet<String>,
    /// Where the copy's file has git's conflict markers.
    pub conflict_line: Option<usize>,
}

impl MergeBases {
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.known
            .iter()
            .map(|version| &version.text)
            .chain(&self.derived)
            .map(String::as_str)
    }

    pub fn is_stale(&self, copy: &str) -> bool {
        self.texts().any(|text| text == copy)
    }

    fn lines(&self) -> HashSet<&str> {
        self.texts()
            .flat_map(str::lines)
            .map(str::trim_end)
            .collect()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Leave,
    /// Write what is wanted.
    Write,
    /// Write this, which is what is wanted with the user's edits.
    WriteMerged(String),
    Remove,
    /// Make the source give this.
    CarryBack(String),
    /// Keep these lines of the user's outside the block.
    MoveOut(String),
    Ask(Doubt, Collision),
    /// It stays on disk, and leaves the lock.
    Disown,
}

/// Why contents alone do not say what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    BothEdited,
    NoRecord,
    /// Two bases are equally near, and give different results.
    TwoBases,
    /// The copy lacks text of the source, perhaps because git put an older copy back.
    PutBack,
    /// An edit that was carried from the copy has left the source, which may have been rolled back.
    CarryUndone,
    SourceDeleted,
    CannotCarry,
    ConflictMarkers(usize),
    /// The carry would do this, which its writer seldom means.
    Drastic(String),
}

type Question = (Doubt, Collision);

/// Whether `decide` looks at the merge bases, which may take git history to find.
pub fn needs_bases(output: &Output) -> bool {
    matches!(output.wanted, Wanted::Content(_) | Wanted::Absent)
        && output.actual.is_some()
        && !output.is_in_step()
}

pub fn decide(output: &Output, bases: &MergeBases, prefer: Option<Side>) -> Decision {
    let (wanted, copy, regenerate) = match (&output.wanted, &output.actual) {
        (Wanted::Unknown, _) => return Decision::Leave,
        _ if output.is_in_step() => return Decision::Leave,
        (Wanted::Released(_), _) | (Wanted::Absent, None) => return Decision::Disown,
        (Wanted::Content(_), None) => return Decision::Write,
        (Wanted::Content(wanted), Some(copy)) => (
            Some(normalized_text(wanted)),
            normalized_text(copy),
            Decision::Write,
        ),
        (Wanted::Absent, Some(copy)) => (None, normalized_text(copy), Decision::Remove),
    };
    let (wanted, copy) = (wanted.as_deref(), &*copy);
    let ask = |doubt| Decision::Ask(doubt, Collision::between(wanted.unwrap_or_default(), copy));
    let is_unedited = bases.is_stale(copy) && bases.lost.is_empty() && bases.returned.is_empty();
    match (output.on_edit, wanted) {
        (OnEdit::CarryBack, None) if matches!(output.ownership, Ownership::NotOurs) => {
            Decision::CarryBack(copy.into())
        }
        _ if matches!(output.ownership, Ownership::NotOurs) => Decision::Leave,
        // An empty copy is what a crash leaves.
        _ if wanted == Some(copy) || is_blank(copy) && output.on_edit != OnEdit::KeepAndMerge => {
            regenerate
        }
        (OnEdit::CarryBack, None)
            if prefer == Some(Side::Copy) && bases.conflict_line.is_none() =>
        {
            Decision::CarryBack(copy.into())
        }
        _ if is_unedited => regenerate,
        (OnEdit::MoveOut, _) => own_lines(copy, bases).map_or(regenerate, Decision::MoveOut),
        (OnEdit::Refuse | OnEdit::KeepAndMerge, None) => Decision::Disown,
        (OnEdit::KeepAndMerge, Some(wanted)) => {
            // `--prefer` is given for the user's own texts, and must not cost an edit of the payload on the side.
            let prefer = prefer.filter(|_| matches!(output.claim, Claim::Pack(..)));
            match (
                bases
                    .known
                    .first()
                    .map(|base| merge::three_way(&base.text, wanted, copy, prefer)),
                prefer,
            ) {
                (Some(Ok(merged)), _) => Decision::WriteMerged(merged),
                (Some(Err(collision)), _) => Decision::Ask(Doubt::BothEdited, collision),
                (None, Some(Side::Source)) => Decision::Write,
                (None, Some(Side::Copy)) => Decision::WriteMerged(copy.into()),
                (None, None) => ask(Doubt::NoRecord),
            }
        }
        _ if let Some(line) = bases.conflict_line => {
            let mut derived = bases.lines();
            derived.extend(wanted.unwrap_or_default().lines().map(str::trim_end));
            let is_derived = copy.lines().all(|line| {
                is_blank(line) || conflict::is_marker(line) || derived.contains(line.trim_end())
            });
            if is_derived || prefer == Some(Side::Source) {
                regenerate
            } else {
                ask(Doubt::ConflictMarkers(line))
            }
        }
        (OnEdit::CarryBack, Some(wanted)) => {
            match merge_edit(wanted, copy, bases, prefer)
                .and_then(|merged| keep_carried(merged, copy, bases, prefer))
            {
                Ok(merged) if merged == wanted => Decision::Write,
                Ok(merged) => Decision::CarryBack(merged),
                Err((doubt, collision)) => Decision::Ask(doubt, collision),
            }
        }
        _ if prefer == Some(Side::Source) => regenerate,
        (OnEdit::CarryBack, None) => ask(Doubt::SourceDeleted),
        (OnEdit::Refuse, Some(_)) if prefer == Some(Side::Copy) => Decision::Disown,
        (OnEdit::Refuse, Some(_)) => ask(if bases.known.is_empty() {
            Doubt::NoRecord
        } else {
            Doubt::CannotCarry
        }),
    }
}

/// The lines of a block that no version of ours has.
fn own_lines(copy: &str, bases: &MergeBases) -> Option<String> {
    let ours = bases.lines();
    let mut lines: Vec<&str> = copy
        .split_inclusive('\n')
        .filter(|line| is_blank(line) || !ours.contains(line.trim_end()))
        .collect();
    lines.dedup_by(|next, line| is_blank(next) && is_blank(line));
    Some(trim_blank_lines(&lines.concat())).filter(|own| !own.is_empty())
}

/// What source and copy should both hold.
fn merge_edit(
    wanted: &str,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Result<String, Question> {
    if bases.is_stale(copy) {
        return Ok(wanted.to_owned());
    }
    let distances: Vec<usize> = bases
        .known
        .iter()
        .map(|base| merge::distance(&base.text, copy))
        .collect();
    let Some(&least) = distances.iter().min() else {
        return match prefer {
            Some(Side::Copy) => Ok(copy.to_owned()),
            _ if prefer.is_some() || merge::survives_in(copy, wanted) => Ok(wanted.to_owned()),
            _ => Err((Doubt::NoRecord, Collision::between(wanted, copy))),
        };
    };
    let nearest = || {
        bases
            .known
            .iter()
            .zip(&distances)
            .filter(|(_, distance)| **distance == least)
            .map(|(base, _)| base)
    };
    let results: Vec<_> = nearest()
        .map(|base| merge::three_way(&base.text, wanted, copy, prefer))
        .collect();
    let doubt = if results.iter().any(Result::is_ok) {
        Doubt::TwoBases
    } else {
        Doubt::BothEdited
    };
    let results: Vec<String> = results
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|collision| (doubt, collision))?;
    let side = if prefer == Some(Side::Copy) {
        copy
    } else {
        wanted
    };
    let merged = results
        .iter()
        .min_by_key(|result| merge::distance(result, side))
        .map_or(wanted, String::as_str);
    if let Some(other) = results
        .iter()
        .find(|other| *other != merged)
        .filter(|_| prefer.is_none())
    {
        let disputed = [
            merge::lines_missing(merged, other),
            merge::lines_missing(other, merged),
        ]
        .concat();
        return Err((Doubt::TwoBases, first_place_with(wanted, copy, &disputed)));
    }
    let removed = merge::lines_missing(wanted, merged);
    let committed: HashSet<&str> = bases
        .known
        .iter()
        .filter(|base| base.is_committed)
        .flat_map(|base| base.text.lines().map(str::trim))
        .collect();
    let uncommitted: HashSet<&str> = removed
        .iter()
        .copied()
        .filter(|line| !committed.contains(line))
        .collect();
    let explains_the_loss = |stored: &String| {
        merge::lines_missing(wanted, stored)
            .iter()
            .any(|line| uncommitted.contains(line))
            && merge::distance(stored, copy) <= least
    };
    let may_be_put_back = !removed.is_empty()
        && (bases.is_from_old_commit || bases.in_git.iter().any(explains_the_loss));
    match prefer.filter(|_| may_be_put_back) {
        Some(Side::Source) => Ok(merge::revert(wanted, merged, |old, _| {
            old.iter().any(|line| !is_blank(line))
        })),
        None if may_be_put_back => Err((Doubt::PutBack, first_place_with(wanted, copy, &removed))),
        _ => Ok(merged.to_owned()),
    }
}

/// Stops an uncommitted carry from being undone in silence. A line that the source has reworded is still there.
fn keep_carried(
    merged: String,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Result<String, Question> {
    let undoes_a_carry = |in_merged: &[&str], in_copy: &[&str]| {
        let is_reworded = |line: &str| {
            in_merged
                .iter()
                .any(|new| merge::is_reworded(line, new) && !bases.replaced.contains(new.trim()))
        };
        in_copy
            .iter()
            .any(|line| bases.lost.contains(line.trim()) && !is_reworded(line))
            || in_merged
                .iter()
                .any(|line| bases.returned.contains(line.trim()))
    };
    let kept = merge::revert(copy, &merged, |in_copy, in_merged| {
        undoes_a_carry(in_merged, in_copy)
    });
    match prefer {
        None if kept != merged => Err((
            Doubt::CarryUndone,
            Collision::first(&merged, copy, undoes_a_carry),
        )),
        Some(Side::Copy) => Ok(kept),
        _ => Ok(merged),
    }
}

fn first_place_with(wanted: &str, copy: &str, lines: &[&str]) -> Collision {
    let lines: HashSet<&str> = lines.iter().copied().collect();
    Collision::first(wanted, copy, |source, copy| {
        source
            .iter()
            .chain(copy)
            .any(|line| lines.contains(line.trim()))
    })
}

#[cfg(test)]
mod tests;
