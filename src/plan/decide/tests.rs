//! The rule as a table. A text is written as words: each word stands for one paragraph.

use super::Decision::{Disown, Leave, Remove, Write};
use super::*;
use crate::model::{Part, RelPath, Root, Target};

const SOURCE: Option<Side> = Some(Side::Source);
const COPY: Option<Side> = Some(Side::Copy);

fn text(words: &str) -> String {
    words
        .split_whitespace()
        .map(|word| format!("{word}\n"))
        .collect::<Vec<_>>()
        .join("\n")
}

struct Case {
    output: Output,
    bases: MergeBases,
}

/// `-` is no file.
fn case(on_edit: OnEdit, wanted: &str, copy: &str) -> Case {
    let target = Target {
        root: Root::Project,
        path: RelPath::from_trusted("copy"),
        part: Part::File,
    };
    let wanted = if wanted == "-" {
        Wanted::Absent
    } else {
        Wanted::text(&text(wanted))
    };
    let actual = (copy != "-").then(|| text(copy).as_bytes().into());
    Case {
        output: Output::new(target, wanted, actual, on_edit),
        bases: MergeBases::default(),
    }
}

fn mirror(wanted: &str, copy: &str) -> Case {
    case(OnEdit::CarryBack, wanted, copy)
}

impl Case {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn last(self, words: &str) -> Self {
        self.with(|case| {
            case.bases.known.push(Version {
                text: text(words),
                is_committed: false,
            })
        })
    }

    fn committed(self, words: &str) -> Self {
        self.with(|case| {
            case.bases.known.push(Version {
                text: text(words),
                is_committed: true,
            })
        })
    }

    fn in_git(self, words: &str) -> Self {
        self.with(|case| case.bases.in_git.push(text(words)))
    }

    fn lost(self, line: &str) -> Self {
        self.with(|case| _ = case.bases.lost.insert(line.into()))
    }

    fn returned(self, line: &str) -> Self {
        self.with(|case| {
            (case.bases.replaced, case.bases.returned) =
                ([line.into()].into(), [line.into()].into())
        })
    }

    fn in_conflict(self) -> Self {
        self.with(|case| case.bases.conflict_line = Some(3))
    }

    fn not_ours(self) -> Self {
        self.with(|case| case.output.ownership = Ownership::NotOurs)
    }

    /// The decisions with no side preferred, with the source preferred, and with the copy.
    #[track_caller]
    fn gives(self, expected: [Decision; 3]) {
        let decisions =
            [None, SOURCE, COPY].map(|prefer| match decide(&self.output, &self.bases, prefer) {
                Decision::Ask(doubt, _) => ask(doubt),
                decision => decision,
            });
        assert_eq!(decisions, expected);
    }

    #[track_caller]
    fn always(self, expected: impl Fn() -> Decision) {
        self.gives([expected(), expected(), expected()]);
    }
}

fn carry(words: &str) -> Decision {
    Decision::CarryBack(text(words))
}

fn ask(doubt: Doubt) -> Decision {
    Decision::Ask(doubt, Collision::between("", ""))
}

#[test]
fn what_needs_no_history_is_the_same_for_every_kind() {
    for kind in [
        OnEdit::CarryBack,
        OnEdit::KeepAndMerge,
        OnEdit::MoveOut,
        OnEdit::Refuse,
    ] {
        case(kind, "a", "a").always(|| Leave);
        case(kind, "a", "-").always(|| Write);
        case(kind, "-", "-").always(|| Disown);
        case(kind, "a", "b").not_ours().always(|| Leave);
        case(kind, "a", "b")
            .with(|case| case.output.wanted = Wanted::Unknown)
            .always(|| Leave);
        case(kind, "a", "b")
            .with(|case| case.output.wanted = Wanted::Released(None))
            .always(|| Disown);
        case(kind, "a", "b")
            .with(|case| case.output.actual = Some(b"a\r\n"[..].into()))
            .always(|| Write);
    }
}

#[test]
fn a_copy_that_equals_any_known_version_is_stale() {
    for kind in [
        OnEdit::CarryBack,
        OnEdit::KeepAndMerge,
        OnEdit::MoveOut,
        OnEdit::Refuse,
    ] {
        case(kind, "a", "a b")
            .last("a b")
            .committed("a")
            .always(|| Write);
        case(kind, "a b", "a")
            .last("a b")
            .committed("a")
            .always(|| Write);
        case(kind, "a", "b")
            .with(|case| case.bases.derived.push(text("b")))
            .always(|| Write);
    }
    case(OnEdit::Refuse, "-", "a").last("a").always(|| Remove);
}

#[test]
fn an_empty_copy_is_damage() {
    mirror("a b", "").last("a b").always(|| Write);
    mirror("-", "").last("a").always(|| Remove);
    case(OnEdit::Refuse, "a", "").always(|| Write);
}

