//! Reading a merged settings file by its two branches. Git merges by line, so it can give one server the lines of
//! another, or keep a server that one branch removed. Neither is an edit.

use crate::document::json::members;
use crate::document::keys::canonical;
use crate::document::{Document, SlotEdit, Splice};
use crate::hosts::settings_of;
use crate::ledger::{Branches, Ledger};
use crate::model::guard::Slot;
use crate::model::{Part, Provenance, Receipt, RelPath, Target};
use crate::produce::servers::Servers;
use crate::produce::{OnEdit, Output, Producer, Wanted};
use crate::project::{Inputs, Revision};
use crate::text::{Text, conflict};
use serde_json::Value;
use std::collections::BTreeSet;

/// The file as one branch has it.
struct Side<'a> {
    tip: &'a str,
    ledger: &'a Ledger,
    document: Document,
    /// The file's servers, without agentlay's guards in them.
    servers: Value,
    /// The servers that have a comment.
    annotated: BTreeSet<String>,
}

pub struct Sides<'a> {
    inputs: &'a Inputs<'a>,
    path: &'a RelPath,
    key: &'static str,
    sides: [Side<'a>; 2],
    producer: Servers,
}

/// Returns the two versions that a file's conflict markers give, if both parse.
pub fn marked_versions(path: &RelPath, text: &str) -> Option<[Document; 2]> {
    let [ours, theirs] = conflict::sides(text).map(|side| Document::parse(path, side).ok());
    Some([ours?, theirs?])
}

/// Returns the document after all of the edits, or `None` if one of them fails.
pub fn edited(document: &Document, edits: &[SlotEdit]) -> Option<Document> {
    let mut result = document.clone();
    let is_made = result.apply(edits).iter().all(Result::is_ok);
    is_made.then_some(result)
}

/// Returns the document without the guards that these receipts name.
pub fn without_guards<'r>(
    receipts: impl Iterator<Item = (&'r Target, &'r Receipt)>,
    document: &Document,
) -> Option<Document> {
    let removal = |(target, receipt): (&Target, &Receipt)| match &target.part {
        Part::Guard(slot) if document.get(slot).is_some() => Some((
            slot.clone(),
            Splice::Empty(receipt.found.containers().saturating_sub(1)),
        )),
        _ => None,
    };
    edited(document, &Vec::from_iter(receipts.filter_map(removal)))
}

impl<'a> Sides<'a> {
    pub fn of(inputs: &'a Inputs<'a>, branches: &'a Branches, path: &'a RelPath) -> Option<Self> {
        let git = &inputs.project.tree.git;
        let key = settings_of(&inputs.project.world.hosts, path)?
            .1
            .servers_key?;
        let side = |(tip, ledger): (&'a str, &'a Ledger)| {
            let text = match git.read_at(tip, path) {
                Some(bytes) => Text::lf_of(&bytes)?,
                None if path.extension() == Some("toml") => String::new(),
                None => "{}".into(),
            };
            let document = Document::parse(path, text).ok()?;
            let plain = without_guards(ledger.in_file(path), &document)?;
            let names = Vec::from_iter(members(&plain.data[key]).map(|(name, _)| name.as_str()));
            let annotated = plain.annotated(key, &names).into_iter();
            Some(Side {
                annotated: annotated.map(str::to_owned).collect(),
                servers: plain.data[key].clone(),
                tip,
                ledger,
                document,
            })
        };
        let [ours, theirs] = branches.sides().map(side);
        Some(Self {
            inputs,
            path,
            key,
            sides: [ours?, theirs?],
            producer: Servers::default(),
        })
    }

    fn is_auto_merged(&self, text: &str) -> bool {
        let merged = self.inputs.project.tree.git.auto_merged(self.path);
        merged.is_some_and(|bytes| Text::lf_of(&bytes).as_deref() == Some(text))
    }

    /// Mends a file without conflict markers, if it is one side of its conflict or is exactly what git merged.
    pub fn of_merged(&self, text: &str) -> Option<Document> {
        let document = Document::parse(self.path, text.to_owned()).ok()?;
        let sides = self.inputs.project.tree.git.conflict_sides(self.path);
        let is_a_side = sides
            .iter()
            .any(|bytes| Text::lf_of(bytes).as_deref() == Some(text));
        let is_gits =
            is_a_side || self.is_auto_merged(text) && self.keeps_edits_in_place([&document; 2])?;
        is_gits.then(|| self.mended(&document))?
    }

