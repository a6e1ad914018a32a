//! Merging an edited copy with what its source produces now, and detecting the cases in which the user must be asked.

use super::{Doubt, MergeBases};
use crate::document::keys;
use crate::hosts::notice;
use crate::text::is_blank;
use crate::text::merge::{self, Collision, Side};
use std::collections::HashSet;

type Merged = Result<String, (Doubt, Collision)>;

/// Returns the text that the source and the copy should both end up with.
pub fn merged(wanted: &str, copy: &str, bases: &MergeBases, prefer: Option<Side>) -> Merged {
    if let Some(older) = &bases.older_version {
        return merge_with_older_version(older, wanted, copy, bases, prefer);
    }
    let merged = merge_edit(wanted, copy, bases, prefer)?;
    let merged = keep_withdrawn(merged, wanted, copy, bases, prefer)?;
    let merged = keep_carried(merged, copy, bases, prefer)?;
    keep_changes_since_last_write(merged, wanted, copy, bases, prefer)
}

/// Asks whether the copy's return to an older version was meant. If not, only its other changes are carried back.
fn merge_with_older_version(
    older: &str,
    wanted: &str,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Merged {
    let other_changes = merge_against([older].into_iter(), wanted, copy, prefer)?;
    match prefer {
        None if merge::lines_missing(&other_changes, copy).is_empty() => {
            Err((Doubt::Superseded, Collision::between(&other_changes, copy)))
        }
        None => Err((Doubt::PutBack, Collision::between(&other_changes, copy))),
        Some(Side::Source) => Ok(other_changes),
        Some(Side::Copy) => merge_edit(wanted, copy, bases, prefer),
        Some(Side::Both) => Ok(merge::union(&other_changes, copy)),
    }
}

/// Merges against the nearest base. If that would remove text from the source and a git operation may be the cause,
/// the user is asked.
fn merge_edit(wanted: &str, copy: &str, bases: &MergeBases, prefer: Option<Side>) -> Merged {
    if bases.is_stale(copy) {
        return Ok(wanted.to_owned());
    }
    let distances: Vec<usize> = bases
        .known
        .iter()
        .map(|base| merge::distance(&base.text, copy))
        .collect();
    let Some(&least) = distances
        .iter()
        .min()
        .filter(|_| !bases.may_be_old_rendering)
    else {
        let doubt = if bases.may_be_old_rendering {
            Doubt::OldRendering
        } else {
            Doubt::NoRecord
        };
        return match prefer {
            Some(Side::Source) => Ok(wanted.to_owned()),
            Some(Side::Copy) => Ok(copy.to_owned()),
            Some(Side::Both) => Ok(merge::union(wanted, copy)),
            None => Err((doubt, Collision::between(wanted, copy))),
        };
    };
    let nearest = bases
        .known
        .iter()
        .zip(&distances)
        .filter(|(_, distance)| **distance == least);
    let mut nearest = Vec::from_iter(nearest.map(|(base, _)| base.text.as_str()));
    // If the user has rewritten an edit that was already carried from this copy, the newer text wins, whichever version
    // the copy started from.
    let only_meets_its_own_edit = |base: &&str| {
        three_way(base, wanted, copy, None).is_err_and(|collision| {
            let mut lines = collision
                .source
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .peekable();
            lines.peek().is_some()
                && !is_blank(&collision.copy)
                && lines.all(|line| bases.carried.contains(line))
                && three_way(base, wanted, copy, Some(Side::Copy))
                    .is_ok_and(|merged| merged == copy)
        })
    };
    let replaces_its_own_edit =
        nearest.contains(&wanted) && nearest.iter().any(only_meets_its_own_edit);
    if replaces_its_own_edit {
        nearest.retain(|base| !only_meets_its_own_edit(base));
    }
    nearest.extend(
        bases
            .rebased_write
            .as_deref()
            .filter(|text| merge::distance(text, copy) <= least),
    );
    let merged = merge_against(nearest.into_iter(), wanted, copy, prefer)?;
    let added = merge::lines_missing(&merged, wanted);
    if bases.is_superseded_write && !added.is_empty() {
        return match prefer {
            None => Err((Doubt::Superseded, places_with(wanted, copy, &added))),
            Some(Side::Source) => Ok(wanted.to_owned()),
            Some(Side::Copy) => Ok(merged),
            Some(Side::Both) => Ok(merge::union(wanted, &merged)),
        };
    }

    let removed = merge::lines_missing(wanted, &merged);
    let committed = bases.known.iter().filter(|base| base.is_committed);
    // In a server's entry, a line gains or loses its comma when a neighbour comes or goes.
    let committed: HashSet<&str> = committed
        .flat_map(|base| {
            base.text
                .lines()
                .map(|line| line.trim().trim_end_matches(','))
        })
        .collect();
    let uncommitted: HashSet<&str> = removed
        .iter()
        .copied()
        .filter(|line| {
            !(committed.contains(line.trim_end_matches(','))
                || replaces_its_own_edit && bases.carried.contains(*line))
        })
        .collect();
    let explains_the_loss = |stored: &String| {
        merge::lines_missing(wanted, stored)
            .iter()
            .any(|line| uncommitted.contains(line))
            && merge::distance(stored, copy) <= least
    };
    let doubt = if removed.is_empty() {
        return Ok(merged);
    } else if bases.is_from_old_commit || bases.in_git.iter().any(explains_the_loss) {
        Doubt::PutBack
    } else if bases.is_left_apart && merge::has_more_words(wanted, &merged) {
        Doubt::LeftApart
    } else {
        return Ok(merged);
    };
    match prefer {
        None => Err((doubt, places_with(wanted, copy, &removed))),
        Some(Side::Source) => Ok(merge::revert(wanted, &merged, |old, _| {
            old.iter().any(|line| !is_blank(line))
        })),
        Some(Side::Copy) => Ok(merged),
        Some(Side::Both) => Ok(merge::union(wanted, &merged)),
    }
}

/// Merges against each of the bases that are equally near. Their results must agree.
fn merge_against<'b>(
    bases: impl Iterator<Item = &'b str>,
    wanted: &str,
    copy: &str,
    prefer: Option<Side>,
) -> Merged {
    let results: Vec<_> = bases
        .map(|base| three_way(base, wanted, copy, prefer))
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
    let nearest = results
        .iter()
        .min_by_key(|result| merge::distance(result, side));
    let merged = nearest.map_or(wanted, String::as_str);
    match (results.iter().find(|other| *other != merged), prefer) {
        (Some(other), None) => {
            let disputed = [
                merge::lines_missing(merged, other),
                merge::lines_missing(other, merged),
            ]
            .concat();
            Err((Doubt::TwoBases, places_with(wanted, copy, &disputed)))
        }
        (Some(other), Some(Side::Both)) => Ok(merge::union(merged, other)),
        _ => Ok(merged.to_owned()),
    }
}

