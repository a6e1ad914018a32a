//! The rule that decides who owns an output, and tells an edited copy from a stale one. It is a pure function of the
//! facts that it is given.

mod edits;

use super::case::{Actual, Case, Switch};
use crate::model::{Found, Part, Pin, RelPath, digest};
use crate::produce::{IfOccupied, OnEdit, Wanted};
use crate::text::front_matter::Page;
use crate::text::merge::{self, Collision, Side};
use crate::text::{conflict, is_blank, normalized_text, trim_blank_lines};
use std::collections::{BTreeSet, HashSet};

/// A text that a copy held while it agreed with its source.
pub struct Base {
    pub text: String,
    pub is_committed: bool,
}

/// A source that is empty or cut off, and was not so in the last commit.
pub struct Damage {
    pub source: RelPath,
    /// The incomplete line at the end of the source.
    pub last_line: String,
}

/// What is known of a copy's past.
#[derive(Default)]
pub struct MergeBases {
    pub known: Vec<Base>,
    /// Other texts that can only have come from a source, such as what the staged source produces.
    pub derived: Vec<String>,
    /// The copy as git holds it, which `git restore` would put back.
    pub in_git: Vec<String>,
    /// Whether an old committed version of the copy was put back, either by `git checkout COMMIT -- FILE`, which also
    /// stages it, or by `undo`.
    pub is_from_old_commit: bool,
    /// Whether the copy is exactly an earlier write that was never committed, as `git stash pop` leaves it.
    pub is_superseded_write: bool,
    /// The last write merged with the newer version that git has brought in since, if there is one.
    pub rebased_write: Option<String>,
    /// The lines of the last write that came from the copy.
    pub carried: BTreeSet<String>,
    /// Lines that were carried from the copy, but are in neither the current source nor any committed version of it.
    pub lost: BTreeSet<String>,
    /// Lines that a carry took out of the source, and that are back in it.
    pub replaced: BTreeSet<String>,
    /// The lines of `replaced` whose removal was never committed.
    pub returned: BTreeSet<String>,
    /// Lines that were carried from the copy, that the source still has, and that the copy has lost.
    pub withdrawn: BTreeSet<String>,
    /// The copy's text when it was last in step. This is set only if the copy has changed since.
    pub last_write: Option<String>,
    /// Whether one commit changed both the source and the copy, and left them out of step.
    pub is_left_apart: bool,
    /// Whether that commit is from a release that may have rendered the source differently.
    pub may_be_old_rendering: bool,
    /// Whether git kept or restored the copy after its source was deleted.
    pub may_be_kept_on_purpose: bool,
    /// An older version in which copy and source agreed, if the copy seems to have been made from that one.
    pub older_version: Option<String>,
    pub damaged_source: Option<Damage>,
    /// Whether the copy is a server at the end of a settings file that seems to be cut off.
    pub ends_a_cut_off_file: bool,
    /// Whether the source file itself was moved onto the copy.
    pub is_moved_source: bool,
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
    /// Nothing changes, not even the receipt.
    Leave,
    /// The output is agentlay's, and is as it should be.
    Keep,
    /// The user already had the same content there. It is kept in step from now on, and `uninstall` leaves it.
    Adopt,
    /// The place holds something of the user's.
    Taken,
    /// The path is a link to another file, which is neither written nor removed.
    Linked,
    /// The user deleted a file that is theirs to delete.
    StayDeleted,
    /// This checkout lacks the pinned version, and the run does not have it either.
    Unavailable,
    /// A managed pack's file was edited or deleted, and the run does not have the pack's text.
    ManagedEdited,
    /// Write what is wanted.
    Write,
    /// Write this text, which is the wanted text merged with the user's edits.
    WriteMerged(String),
    Remove,
    /// Change the source so that it produces this text.
    CarryBack(String),
    /// Move these lines, which the user wrote, out of the block.
    MoveOut(String),
    Ask(Doubt, Collision),
    /// The output stays on disk, and loses its receipt or its markers.
    Disown,
    /// The user moved the source onto its copy, so the file is theirs.
    Moved,
}

