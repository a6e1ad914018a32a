//! What a run would change.

use super::{Bytes, Finding, RelPath, Target};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub bytes: Bytes,
    pub executable: bool,
}

impl Content {
    pub fn plain(bytes: impl AsRef<[u8]>) -> Self {
        Self {
            bytes: bytes.as_ref().into(),
            executable: false,
        }
    }
}

/// Whether a diff of the file must mask secrets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Privacy {
    #[default]
    Open,
    MayHoldSecrets,
    /// A personal file that a host itself uses, or a file that git may encrypt. A diff shows only the lines that change.
    Personal,
    /// A file that `undo` puts back, or a private file that moves. Its new values are masked too, since they are the
    /// user's own.
    Restored {
        is_personal: bool,
    },
}

/// A change to one file. `None` means that the file does not exist.
#[derive(Clone, Debug)]
pub struct Change<P = RelPath> {
    pub path: P,
    pub before: Option<Content>,
    pub after: Option<Content>,
    pub why: String,
    pub privacy: Privacy,
}

/// A change to a file outside the project, by its resolved absolute path.
pub type UserChange = Change<PathBuf>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
}

impl<P> Change<P> {
    pub fn action(&self) -> Action {
        match (&self.before, &self.after) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Update,
        }
    }

    /// Says whether the change has been applied to a file whose content is `now`. The run bit is compared only if the
    /// bytes before and after are the same.
    pub fn progress(&self, now: Option<&Content>) -> Progress {
        let holds = |side: &Option<Content>| {
            side.as_ref().map(|side| &side.bytes) == now.map(|now| &now.bytes)
        };
        match (holds(&self.before), holds(&self.after)) {
            (true, true) if self.before.as_ref() != now => Progress::Made,
            (true, _) => Progress::NotMade,
            (false, true) => Progress::Made,
            (false, false) => Progress::EditedSince,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    NotMade,
    Made,
    EditedSince,
}

/// A file as it was before agentlay changed it, for `uninstall`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Original {
    pub bytes: Bytes,
    /// The digest of the text that replaced the original. The original is restored unchanged only if the file
    /// still has that text.
    pub replaced_by: String,
    /// The replacement without agentlay's markers. It is the base on which later edits are merged into the original.
    pub unwrapped: Option<String>,
    /// Whether this is a settings file, where a key's name can also mark its value as a secret.
    pub is_settings: bool,
}

impl Original {
    pub fn new(bytes: &[u8], replacement: &str) -> Self {
        Self {
            bytes: bytes.into(),
            replaced_by: digest(replacement.as_bytes()),
            unwrapped: None,
            is_settings: false,
        }
    }
}

/// The lines that carried edits added to a source, and the lines that they replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Carried {
    pub added: BTreeSet<String>,
    pub replaced: BTreeSet<String>,
}

impl Carried {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.replaced.is_empty()
    }
}

/// The new contents of one file of the local record. `None` means that the file is removed.
#[derive(Clone, Debug)]
pub struct RecordFile {
    pub path: PathBuf,
    pub bytes: Option<Bytes>,
}

/// One entry of a pack that a run installs, changes or removes.
#[derive(Clone, Debug, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reviewed {
    pub pack: String,
    /// As `KIND:NAME`.
    pub id: String,
    pub action: Action,
    /// How many of its own files change. Their copies for other hosts are not counted.
    pub files: usize,
    /// How many lines are added to those files.
    pub added: usize,
    pub removed: usize,
}

/// Everything that a run would do. A dry run, `check` and the real run share it.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In the order of writing.
    pub project: Vec<Change>,
    pub user: Vec<UserChange>,
    pub findings: Vec<Finding>,
    /// Those of the findings that an earlier run in this checkout has shown, and that a terminal only counts.
    pub repeated: BTreeSet<Finding>,
    /// Explanations of the changes, where the list of changed files is not enough.
    pub messages: Vec<String>,
    /// Messages that even a quiet run prints.
    pub alerts: Vec<String>,
    pub review: Vec<Reviewed>,
    pub record: Vec<RecordFile>,
    /// The byte-identical copies whose source this plan writes, each with that source.
    pub unstamped: Vec<(Target, RelPath)>,
    /// Whether a finding keeps the run from writing any file of the project.
    pub is_refused: bool,
    /// Whether a mirror holds the text of a file other than its source.
    pub has_imports: bool,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.project.is_empty() && self.user.is_empty()
    }

    /// Sorts the findings, the most severe first, and removes duplicate findings and messages.
    pub fn tidy(&mut self) {
        self.findings
            .sort_unstable_by(|a, b| (a.code.severity(), a).cmp(&(b.code.severity(), b)));
        self.findings.dedup();
        let mut said = std::collections::HashSet::new();
        self.alerts.retain(|line| said.insert(line.clone()));
        self.messages.retain(|line| said.insert(line.clone()));
    }

    /// Adds a finding, after which no file of the project is written.
    pub fn refuse(&mut self, finding: Finding) {
        self.findings.push(finding);
        self.is_refused = true;
    }
}

/// A short digest that is the same for LF and CRLF.
pub fn digest(bytes: &[u8]) -> String {
    let mut hasher = Sha256::new();
    let mut start = 0;
    for at in memchr::memmem::find_iter(bytes, b"\r\n") {
        hasher.update(&bytes[start..at]);
        start = at + 1;
    }
    hasher.update(&bytes[start..]);
    hasher
        .finalize()
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
