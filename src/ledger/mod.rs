//! Which outputs are agentlay's. This is the only module that knows where a pin or a receipt is stored.
//!
//! Pins are always in the lock. A receipt is stored where its output lives: in the lock if git would show the output,
//! and otherwise in the local record.

mod branches;
pub mod lock;
mod merge;
mod migrate;
pub mod record;
pub mod recovery;
mod texts;

pub use branches::Branches;
pub use lock::{LOCK_PATH, Lock};
pub use record::Record;

use crate::disk::Tree;
use crate::document::{Document, keys::canonical};
use crate::hosts::Hosts;
use crate::hosts::settings_of;
use crate::model::{Bytes, Pin, digest};
use crate::model::{Part, Pins, Provenance, Receipt, Receipts, RelPath, Target};
use crate::text::Text;
use crate::text::normalized_text;
use record::RecordKey;

/// The facts about a checkout that are needed to read and write the lock and the local record.
#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub tree: &'a Tree,
    pub hosts: &'a Hosts,
    /// The ids of the hosts whose own files are sources.
    pub from: &'a [String],
    /// Whether the set-up is `--local`.
    pub is_local: bool,
}

impl Checkout<'_> {
    /// Whether an output at this path stays on this machine, because it is at home, ignored or `--local`.
    pub fn hides(&self, path: &RelPath) -> bool {
        let tree = self.tree;
        let is_hidden =
            |real: RelPath| tree.is_private(&real) || self.is_local && !tree.cannot_hide(&real);
        tree.home.is_some() || is_hidden(tree.resolve(path).unwrap_or_else(|_| path.clone()))
    }

    /// Reads the lock from a commit.
    pub fn lock_at(&self, commit: &str) -> Option<Lock> {
        let bytes = self
            .tree
            .git
            .read_at(commit, &RelPath::from_trusted(LOCK_PATH))?;
        lock::parse_plain(&Text::lf_of(&bytes)?, self.hosts).ok()
    }

    /// Whether a file or a server on disk is exactly the pinned version.
    pub fn holds(&self, target: &Target, pin: &Pin) -> bool {
        let is_it = |bytes: Bytes| {
            pin.is_behind_pointer(&target.path, &bytes)
                || self.digest_in(target, &bytes).as_ref() == Some(&pin.digest)
        };
        self.read(&target.path).is_some_and(is_it)
    }

    /// Returns the digest of a whole file, or of one server in it, given the file's bytes.
    fn digest_in(&self, target: &Target, bytes: &[u8]) -> Option<String> {
        let Part::Server(name) = &target.part else {
            return Some(digest(bytes));
        };
        let key = settings_of(self.hosts, &target.path)?.1.servers_key?;
        let document = Document::parse(&target.path, Text::lf_of(bytes)?).ok()?;
        Some(digest(
            canonical(document.data.get(key)?.get(name)?).as_bytes(),
        ))
    }

    fn digest_at(&self, commit: &str, target: &Target) -> Option<String> {
        self.digest_in(target, &self.tree.git.read_at(commit, &target.path)?)
    }

    fn read(&self, path: &RelPath) -> Option<Bytes> {
        let content = self.tree.read(&self.tree.resolve(path).ok()?).ok()??;
        Some(content.bytes)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    pub pins: Pins,
    receipts: Receipts,
}

impl Ledger {
    /// Combines all receipts of the lock and the local record. This does not call git, and is accurate enough for a
    /// command that writes nothing.
    pub fn for_reading(lock: &Lock, local: Receipts) -> Self {
        let mut ledger = lock.ledger.clone();
        ledger.receipts.extend(local);
        ledger
    }

    /// Returns the ledger for this checkout. A hidden output's receipt comes from the local record, and any other
    /// receipt from the lock.
    pub fn of_checkout(lock: &Lock, record: &Record, checkout: Checkout) -> Self {
        let mut ledger = lock.ledger.clone();
        if checkout.tree.home.is_none() {
            ledger.list_folders(checkout.tree);
        }

        // A receipt in the lock does not count for a hidden output, unless this checkout wrote the output before
        // it became hidden.
        ledger.receipts.retain(|target, _| {
            !checkout.hides(&target.path)
                || !record.local.receipts.contains_key(target)
                    && record.has(&RecordKey::Output(target.clone()))
        });
        for (target, receipt) in &record.local.receipts {
            if checkout.hides(&target.path)
                || ledger.get(target).is_none() && has_come_to_light(checkout, record, target)
            {
                ledger.put(target, receipt.clone());
            }
        }
        recovery::during_merge(&mut ledger, checkout);
        ledger
    }

