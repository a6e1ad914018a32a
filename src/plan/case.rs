//! One output with everything that the engine has found out about it.

use crate::hosts::skills::SKILL_FILE;
use crate::model::{Bytes, Found, Part, Pin, Provenance, Receipt, Target};
use crate::produce::Output;
use crate::text::secrets::lines::SecretLines;

/// What is in an output's place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actual {
    Missing,
    Present {
        /// The content, normalised to remove differences that do not matter, such as the order of a server's keys.
        content: Bytes,
        /// Whether it has a comment, a key or a line of the user's that writing or removing it would lose.
        has_additions: bool,
        /// Whether it must be written again even if its content is right.
        is_outdated: bool,
    },
    /// A pinned file exists, and was not read because no decision depends on its content.
    Unexamined,
    /// A link, a folder or a binary file stands where a text file should be.
    Foreign,
}

impl Actual {
    pub fn of(content: Option<Bytes>) -> Self {
        content.map_or(Self::Missing, |content| Self::Present {
            content,
            has_additions: false,
            is_outdated: false,
        })
    }
}

/// The state of the key with which a host switches a server off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// The host has no such key, or the output is not a server.
    Unavailable,
    On,
    Off,
}

pub struct Case {
    pub output: Output,
    /// What is wanted, in the same form as the actual content.
    pub wanted: Option<Bytes>,
    pub actual: Actual,
    pub receipt: Option<Receipt>,
    /// The value of `Receipt::found` if the output gets a new receipt.
    pub found: Found,
    pub switch: Switch,
    /// Whether the output is restored if the user deleted it.
    pub restores: bool,
    /// Whether the output is a new file of a skill that the user deleted.
    pub is_in_deleted_skill: bool,
    /// Whether the output is a missing file of a skill's copy, which the user had first made in that copy.
    pub is_taken_back: bool,
    /// The lines of a block that are left out of both `wanted` and `actual`.
    pub secret_lines: SecretLines,
    /// Whether the output holds a secret that agentlay copied there.
    pub has_copied_secret: bool,
}

impl Case {
    pub fn new(output: Output, receipt: Option<Receipt>) -> Self {
        Self {
            wanted: match &output.wanted {
                crate::produce::Wanted::Content(bytes) => Some(bytes.clone()),
                crate::produce::Wanted::Pinned(content) => {
                    content.as_ref().map(|it| it.bytes.clone())
                }
                crate::produce::Wanted::Seed(text) => Some(text.as_bytes().into()),
                _ => None,
            },
            output,
            actual: Actual::Missing,
            receipt,
            found: Found::NOTHING,
            switch: Switch::Unavailable,
            restores: false,
            is_in_deleted_skill: false,
            is_taken_back: false,
            secret_lines: SecretLines::default(),
            has_copied_secret: false,
        }
    }

    pub fn content(&self) -> Option<&Bytes> {
        match &self.actual {
            Actual::Present { content, .. } => Some(content),
            _ => None,
        }
    }

    pub fn has_additions(&self) -> bool {
        matches!(
            self.actual,
            Actual::Present {
                has_additions: true,
                ..
            }
        )
    }

    pub fn is_outdated(&self) -> bool {
        matches!(
            self.actual,
            Actual::Present {
                is_outdated: true,
                ..
            }
        )
    }

    pub fn is_in_step(&self) -> bool {
        self.wanted.is_some() && self.wanted.as_ref() == self.content()
    }

    /// Returns the provenance that the producer gave, or else the one in the receipt.
    pub fn provenance(&self) -> Option<&Provenance> {
        let received = self.receipt.as_ref().map(|receipt| &receipt.provenance);
        self.output.provenance.as_ref().or(received)
    }

    pub fn pin(&self) -> Option<&Pin> {
        self.provenance()?.pin()
    }

    /// The digest of what agentlay put there, if its receipt has one.
    pub fn received_digest(&self) -> Option<&str> {
        match &self.receipt.as_ref()?.provenance {
            Provenance::Pinned(Pin { digest, .. }) | Provenance::Guard { digest, .. } => {
                Some(digest)
            }
            _ => None,
        }
    }

    pub fn is_adopted(&self) -> bool {
        self.receipt.as_ref().is_some_and(Receipt::is_adopted)
    }

    /// Whether the output is the main file of a skill's copy that was there before agentlay.
    pub fn is_an_adopted_skill(&self) -> bool {
        let Target { path, part } = &self.output.target;
        self.is_adopted()
            && *part == Part::File
            && path.name() == SKILL_FILE
            && matches!(self.provenance(), Some(Provenance::Copy { .. }))
    }

    pub fn is_switched_off(&self) -> bool {
        self.receipt
            .as_ref()
            .is_some_and(|receipt| receipt.provenance.is_switched_off())
    }
}