#[test]
fn an_edit_is_merged_against_the_nearest_base() {
    mirror("a b c", "a b x c")
        .last("a b c")
        .always(|| carry("a b x c"));
    mirror("s a b c", "a b")
        .committed("a b c")
        .always(|| carry("s a b"));
    // The copy was restored from the commit and then edited, so `n` was never deleted from it.
    mirror("a n b c", "a b c x")
        .last("a n b c")
        .committed("a b c")
        .always(|| carry("a n b c x"));
    mirror("a use-tabs b", "a use-tabs! b")
        .last("a use-tabs b")
        .committed("a b")
        .in_git("a b")
        .always(|| carry("a use-tabs! b"));
}

#[test]
fn a_collision_is_settled_only_where_it_is() {
    mirror("s b c", "x b c y").last("a b c").gives([
        ask(Doubt::BothEdited),
        carry("s b c y"),
        carry("x b c y"),
    ]);
}

#[test]
fn two_equally_near_bases_must_agree() {
    mirror("a x b n c", "a x b c")
        .last("a x b n c")
        .committed("a b c")
        .gives([ask(Doubt::TwoBases), Write, carry("a x b c")]);
    mirror("l a b r", "l a x b r")
        .committed("l a b")
        .committed("a b r")
        .always(|| carry("l a x b r"));
}

#[test]
fn text_leaves_the_source_unasked_only_if_git_cannot_have_put_the_copy_back() {
    let restored = || {
        mirror("x a y b z c n", "x a y b z c")
            .last("x a y b z c n")
            .committed("a b c")
    };
    restored()
        .in_git("x a y b z c")
        .gives([ask(Doubt::PutBack), Write, carry("x a y b z c")]);
    restored().in_git("a b c").always(|| carry("x a y b z c"));
    mirror("a b c n", "b c n")
        .last("a b c n")
        .committed("a b c")
        .in_git("b c n")
        .always(|| carry("b c n"));
    let old = mirror("a b c", "a b")
        .committed("a b c")
        .with(|case| case.bases.is_from_old_commit = true);
    old.gives([ask(Doubt::PutBack), Write, carry("a b")]);
}

#[test]
fn an_uncommitted_carry_is_not_undone_in_silence() {
    mirror("a b", "a x b").last("a x b").lost("x").gives([
        ask(Doubt::CarryUndone),
        Write,
        carry("a x b"),
    ]);
    mirror("a x b", "a b").last("a b").returned("x").gives([
        ask(Doubt::CarryUndone),
        Write,
        carry("a b"),
    ]);
    mirror("a use-tabs! b", "a use-tabs b")
        .last("a use-tabs b")
        .lost("use-tabs")
        .always(|| Write);
    let rolled_back = mirror("a use-tabs! b", "a use-tabs b")
        .last("a use-tabs b")
        .lost("use-tabs")
        .returned("use-tabs!");
    rolled_back.gives([ask(Doubt::CarryUndone), Write, carry("a use-tabs b")]);
    mirror("-", "x")
        .last("x")
        .lost("x")
        .gives([ask(Doubt::SourceDeleted), Remove, carry("x")]);
}

#[test]
fn with_no_record_the_source_wins_only_if_no_line_vanishes() {
    mirror("a b", "a").gives([Write, Write, carry("a")]);
    mirror("a", "a b").gives([ask(Doubt::NoRecord), Write, carry("a b")]);
    case(OnEdit::Refuse, "a b", "a").gives([ask(Doubt::NoRecord), Write, Disown]);
}

#[test]
fn a_copy_without_a_source_is_new_or_left_over() {
    mirror("-", "a").not_ours().always(|| carry("a"));
    mirror("-", "a")
        .last("a")
        .gives([Remove, Remove, carry("a")]);
    mirror("-", "a x")
        .last("a")
        .gives([ask(Doubt::SourceDeleted), Remove, carry("a x")]);
}

#[test]
fn conflict_markers_are_never_carried() {
    let sides = |copy| {
        mirror("a", copy)
            .last("a")
            .committed("l")
            .committed("r")
            .in_conflict()
    };
    sides("<<<<<<< l ======= r >>>>>>>").always(|| Write);
    sides("<<<<<<< l x ======= r >>>>>>>").gives([
        ask(Doubt::ConflictMarkers(3)),
        Write,
        ask(Doubt::ConflictMarkers(3)),
    ]);
}

#[test]
fn an_edit_that_cannot_be_carried_is_never_overwritten_unasked() {
    case(OnEdit::Refuse, "a", "a x")
        .last("a")
        .gives([ask(Doubt::CannotCarry), Write, Disown]);
    case(OnEdit::Refuse, "-", "a x").last("a").always(|| Disown);
    case(OnEdit::KeepAndMerge, "n b c", "a b c x")
        .last("a b c")
        .always(|| Decision::WriteMerged(text("n b c x")));
    case(OnEdit::KeepAndMerge, "n", "x")
        .last("a")
        .always(|| ask(Doubt::BothEdited));
    case(OnEdit::KeepAndMerge, "n", "x").always(|| ask(Doubt::NoRecord));
    case(OnEdit::KeepAndMerge, "-", "x")
        .last("a")
        .always(|| Disown);
    case(OnEdit::MoveOut, "a b", "x a y")
        .last("a b")
        .always(|| Decision::MoveOut(text("x y")));
    case(OnEdit::MoveOut, "a b", "a")
        .last("a b")
        .always(|| Write);
}