    /// Returns the two versions of a conflicted file, or `None` if only a person can tell whose lines are whose.
    pub fn of_conflict(&self, text: &str) -> Option<[Document; 2]> {
        let marked = marked_versions(self.path, text);
        if !self.is_auto_merged(text) {
            let [ours, theirs] = marked?;
            let is_whole = self.has_whole_servers(&ours)? && self.has_whole_servers(&theirs)?;
            return is_whole.then_some([ours, theirs]);
        }
        // The markers need not divide the file into two versions that parse.
        let [ours, theirs] =
            marked.unwrap_or_else(|| self.sides.each_ref().map(|side| side.document.clone()));
        self.keeps_edits_in_place([&ours, &theirs])?.then_some(())?;
        let (ours, theirs) = (self.mended(&ours)?, self.mended(&theirs)?);
        let doubled = members(&theirs.data[self.key])
            .filter(|(name, _)| {
                ours.data[self.key].get(name).is_some() && self.unedited(name).is_some()
            })
            .map(|(name, _)| (Slot::key(&[self.key, name]), Splice::RemoveEntry(0)));
        let theirs = edited(&theirs, &Vec::from_iter(doubled))?;
        Some([ours, theirs])
    }

    /// Returns a version's servers without the guards of either branch.
    fn servers_in(&self, document: &Document) -> Option<Value> {
        let [ours, theirs] = self
            .sides
            .each_ref()
            .map(|side| side.ledger.in_file(self.path));
        let plain = without_guards(theirs, &without_guards(ours, document)?)?;
        Some(plain.data[self.key].clone())
    }

    /// Whether each server in a version is exactly as one of the branches has it.
    fn has_whole_servers(&self, document: &Document) -> Option<bool> {
        let servers = self.servers_in(document)?;
        let is_whole = |(name, entry): (&String, &Value)| {
            let mut sides = self.sides.iter();
            sides.any(|side| side.servers.get(name) == Some(entry))
        };
        Some(members(&servers).all(is_whole))
    }

    /// Whether each edited server that only one branch has is intact in that branch's version. If it is not, git may have
    /// moved the edit into another server.
    fn keeps_edits_in_place(&self, versions: [&Document; 2]) -> Option<bool> {
        let [ours, theirs] = &self.sides;
        let mut is_kept = true;
        for ((side, other), version) in [(ours, theirs), (theirs, ours)].into_iter().zip(versions) {
            let merged = self.servers_in(version)?;
            is_kept &= members(&side.servers).all(|(name, entry)| {
                other.servers.get(name).is_some()
                    || merged.get(name) == Some(entry)
                    || self.unedited(name).is_some()
            });
        }
        Some(is_kept)
    }

    fn target(&self, name: &str) -> Target {
        Target::new(self.path, Part::Server(name.to_owned()))
    }

    /// Returns what a server's source gives at a revision, in the form in which entries are compared.
    fn expected(&self, name: &str, of: &Provenance, revision: Revision) -> Option<String> {
        let target = self.target(name);
        let output = Output::made_from(of.clone(), target, Wanted::Unknown, OnEdit::CarryBack);
        let files = self.inputs.files_at(revision);
        self.producer.recall(self.inputs, files, &output).expected
    }

    /// Returns where a server came from, if each branch that has it has exactly what agentlay wrote.
    fn unedited(&self, name: &str) -> Option<&Provenance> {
        let mut provenance = None;
        for side in &self.sides {
            let Some(entry) = side.servers.get(name) else {
                continue;
            };
            let receipt = side.ledger.get(&self.target(name))?;
            let expected = self.expected(name, &receipt.provenance, Revision::Commit(side.tip));
            if !receipt.is_translated()
                || side.annotated.contains(name)
                || expected != Some(canonical(entry))
            {
                return None;
            }
            provenance = Some(&receipt.provenance);
        }
        provenance
    }

    /// Whether the merged lock no longer names a guard, and no branch has kept it as the user's own.
    fn is_dropped(&self, target: &Target) -> bool {
        let is_the_users = |side: &Side| {
            matches!(&target.part, Part::Guard(slot) if side.document.get(slot).is_some())
                && side.ledger.get(target).is_none_or(Receipt::is_adopted)
        };
        self.inputs.ledger.get(target).is_none() && !self.sides.iter().any(is_the_users)
    }

    /// Takes out what neither branch edited and the merge left out of date, so that it is written afresh from the merged
    /// source. Returns `None` while that source cannot be read.
    fn mended(&self, document: &Document) -> Option<Document> {
        let (inputs, key) = (self.inputs, self.key);
        let mut document = document.clone();
        for side in &self.sides {
            let receipts = side.ledger.in_file(self.path);
            let dropped = receipts.filter(|(target, _)| self.is_dropped(target));
            document = without_guards(dropped, &document)?;
        }
        let mut edits = Vec::new();
        for (name, entry) in members(&self.servers_in(&document)?) {
            let Some(provenance) = self.unedited(name) else {
                continue;
            };
            inputs.document(provenance.source()?).ok()?;
            // The engine updates the checked-out branch's entry in place, if the receipt still names its keys.
            let (ours, target) = (&self.sides[0], self.target(name));
            let is_known = inputs.ledger.get(&target).is_some_and(|receipt| {
                ours.servers.get(name) == Some(entry) && ours.ledger.get(&target) == Some(receipt)
                    || self.expected(name, provenance, Revision::Draft) == Some(canonical(entry))
            });
            if !is_known {
                edits.push((Slot::key(&[key, name]), Splice::RemoveEntry(0)));
            }
        }
        edited(&document, &edits)
    }
}
