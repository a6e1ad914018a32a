//! What a producer and the engine say to each other.

use crate::disk::Order;
use crate::model::{Bytes, Claim, Code, Finding, Original, Part, Privacy, RelPath, Target};
use crate::project::{Files, Inputs};

#[derive(Clone, Debug)]
pub enum Wanted {
    Content(Bytes),
    Absent,
    /// No longer ours, and to stay whatever it holds. With the reason, if the user should hear it.
    Released(Option<&'static str>),
    /// The source is broken or not checked out.
    Unknown,
}

impl Wanted {
    pub fn text(text: &str) -> Self {
        Self::Content(text.as_bytes().into())
    }
}

/// What becomes of an edit in an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnEdit {
    CarryBack,
    /// It stays in the file, and a new version is merged with it.
    KeepAndMerge,
    /// The user's lines move out of the block.
    MoveOut,
    /// It has nowhere to go: `sync` asks, or leaves an unwanted output to the user.
    Refuse,
}

/// Where the earlier versions of an output are known from.
#[derive(Clone, Debug)]
pub enum Ownership {
    NotOurs,
    /// The write record and git history.
    Tracked,
    /// The lock's digest, which led to these texts.
    Pinned(Vec<String>),
}

pub struct Output {
    pub target: Target,
    pub wanted: Wanted,
    /// What is there now. A difference that does not count, such as a line ending, is already taken out.
    pub actual: Option<Bytes>,
    /// The main one first.
    pub sources: Vec<RelPath>,
    pub on_edit: OnEdit,
    pub ownership: Ownership,
    pub claim: Claim,
    /// For a block: the folder whose instructions it is part of, and the lines of its marker and of its text.
    pub folder: RelPath,
    pub lines: Option<(usize, usize)>,
    /// Whether it stands among text that a person writes, in a file that they may have open.
    pub is_in_source: bool,
}

impl Output {
    pub fn new(target: Target, wanted: Wanted, actual: Option<Bytes>, on_edit: OnEdit) -> Self {
        Self {
            target,
            wanted,
            actual,
            sources: Vec::new(),
            on_edit,
            ownership: Ownership::Tracked,
            claim: Claim::Nothing,
            folder: RelPath::ROOT,
            lines: None,
            is_in_source: false,
        }
    }

    pub fn released(target: Target, reason: Option<&'static str>) -> Self {
        Self::new(target, Wanted::Released(reason), None, OnEdit::Refuse)
    }

    pub fn is_in_step(&self) -> bool {
        matches!(&self.wanted, Wanted::Content(bytes) if Some(bytes) == self.actual.as_ref())
    }

    /// Its name in the write record.
    pub fn key(&self) -> String {
        record_key(&self.target, self.on_edit)
    }
}

pub fn record_key(Target { path, part, .. }: &Target, on_edit: OnEdit) -> String {
    match part {
        Part::File if on_edit == OnEdit::KeepAndMerge => format!("\0payload {path}"),
        Part::File | Part::Mirror | Part::Skeleton => path.to_string(),
        Part::RunBit => format!("\0run bit {path}"),
        Part::Guide => "\0guide".to_owned(),
        Part::Addition => format!("\0addition {path}"),
        Part::Import(from) => format!("\0import {from} {path}"),
        Part::Server(name) => format!("{path}#{name}"),
        Part::Guard(slot) => format!("\0guard {path} {}", slot.id()),
    }
}

#[derive(Default)]
pub struct Production {
    pub outputs: Vec<Output>,
    pub findings: Vec<Finding>,
    /// What writing these outputs will mean.
    pub messages: Vec<String>,
    /// The instruction files and imports that were looked at.
    pub read: Vec<RelPath>,
}

impl Production {
    /// Takes an output, or the finding that says why there is none.
    pub fn add(&mut self, output: Result<Option<Output>, Finding>) {
        match output {
            Ok(output) => self.outputs.extend(output),
            Err(finding) => self.findings.push(finding),
        }
    }
}