/// Asks before restoring text that was typed in a copy, carried to the source, and then deleted from the copy.
fn keep_withdrawn(
    merged: String,
    wanted: &str,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Merged {
    let mut returning = merge::lines_missing(&merged, copy);
    returning.retain(|line| bases.withdrawn.contains(*line));
    match (prefer, &bases.last_write) {
        _ if returning.is_empty() => Ok(merged),
        (None, _) => Err((
            Doubt::CarryWithdrawn,
            places_with(&merged, copy, &returning),
        )),
        (Some(Side::Copy), Some(last)) => three_way(last, wanted, copy, prefer)
            .map_err(|collision| (Doubt::BothEdited, collision)),
        _ => Ok(merged),
    }
}

/// Asks before dropping a line that an edited copy gained since the last write, or restoring one that it lost. Such a
/// copy is nearer to an older version, but the user may have made those changes by hand.
fn keep_changes_since_last_write(
    merged: String,
    wanted: &str,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Merged {
    let Some(last) = bases
        .last_write
        .as_deref()
        .filter(|_| !bases.is_stale(copy))
    else {
        return Ok(merged);
    };
    let common = |one: Vec<&str>, other: Vec<&str>| {
        let other = HashSet::<&str>::from_iter(other);
        Vec::from_iter(
            one.into_iter()
                .filter(|line| other.contains(line))
                .map(str::to_owned),
        )
    };
    let typed = common(
        merge::lines_missing(copy, last),
        merge::lines_missing(copy, &merged),
    );
    let deleted = common(
        merge::lines_missing(last, copy),
        merge::lines_missing(&merged, copy),
    );
    let disputed = Vec::from_iter(typed.iter().chain(&deleted).map(String::as_str));
    let by_hand = |prefer| three_way(last, wanted, copy, prefer);
    if disputed.is_empty() || by_hand(None).is_ok_and(|result| result == merged) {
        return Ok(merged);
    }
    let doubt = if typed.is_empty() {
        Doubt::PutBack
    } else {
        Doubt::Superseded
    };
    match prefer {
        None => Err((doubt, places_with(&merged, copy, &disputed))),
        Some(Side::Source) => Ok(merged),
        Some(Side::Copy) => by_hand(prefer).map_err(|collision| (Doubt::BothEdited, collision)),
        Some(Side::Both) => Ok(merge::union(&merged, copy)),
    }
}

/// Asks before undoing a carried edit that was never committed. A line that was only reworded in the source does not
/// count as undone.
fn keep_carried(merged: String, copy: &str, bases: &MergeBases, prefer: Option<Side>) -> Merged {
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
            Collision::among(&merged, copy, undoes_a_carry),
        )),
        Some(Side::Copy) => Ok(kept),
        Some(Side::Both) => Ok(merge::union(&merged, &kept)),
        _ => Ok(merged),
    }
}

fn places_with(wanted: &str, copy: &str, lines: &[&str]) -> Collision {
    let lines: HashSet<&str> = lines.iter().copied().collect();
    Collision::among(wanted, copy, |source, copy| {
        source
            .iter()
            .chain(copy)
            .any(|line| lines.contains(line.trim()))
    })
}

/// Merges a server key by key, and any other text line by line.
fn three_way(
    base: &str,
    wanted: &str,
    copy: &str,
    prefer: Option<Side>,
) -> Result<String, Collision> {
    let merged = keys::merged(base, wanted, copy, prefer)
        .or_else(|| around_the_notice(base, wanted, copy, prefer));
    merged.map_or_else(|| merge::three_way(base, wanted, copy, prefer), Ok)
}

/// Merges an edit without the line on limits that agentlay adds to a prompt, if only the source has changed that line. An
/// edit at the end of the prompt would otherwise collide with it.
fn around_the_notice(base: &str, wanted: &str, copy: &str, prefer: Option<Side>) -> Option<String> {
    let [old, new, typed] = [base, wanted, copy].map(notice::line_in);
    (old != new && old == typed).then_some(())?;
    let [base, bare, copy] = [base, wanted, copy].map(notice::removed);
    let mut merged = merge::three_way(&base, &bare, &copy, prefer).ok()?;
    if let Some(line) = new {
        let after = wanted.rsplit_once(line)?.1.strip_prefix('\n')?;
        let at = merged.strip_suffix(after)?.len();
        merged.insert_str(at, &format!("{line}\n"));
    }
    Some(merged)
}