impl Decision {
    pub fn changes_a_file(&self) -> bool {
        matches!(
            self,
            Self::Write | Self::WriteMerged(_) | Self::Remove | Self::CarryBack(_) | Self::Ask(..)
        )
    }
}

/// The reason why agentlay has to ask the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    BothEdited,
    NoRecord,
    /// Two bases are equally near, and give different results.
    TwoBases,
    /// The copy lacks text of the source, perhaps because git put an older copy back.
    PutBack,
    /// The copy has text that was removed from the source, perhaps because git put an older copy back.
    Superseded,
    /// An edit that was carried from the copy has left the source, which may have been rolled back.
    CarryUndone,
    /// Text that was carried from the copy is gone from the copy, which git may have restored.
    CarryWithdrawn,
    /// One commit changed both sides, and carrying the copy's side would take text out of the source.
    LeftApart,
    /// The copy may be an older release's rendering of the source, which must not be carried into it.
    OldRendering,
    SourceDamaged(RelPath),
    CopyCutOff,
    SourceDeleted,
    /// One branch removed the copy, and a conflict was resolved with the other branch's version of it.
    KeptByGit,
    /// The user deleted one of two identical skills that they had, and may take that one for the source.
    AdoptedDeleted,
    /// The host must no longer get the entry, and the copy holds an edit.
    Banned,
    /// The user edited a file of a pack that this run makes managed.
    BecomesManaged,
    CannotCarry,
    ConflictMarkers(usize),
    /// Carrying the edit back would have this effect, which the user probably did not intend.
    Drastic(String),
}

/// Whether `decide` needs the merge bases. Finding them can be slow, because it may read git history.
pub fn needs_bases(case: &Case) -> bool {
    match &case.output.wanted {
        _ if case.content().is_none() || case.is_in_step() => false,
        Wanted::Pinned(_) => {
            case.wanted.is_some() && case.pin().map(|pin| &*pin.digest) != case.received_digest()
        }
        Wanted::Content(_) => !is_unclaimed(case),
        Wanted::Absent | Wanted::Inactive { .. } => {
            case.receipt.is_some() || case.output.block.is_some()
        }
        _ => false,
    }
}

/// Whether there is no evidence that agentlay wrote what is in the output's place.
fn is_unclaimed(case: &Case) -> bool {
    case.receipt.is_none() && case.output.if_occupied != IfOccupied::Compare
}

/// Whether `--prefer both` can apply. Combining the lines of two settings or two binary files would not give
/// a valid result.
pub fn can_keep_both(case: &Case) -> bool {
    let is_text = |bytes: &crate::model::Bytes| !normalized_text(bytes).contains('\0');
    matches!(
        case.output.target.part,
        Part::File | Part::Mirror | Part::Import(_)
    ) && matches!(
        case.output.on_edit,
        OnEdit::CarryBack | OnEdit::KeepAndMerge
    ) && case.wanted.iter().chain(case.content()).all(is_text)
}

/// Decides what to do with one output. Pass `prefer` only if the decision without it is a question.
pub fn decide(case: &Case, bases: &MergeBases, prefer: Option<Side>) -> Decision {
    let decision = match (&case.output.wanted, case.pin()) {
        _ if prefer == Some(Side::Both) && !can_keep_both(case) => {
            return decide(case, bases, None);
        }
        (Wanted::Unknown, _) => Decision::Leave,
        (Wanted::Released(_), _) => Decision::Disown,
        (Wanted::Seed(_), _) => seed(case),
        (Wanted::Pinned(_), Some(pin)) => pinned(case, pin, bases, prefer),
        (Wanted::Pinned(_) | Wanted::Content(_), _) => wanted(case, bases, prefer),
        (Wanted::InSource, _) => case.content().map_or(Decision::Leave, |copy| {
            Decision::CarryBack(normalized_text(copy).into())
        }),
        (Wanted::Absent | Wanted::Inactive { .. }, _) => unwanted(case, bases, prefer),
    };
    // Keeping both sides of one field would leave front matter that no host can read.
    if let (Some(Side::Both), Decision::CarryBack(text) | Decision::WriteMerged(text)) =
        (prefer, &decision)
    {
        let is_sound = |bytes: &[u8]| Page::parse(bytes).defect().is_none();
        if case.wanted.as_deref().is_some_and(is_sound) && !is_sound(text.as_bytes()) {
            return decide(case, bases, None);
        }
    }
    decision
}