    /// Lists the folders of the outputs ahead of time. They are listed later anyway, and a cached listing saves one
    /// system call for each file.
    pub fn list_folders(&self, tree: &Tree) {
        let mut folders: Vec<RelPath> = self.receipts.keys().map(|it| it.path.parent()).collect();
        folders.dedup();
        for folder in &folders {
            _ = tree.resolve(folder).and_then(|real| tree.list(&real));
        }
    }

    /// Divides the ledger into what the lock holds and the receipts that the local record holds.
    pub fn split(&self, checkout: Checkout) -> (Self, Receipts) {
        let (local, shared): (Receipts, Receipts) = self
            .receipts
            .iter()
            .map(|(target, receipt)| (target.clone(), receipt.clone()))
            .partition(|(target, _)| checkout.hides(&target.path));
        // For a file that git shows, the lock's one entry is both the pin and the receipt.
        let mut pins = self.pins.clone();
        pins.files.retain(|target, _| checkout.hides(&target.path));
        for (target, receipt) in &shared {
            if let Some(pin) = receipt.provenance.pin() {
                pins.files.insert(target.clone(), pin.clone());
            }
        }
        let lock = Self {
            pins,
            receipts: shared,
        };
        (lock, local)
    }

    pub fn get(&self, target: &Target) -> Option<&Receipt> {
        self.receipts.get(target)
    }

    /// What the whole file at `path` was made from, if it is an output.
    pub fn of_file(&self, path: &RelPath) -> Option<&Provenance> {
        Some(&self.get(&Target::file(path))?.provenance)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Target, &Receipt)> {
        self.receipts.iter()
    }

    /// The receipts for a file and for its parts.
    pub fn in_file(&self, path: &RelPath) -> impl Iterator<Item = (&Target, &Receipt)> {
        self.receipts
            .range(Target::file(path)..)
            .take_while(move |(target, _)| target.path == *path)
    }

    pub fn below(&self, folder: &RelPath) -> impl Iterator<Item = (&Target, &Receipt)> {
        self.receipts
            .range(Target::file(folder)..)
            .take_while(|(target, _)| target.path.as_str().starts_with(folder.as_str()))
            .filter(|(target, _)| target.path.inside(folder.as_str()).is_some())
    }

    /// Each copy of a skill's file, with its source and its receipt.
    pub fn copies(&self) -> impl Iterator<Item = (&RelPath, &RelPath, &Receipt)> {
        self.iter()
            .filter_map(|(target, receipt)| match &receipt.provenance {
                Provenance::Copy { of } => Some((&target.path, of, receipt)),
                _ => None,
            })
    }

    pub fn put(&mut self, target: &Target, receipt: Receipt) {
        self.receipts.insert(target.clone(), receipt);
    }

    pub fn remove(&mut self, target: &Target) -> Option<Receipt> {
        self.receipts.remove(target)
    }

    /// Moves the receipts for a file's parts along with a file that was renamed.
    pub fn follow_rename(&mut self, old: &RelPath, new: &RelPath) {
        let parts: Vec<Target> = self.in_file(old).map(|(part, _)| part.clone()).collect();
        for target in parts {
            if let Some(receipt) = self.remove(&target) {
                self.put(&Target::new(new, target.part), receipt);
            }
        }
    }
}

/// Whether an output that used to be hidden is still the one that this checkout wrote. A pull can put a teammate's own
/// file in its place, because git overwrites an ignored file.
fn has_come_to_light(checkout: Checkout, record: &Record, target: &Target) -> bool {
    if !checkout.tree.git.tracks(&target.path) {
        return true;
    }
    let receipt = record.local.receipts.get(target);
    let source = receipt.and_then(|receipt| receipt.provenance.source());
    let is_as_written = || {
        let last = record.last_write(target);
        let now = checkout.read(&target.path);
        last.zip(now)
            .is_some_and(|(last, now)| last.is(&normalized_text(&now)))
    };
    !record.local.is_local
        && source.is_none_or(|source| checkout.read(source).is_some())
        && (target.part != Part::File || is_as_written())
}