/// A copy at one revision, and what that revision's source gives. Both are normalized text.
#[derive(Default)]
pub struct Pair {
    pub copy: Option<String>,
    pub expected: Option<String>,
    /// What release 0.1 made of the same source. A copy that it got wrong is no edit.
    pub as_released: Option<String>,
}

impl Pair {
    pub fn agreed(&self) -> Option<&String> {
        self.copy
            .as_ref()
            .filter(|_| self.copy == self.expected || self.copy == self.as_released)
    }
}

/// What the engine has decided to do with an output.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Put(&'a Bytes),
    /// Put a new version that is merged with the user's edits.
    PutMerged(&'a str),
    TakeOut,
    /// Take out only what marks it as ours.
    Unwrap,
    /// Leave these lines of the user's outside the block.
    MoveOut(&'a str),
}

/// One file as it should be after an edit.
pub struct Rewrite {
    pub path: RelPath,
    /// `None` removes the file.
    pub bytes: Option<Bytes>,
    /// `None` keeps the run bit.
    pub executable: Option<bool>,
    pub order: Order,
    pub why: String,
    pub privacy: Privacy,
    /// The file as it was, where taking our part out again would not give its bytes back.
    pub original: Option<Original>,
    /// A source to store in the config, since this file would otherwise be taken for it.
    pub pinned_source: Option<RelPath>,
    pub message: Option<String>,
    /// A message that even a quiet run prints.
    pub alert: Option<String>,
}

impl Rewrite {
    pub fn new(
        path: &RelPath,
        bytes: impl AsRef<[u8]>,
        order: Order,
        why: impl Into<String>,
    ) -> Self {
        Self {
            bytes: Some(bytes.as_ref().into()),
            order,
            ..Self::removal(path, why)
        }
    }

    pub fn removal(path: &RelPath, why: impl Into<String>) -> Self {
        Self {
            path: path.clone(),
            bytes: None,
            executable: None,
            order: Order::Removal,
            why: why.into(),
            privacy: Privacy::Open,
            original: None,
            pinned_source: None,
            message: None,
            alert: None,
        }
    }
}

/// One file after several edits.
pub struct Together {
    pub rewrite: Rewrite,
    /// For each edit, whether it is among them.
    pub made: Vec<bool>,
    pub messages: Vec<String>,
    pub alerts: Vec<String>,
}

/// An edit of a copy, as edits of its sources.
#[derive(Default)]
pub struct Carry {
    pub rewrites: Vec<Rewrite>,
    /// What it would do that its writer seldom means, as in "replace all of FILE".
    pub doubt: Option<String>,
    /// Whether the edit changed something that the source has no way to say.
    pub is_impossible: bool,
    pub messages: Vec<String>,
}

pub trait Producer: Sync {
    /// The code under which `check` reports that an output is behind.
    fn stale_code(&self) -> Code;

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding>;

    /// The output's file after `edit`. `None` if that changes nothing.
    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding>;

    /// Many outputs of one file put in or taken out at once, where each alone would parse all of it. The file's first
    /// and last edit go through `rewrite`.
    fn rewrite_together(&self, _inputs: &Inputs, _edits: &[(&Output, Edit)]) -> Option<Together> {
        None
    }

    /// One tracked output at another revision. A side that cannot be made out there is `None`.
    fn recall(&self, _inputs: &Inputs, _files: Files, _output: &Output) -> Pair {
        Pair::default()
    }

    /// The sources as they must be to give `merged`. Only asked of an output with `OnEdit::CarryBack`.
    fn carry_back(
        &self,
        _inputs: &Inputs,
        _output: &Output,
        _merged: &str,
    ) -> Result<Carry, Finding> {
        Ok(Carry::default())
    }

    /// The source that gave this line of the wanted text, counted from 0.
    fn source_of(&self, _inputs: &Inputs, output: &Output, _line: usize) -> Option<RelPath> {
        output.sources.first().cloned()
    }
}