fn seed(case: &Case) -> Decision {
    match (&case.actual, &case.receipt) {
        (Actual::Missing, Some(_)) if !case.restores => Decision::StayDeleted,
        (Actual::Missing, _) => Decision::Write,
        (_, None) if case.found != Found::NOTHING => Decision::Leave,
        _ => Decision::Keep,
    }
}

/// A pinned file is the user's to edit or delete, unless its pack is managed.
fn pinned(case: &Case, pin: &Pin, bases: &MergeBases, prefer: Option<Side>) -> Decision {
    let becomes_managed = case.output.on_edit == OnEdit::Refuse;
    let is_managed = becomes_managed || case.output.on_edit == OnEdit::Overwrite;
    let received = case.received_digest();
    let is_current = received == Some(&pin.digest);
    let install = || match &case.wanted {
        Some(_) => Decision::Write,
        None if is_managed && is_current => Decision::ManagedEdited,
        None => Decision::Unavailable,
    };
    let copy = match &case.actual {
        Actual::Unexamined => return Decision::Keep,
        Actual::Foreign => return Decision::Linked,
        Actual::Missing if is_managed || case.restores => return install(),
        Actual::Missing if received.is_some() || case.is_in_deleted_skill => {
            return Decision::StayDeleted;
        }
        Actual::Missing => return install(),
        Actual::Present { content, .. } => content,
    };
    let actual = digest(copy);
    if actual == pin.digest {
        return if case.is_outdated() {
            Decision::Write
        } else {
            Decision::Keep
        };
    }
    if becomes_managed
        && received.is_some_and(|digest| digest != actual)
        && prefer != Some(Side::Source)
        && let Some(wanted) = &case.wanted
    {
        return Decision::Ask(
            Doubt::BecomesManaged,
            Collision::between(&normalized_text(wanted), &normalized_text(copy)),
        );
    }
    if is_managed
        || received == Some(&actual)
        || case.restores && copy.is_empty() && received.is_some()
    {
        return install();
    }
    let Some(wanted) = case
        .wanted
        .as_deref()
        .filter(|_| !is_current && !is_unclaimed(case))
        .map(normalized_text)
    else {
        return match received {
            _ if is_current => Decision::Keep,
            None if is_unclaimed(case) => Decision::Taken,
            _ => Decision::Unavailable,
        };
    };
    let copy = normalized_text(copy);
    // `--prefer` is meant for the user's own files and for packs. It must not discard an edit of the payload
    // as a side effect.
    let prefer = prefer.filter(|_| pin.pack().is_some());
    let is_binary = wanted.contains('\0') || copy.contains('\0');
    match (bases.known.first().filter(|_| !is_binary), prefer) {
        (Some(base), _) => match merge::three_way(&base.text, &wanted, &copy, prefer) {
            Ok(merged) if merged == wanted && prefer.is_some() => Decision::Write,
            Ok(merged) => Decision::WriteMerged(merged),
            Err(collision) => Decision::Ask(Doubt::BothEdited, collision),
        },
        (None, Some(Side::Source)) => Decision::Write,
        (None, Some(Side::Copy)) => Decision::WriteMerged(copy.into()),
        (None, Some(Side::Both)) => Decision::WriteMerged(merge::union(&wanted, &copy)),
        (None, None) if is_binary => Decision::Ask(
            Doubt::BothEdited,
            Collision::between("(binary)\n", "(other binary)\n"),
        ),
        (None, None) => Decision::Ask(Doubt::NoRecord, Collision::between(&wanted, &copy)),
    }
}

