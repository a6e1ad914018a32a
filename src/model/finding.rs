//! Findings: the errors, warnings and notes that a run reports about a file, each with a stable code.

use super::{RelPath, words};
use std::fmt::Display;

/// The fix for any output that is merely out of date.
pub const SYNC: &str = "agentlay sync";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

macro_rules! codes {
    ($($severity:ident: $($variant:ident $name:literal),+;)+) => {
        /// The stable name of a kind of finding. `docs/findings.md` describes each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($($variant,)+)+ }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)+)+ }
            }

            pub fn severity(self) -> Severity {
                match self { $($(Self::$variant)|+ => Severity::$severity,)+ }
            }
        }
    };
}

codes! {
    Error:
        MirrorStale "mirror-stale", GuideStale "guide-stale", CopyStale "copy-stale", OutOfDate "out-of-date",
        MirrorConflict "mirror-conflict", CopyConflict "copy-conflict", MirrorOrphaned "mirror-orphaned",
        MarkerInvalid "marker-invalid", MergeConflict "merge-conflict", FileRefused "file-refused",
        LimitExceeded "limit-exceeded", Downgrade "downgrade", UndoConflict "undo-conflict",
        GitFailed "git-failed", ManagedEdited "managed-edited", NameTaken "name-taken",
        HostConfigBroken "host-config-broken", HostConfigRefused "host-config-refused",
        PersonalClash "personal-clash", OverBudget "over-budget", PolicyViolated "policy-violated",
        EntryUnknown "entry-unknown";
    Warning:
        BudgetCut "budget-cut", FileHidden "file-hidden", EncodingUnreadable "encoding-unreadable",
        NameCase "name-case", LinkAsText "link-as-text", LinkOutside "link-outside", FenceUnclosed "fence-unclosed",
        ImportBroken "import-broken", ImportUnexpanded "import-unexpanded", ImportMangled "import-mangled",
        PrivateSkipped "private-skipped", SectionsDisagree "sections-disagree", SourceNotMoved "source-not-moved",
        NameUnportable "name-unportable", RunBitUnstaged "run-bit-unstaged",
        TextDoubled "text-doubled", LinkStale "link-stale", CommandStale "command-stale",
        SkillDropped "skill-dropped", SkillInvalid "skill-invalid", NameClash "name-clash",
        EntryBroken "entry-broken", TargetTaken "target-taken", RestrictionLost "restriction-lost",
        SecretNotCopied "secret-not-copied", ServerSkipped "server-skipped",
        HostConfigIgnored "host-config-ignored", PayloadEdited "payload-edited",
        CriterionWithoutTask "criterion-without-task", CriterionWithoutEvidence "criterion-without-evidence",
        ReferenceUnknown "reference-unknown", DependencyCycle "dependency-cycle", GateSkipped "gate-skipped",
        SecretInText "secret-in-text", EntryDropped "entry-dropped",
        PackEdited "pack-edited", PackHeldBack "pack-held-back", PackIncomplete "pack-incomplete",
        PackOutdated "pack-outdated", HiddenUnicode "hidden-unicode",
        Withheld "withheld", ListingCut "listing-cut", FolderShared "folder-shared";
    Note:
        TextOutsideSource "text-outside-source", TranslationLossy "translation-lossy", Shadowed "shadowed",
        PayloadMissing "payload-missing", PayloadOutdated "payload-outdated", Kept "kept",
        IgnoredMissing "ignored-missing", ProfileStep "profile-step", WorkUnfinished "work-unfinished",
        NotCheckedOut "not-checked-out", FolderUnreadable "folder-unreadable", PathStale "path-stale",
        NotShared "not-shared", GuideOmitted "guide-omitted", TrackedSkipped "tracked-skipped";
}

impl Code {
    /// Whether the finding describes a lasting state of the set-up, rather than something that this run could not do.
    pub fn is_standing(self) -> bool {
        use Code::*;
        matches!(
            self,
            TranslationLossy
                | RestrictionLost
                | Shadowed
                | TextOutsideSource
                | SectionsDisagree
                | ImportUnexpanded
                | PayloadOutdated
                | NameCase
                | GuideOmitted
                | TrackedSkipped
                | TextDoubled
                | SecretNotCopied
                | Withheld
                | FolderShared
        )
    }

    /// Whether the finding says only that an output is out of date.
    pub fn is_drift(self) -> bool {
        matches!(
            self,
            Self::MirrorStale | Self::GuideStale | Self::CopyStale | Self::OutOfDate
        )
    }

    /// Whether this finding stops the whole run. Any other error affects only the outputs that it concerns.
    pub fn refuses(self) -> bool {
        matches!(
            self,
            Self::MergeConflict | Self::NameTaken | Self::ManagedEdited
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub path: String,
    pub line: Option<usize>,
    pub code: Code,
    pub message: String,
    pub fix: String,
    /// Whether this finding is only informative, although findings with its code usually need action.
    pub needs_nothing: bool,
    /// If this finding is a question of `sync`, what an answer must name to settle this question alone.
    pub asked_about: Box<[super::Target]>,
}

impl Finding {
    pub fn new(
        code: Code,
        path: impl Display,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            path: path.to_string(),
            line: None,
            code,
            message: message.into(),
            fix: fix.into(),
            needs_nothing: false,
            asked_about: Box::default(),
        }
    }

    pub fn quiet(self) -> Self {
        Self {
            needs_nothing: true,
            ..self
        }
    }

    /// Whether the finding needs no action, so that only `--verbose`, JSON and `list` show it.
    pub fn is_quiet(&self) -> bool {
        self.needs_nothing || self.code == Code::TranslationLossy
    }

    pub fn merge_conflict(path: impl Display, line: usize) -> Self {
        Self::new(
            Code::MergeConflict,
            path,
            "git left a merge conflict here",
            "resolve it, then run `agentlay sync`",
        )
        .at(line)
    }

    /// A note about a file that agentlay leaves in place and no longer keeps in step.
    pub fn kept(path: &RelPath, reason: &str) -> Self {
        Self::new(
            Code::Kept,
            path,
            format!("kept {path}: {reason}"),
            "it is yours now; delete it if you do not need it",
        )
    }

    pub fn name_case(path: &RelPath, right_name: &str, is_tracked: bool) -> Self {
        let [from, to] =
            [path, &path.parent().child(right_name)].map(|path| words::shell_path(path.as_str()));
        let message = format!("most hosts read only {right_name}, not {}", path.name());
        let command = if is_tracked { "git mv" } else { "mv" };
        Self::new(
            Code::NameCase,
            path,
            message,
            format!("{command} {from} {to}"),
        )
    }

    /// An error for a file that a sparse checkout leaves out, which would otherwise look deleted.
    pub fn outside_sparse_checkout(path: &RelPath) -> Self {
        let fix = format!(
            "git sparse-checkout add {}",
            words::shell_path(path.parent().as_str()).trim_start_matches("./")
        );
        Self::new(
            Code::FileRefused,
            path,
            format!("this sparse checkout leaves out {path}, which agentlay needs"),
            fix,
        )
    }

    pub fn at(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.code.severity() == Severity::Error
    }

    pub fn place(&self) -> String {
        self.line
            .map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }
}

/// An error in a text whose file is not known yet. `in_file` turns it into a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(line: usize, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            line,
            cause: cause.into(),
            fix: fix.into(),
        }
    }

    pub fn in_file(self, code: Code, path: impl Display) -> Finding {
        Finding::new(code, path, self.cause, self.fix).at(self.line)
    }
}