fn wanted(case: &Case, bases: &MergeBases, prefer: Option<Side>) -> Decision {
    let (Some(wanted), Some(copy)) = (&case.wanted, case.content()) else {
        let stays_deleted = case.output.may_be_deleted && case.receipt.is_some() && !case.restores;
        return match case.actual {
            Actual::Missing if stays_deleted => Decision::StayDeleted,
            Actual::Missing
                if (case.is_an_adopted_skill() || case.is_taken_back)
                    && !case.restores
                    && prefer != Some(Side::Source) =>
            {
                Decision::Ask(Doubt::AdoptedDeleted, Collision::default())
            }
            Actual::Missing => Decision::Write,
            _ => Decision::Taken,
        };
    };
    if is_unclaimed(case) {
        return match case.output.if_occupied {
            IfOccupied::Yield => Decision::Leave,
            _ if !case.is_in_step() => Decision::Taken,
            IfOccupied::Adopt => Decision::Adopt,
            IfOccupied::Claim | IfOccupied::Compare => Decision::Keep,
        };
    }
    if case.is_in_step() {
        return if case.is_outdated() {
            Decision::Write
        } else {
            Decision::Keep
        };
    }
    let wanted = normalized_text(wanted);
    let copy = normalized_text(copy);
    let ask = |doubt| Decision::Ask(doubt, Collision::between(&wanted, &copy));
    // An empty copy is probably the result of a crash, so it does not count as an edit.
    if wanted == copy || is_blank(&copy) {
        return Decision::Write;
    }
    let carries = case.output.on_edit == OnEdit::CarryBack;
    if let Some(damage) = &bases.damaged_source
        && carries
        && !merge::survives_in(&copy, &wanted)
    {
        match prefer {
            None => return ask(Doubt::SourceDamaged(damage.source.clone())),
            Some(Side::Copy | Side::Both) => {
                let stub = format!("\n{}\n", damage.last_line);
                let whole = format!("\n{}\n", wanted.trim_end());
                let intact = match whole
                    .rsplit_once(&stub)
                    .filter(|_| !damage.last_line.is_empty())
                {
                    Some((before, after)) => format!("{before}\n{after}")[1..].to_owned(),
                    None => wanted.to_string(),
                };
                return Decision::CarryBack(merge::union(&intact, &copy));
            }
            Some(Side::Source) => {}
        }
    }
    let is_cut_off = |base: &Base| merge::is_cut_off(&copy, &base.text);
    if carries
        && (case.output.block.is_none() || case.output.target.part == Part::Mirror)
        && !bases.is_stale(&copy)
        && (bases.known.iter().any(is_cut_off)
            || bases.ends_a_cut_off_file && !merge::has_more_words(&copy, &wanted))
    {
        match prefer {
            None => return ask(Doubt::CopyCutOff),
            Some(Side::Source | Side::Both) => return Decision::Write,
            Some(Side::Copy) => {}
        }
    }
    match case.output.on_edit {
        OnEdit::MoveOut => own_lines(&copy, bases).map_or(Decision::Write, Decision::MoveOut),
        _ if bases.conflict_line.is_some() && !bases.is_stale(&copy) => {
            in_conflict(Some(&wanted), &copy, bases, prefer)
        }
        OnEdit::CarryBack => match edits::merged(&wanted, &copy, bases, prefer) {
            Ok(merged) if merged == wanted => Decision::Write,
            Ok(merged) => Decision::CarryBack(merged),
            Err((doubt, collision)) => Decision::Ask(doubt, collision),
        },
        OnEdit::Overwrite if !case.has_additions() => Decision::Write,
        _ if bases.is_stale(&copy) || prefer == Some(Side::Source) => Decision::Write,
        _ if prefer == Some(Side::Copy) => Decision::Disown,
        _ => ask(Doubt::CannotCarry),
    }
}

fn unwanted(case: &Case, bases: &MergeBases, prefer: Option<Side>) -> Decision {
    let output = &case.output;
    let is_inactive = matches!(output.wanted, Wanted::Inactive { .. });
    let is_banned = matches!(output.wanted, Wanted::Inactive { is_banned: true });
    if case.is_switched_off() {
        let stays_off = is_banned || is_inactive && case.switch == Switch::Off;
        return if stays_off {
            Decision::Leave
        } else {
            Decision::Disown
        };
    }
    let copy = match &case.actual {
        Actual::Present { content, .. } => normalized_text(content),
        Actual::Unexamined => return Decision::Remove,
        Actual::Missing | Actual::Foreign => return Decision::Disown,
    };
    // A file without a receipt in a skill's copy was added by the user, so it is carried to the source.
    if case.receipt.is_none() && output.block.is_none() {
        return Decision::CarryBack(copy.into());
    }
    if bases.is_moved_source {
        return Decision::Moved;
    }
    match (
        bases.damaged_source.as_ref().filter(|_| {
            (output.block.is_none() || output.target.part == Part::Mirror) && !is_blank(&copy)
        }),
        prefer,
    ) {
        (Some(damage), None) => {
            return Decision::Ask(
                Doubt::SourceDamaged(damage.source.clone()),
                Collision::between("", &copy),
            );
        }
        (Some(_), Some(Side::Copy | Side::Both)) => return Decision::Disown,
        _ => {}
    }
    // Switching a server off loses no comment in it.
    let loses_additions = case.has_additions() && !(is_inactive && case.switch == Switch::On);
    let is_unedited = bases.is_stale(&copy)
        && bases.lost.is_empty()
        && bases.returned.is_empty()
        && !bases.may_be_kept_on_purpose;
    if is_unedited && !loses_additions || is_blank(&copy) && case.pin().is_none() {
        return Decision::Remove;
    }
    match (output.on_edit, prefer) {
        (OnEdit::MoveOut, _) => own_lines(&copy, bases).map_or(Decision::Remove, Decision::MoveOut),
        (OnEdit::Report, _) => Decision::Taken,
        (OnEdit::Refuse, None) if bases.may_be_kept_on_purpose => {
            Decision::Ask(Doubt::KeptByGit, Collision::between("", &copy))
        }
        (OnEdit::Refuse, Some(Side::Source)) if bases.may_be_kept_on_purpose => Decision::Remove,
        // Leaving the edited copy to the user would leave it in use.
        (_, None) if is_banned && case.switch != Switch::Off => {
            Decision::Ask(Doubt::Banned, Collision::between("", &copy))
        }
        (_, Some(Side::Source)) if is_banned => Decision::Remove,
        (OnEdit::CarryBack, _) if bases.conflict_line.is_some() => {
            in_conflict(None, &copy, bases, prefer)
        }
        (OnEdit::CarryBack, Some(Side::Source)) => Decision::Remove,
        (OnEdit::CarryBack, Some(_)) if bases.may_be_kept_on_purpose && case.is_adopted() => {
            Decision::Disown
        }
        (OnEdit::CarryBack, Some(_)) => Decision::CarryBack(copy.into()),
        (OnEdit::CarryBack, None) => {
            Decision::Ask(Doubt::SourceDeleted, Collision::between("", &copy))
        }
        _ => Decision::Disown,
    }
}

/// Decides on a copy that has git's conflict markers, which are never carried back. If every line came from a source,
/// the conflict is settled by regenerating the copy.
fn in_conflict(
    wanted: Option<&str>,
    copy: &str,
    bases: &MergeBases,
    prefer: Option<Side>,
) -> Decision {
    let mut derived = bases.lines();
    derived.extend(wanted.unwrap_or_default().lines().map(str::trim_end));
    let is_derived = |line: &str| {
        is_blank(line) || conflict::is_marker(line) || derived.contains(line.trim_end())
    };
    if copy.lines().all(is_derived) || prefer == Some(Side::Source) {
        return wanted.map_or(Decision::Remove, |_| Decision::Write);
    }
    let doubt = Doubt::ConflictMarkers(bases.conflict_line.unwrap_or(1));
    Decision::Ask(doubt, Collision::between(wanted.unwrap_or_default(), copy))
}

/// Returns the lines that the user added to a block, which are those that no known version has.
fn own_lines(copy: &str, bases: &MergeBases) -> Option<String> {
    let ours = bases.lines();
    let mut lines: Vec<&str> = copy
        .split_inclusive('\n')
        .filter(|line| is_blank(line) || !ours.contains(line.trim_end()))
        .collect();
    lines.dedup_by(|next, line| is_blank(next) && is_blank(line));
    Some(trim_blank_lines(&lines.concat())).filter(|own| !own.is_empty())
}

#[cfg(test)]
mod tests;
