//! The sweep: what becomes of an output that has a receipt, and that no producer wants any more.

use super::damage::is_blank;
use crate::catalog::presence::{Elsewhere, elsewhere, is_in_dotfiles};
use crate::catalog::{place_of, skills};
use crate::hosts::guard_dialect_of;
use crate::hosts::settings_of;
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::Record;
use crate::ledger::record::RecordKey;
use crate::model::guard::Slot;
use crate::model::{Code, Finding, Part, Provenance, Receipt, RelPath, Root, Target};
use crate::produce::narrowing::limits_server;
use crate::produce::{OnEdit, Output, Producer, Production, Wanted};
use crate::project::Inputs;
use std::collections::HashSet;

/// What has become of an output's source.
enum SourceState {
    /// The source exists but no longer produces this output, or the output never had a source.
    Present,
    Deleted,
    /// The source is not in this checkout, but may be in another. There is a finding if the source is unlikely to come
    /// back by itself.
    Elsewhere(Option<Finding>),
    /// The source cannot be read or parsed. There is a finding if nothing else reports the damage.
    Damaged(Option<Finding>),
}

struct Sweep<'a> {
    inputs: &'a Inputs<'a>,
    record: &'a Record,
    left_servers: &'a [String],
    production: &'a Production,
}

/// Adds an output for each of the producer's receipts that the producer no longer lists.
pub fn add_leftovers(engine: &super::Engine, producer: &dyn Producer, production: &mut Production) {
    let inputs = &engine.inputs;
    leave_deleted_sources(engine, production);
    let named: HashSet<&Target> = production
        .outputs
        .iter()
        .map(|output| &output.target)
        .collect();
    let is_left_over = |(target, receipt): &(&Target, &Receipt)| {
        producer.makes(&receipt.provenance) && !named.contains(target)
    };
    let sweep = Sweep {
        inputs,
        record: &engine.record,
        left_servers: &engine.left_servers,
        production,
    };
    let mut findings = Vec::new();
    let leftovers = inputs.ledger.iter().filter(is_left_over);
    let mut outputs: Vec<Output> = leftovers
        .map(|(target, receipt)| sweep.output(target, receipt, &mut findings))
        .collect();
    // Removing the parts of a file in reverse order restores the file's original layout.
    outputs.reverse();
    production.outputs.splice(0..0, outputs);
    production.findings.extend(findings);
}

/// Drops the outputs that would make a skill again from its copy, if the record shows that this checkout had the skill.
/// Only an ignored source is still restored, because git deletes those without the user's choosing them.
fn leave_deleted_sources(engine: &super::Engine, production: &mut Production) {
    let was_deleted = |output: &Output| {
        let main = Target::file(&output.folder.child(SKILL_FILE));
        let Some(Provenance::Copy { of }) = &output.provenance else {
            return false;
        };
        matches!(output.wanted, Wanted::InSource)
            && engine.record.has(&RecordKey::Output(main))
            && !engine.inputs.project.tree.is_ignored(of)
    };
    production.outputs.retain(|output| !was_deleted(output));
}

fn is_within(folders: &HashSet<RelPath>, path: &RelPath) -> bool {
    !folders.is_empty() && path.ancestors().iter().any(|above| folders.contains(above))
}

impl Sweep<'_> {
    fn output(&self, target: &Target, receipt: &Receipt, findings: &mut Vec<Finding>) -> Output {
        let provenance = &receipt.provenance;
        let is_served = is_within(&self.production.served, &target.path);
        let is_server = matches!(provenance, Provenance::Server { .. });
        let source = provenance.source().map_or(SourceState::Present, |source| {
            self.source(target, source, is_served)
        });
        let is_spared = self.inputs.wants_core && is_within(&self.production.unknown, &target.path);
        let is_banned = provenance
            .source()
            .is_some_and(|source| self.production.banned.contains(source));
        let mut on_edit = OnEdit::Refuse;
        let wanted = match source {
            _ if is_spared && target.part == Part::File => Wanted::Unknown,
            SourceState::Elsewhere(finding) | SourceState::Damaged(finding) if is_served => {
                findings.extend(finding);
                Wanted::Unknown
            }
            _ if self
                .left_servers
                .iter()
                .any(|name| limits_server(self.inputs, target, name)) =>
            {
                Wanted::Released(Some("a rule in it limits a server that stays"))
            }
            SourceState::Elsewhere(_) if target.part == Part::File => {
                Wanted::Released(Some("its source is not in this checkout"))
            }
            SourceState::Damaged(_) if !matches!(target.part, Part::Guard(_)) => {
                Wanted::Released(Some("its source is empty or cannot be read"))
            }
            // The user wrote this output and git has no copy of it, so it must survive when a teammate
            // deletes its source.
            _ if receipt.is_adopted()
                && !provenance.is_switched_off()
                && self.is_hidden(target) =>
            {
                Wanted::Released(
                    is_served.then_some("you had it before agentlay, and git has no copy of it"),
                )
            }
            _ if is_served && is_server => Wanted::Inactive { is_banned: false },
            SourceState::Present if is_served && is_banned && !receipt.is_adopted() => {
                Wanted::Inactive { is_banned }
            }
            SourceState::Deleted if is_served => {
                // If this file stayed in a source folder, it would bring the deleted source back. So `sync` asks
                // about an edit in it.
                if self.is_among_sources(target) {
                    on_edit = OnEdit::CarryBack;
                }
                Wanted::Absent
            }
            _ if receipt.is_adopted() && is_server => {
                Wanted::Released(Some("a server in it was there before agentlay"))
            }
            _ if receipt.is_adopted() => Wanted::Released(None),
            _ => self
                .reason_to_stay(target, receipt)
                .map_or(Wanted::Absent, |why| Wanted::Released(Some(why))),
        };
        Output::made_from(provenance.clone(), target.clone(), wanted, on_edit)
    }

    fn source(&self, target: &Target, source: &RelPath, is_served: bool) -> SourceState {
        let Self { inputs, .. } = self;
        match inputs.draft.read(source) {
            // An empty TOML or Markdown file is valid, so `decide` asks whether it was emptied on purpose. An empty
            // JSON file is never valid.
            Ok(Some(file)) if is_blank(&file.bytes) && !is_served && !self.is_blank_too(target) => {
                SourceState::Damaged(Some(empty_source(source)))
            }
            _ if is_within(&self.production.unknown, source) => SourceState::Damaged(None),
            Ok(Some(file))
                if is_blank(&file.bytes)
                    && matches!(source.extension(), Some("json" | "jsonc"))
                    && target.part != Part::File =>
            {
                SourceState::Damaged(Some(empty_source(source)))
            }
            Err(error) if error.may_hide_a_file() => {
                SourceState::Damaged(Some(error.finding(source)))
            }
            Ok(None) if inputs.files().is_left_out(source) => SourceState::Elsewhere(None),
            Ok(None) if inputs.draft.is_removed(source) => SourceState::Deleted,
            Ok(None) => self.missing_source(target, source),
            _ => SourceState::Present,
        }
    }

    fn is_blank_too(&self, target: &Target) -> bool {
        let file = self.inputs.draft.get(&target.path);
        file.is_none_or(|file| is_blank(&file.bytes))
    }

    fn missing_source(&self, target: &Target, source: &RelPath) -> SourceState {
        let Self { inputs, .. } = self;
        let tree = &inputs.project.tree;
        // An output is recorded only while its source exists, so a recorded text proves that this checkout once
        // had the source.
        let was_here = self.record.has(&RecordKey::Output(target.clone()));
        if target.part != Part::File {
            let is_elsewhere = tree.is_ignored(source) && !(was_here && self.is_hidden(target));
            return if is_elsewhere {
                SourceState::Elsewhere(None)
            } else {
                SourceState::Deleted
            };
        }
        // A pinned source with a receipt was installed in this checkout, so it has been deleted since.
        if inputs.ledger.of_file(source).is_some() {
            return SourceState::Deleted;
        }
        let entry_folder = place_of(&inputs.project.world.hosts, source)
            .and_then(|(host, kind, _)| host.facts().entry_folder(kind))
            .map(|entries| RelPath::from_trusted(entries.folder));
        let folder = entry_folder.unwrap_or_else(|| skills::folder_of(source).parent());
        match elsewhere(inputs, &folder, source) {
            None => SourceState::Deleted,
            Some(Elsewhere::Ignored) if was_here && self.is_hidden(target) => SourceState::Deleted,
            Some(Elsewhere::Ignored) => SourceState::Elsewhere(None),
            // `git clean` deletes an uncommitted source and leaves its ignored copies, so this counts as a deletion. It
            // does not count if the host's whole folder is missing, or at home, where git could not restore the text.
            Some(Elsewhere::FolderMissing)
                if was_here
                    && inputs.root == Root::Project
                    && (inputs.draft.node(&folder.parent()).is_some()
                        || self.is_hidden(target)) =>
            {
                SourceState::Deleted
            }
            // Git removes a folder of a dotfiles repository together with its last file.
            Some(_) if was_here && is_in_dotfiles(inputs, &folder) => SourceState::Deleted,
            Some(Elsewhere::FolderMissing | Elsewhere::Unlinked) => {
                let message = format!(
                    "the folder of {source} is missing, so the files that were made from it stay"
                );
                let fix = format!(
                    "restore {source}, or, if you meant to delete it, create the folder {folder} and run `agentlay sync`"
                );
                SourceState::Elsewhere(Some(Finding::new(
                    Code::NotCheckedOut,
                    source,
                    message,
                    fix,
                )))
            }
        }
    }

    fn is_hidden(&self, target: &Target) -> bool {
        let inputs = self.inputs;
        inputs.root == Root::Project && inputs.checkout().hides(&target.path)
    }

    fn is_among_sources(&self, target: &Target) -> bool {
        let place = place_of(&self.inputs.project.world.hosts, &target.path);
        target.part == Part::File && place.is_none_or(|(host, ..)| self.inputs.is_source(host))
    }

    fn limits_a_stranded_server(&self, path: &RelPath, slot: &Slot) -> bool {
        let place = settings_of(&self.inputs.project.world.hosts, path);
        let (Some((host, settings)), [key, ..]) = (place, slot.holders()) else {
            return false;
        };
        host.facts().is_custom && settings.servers_key != Some(key.as_str())
    }

    fn reason_to_stay(&self, target: &Target, receipt: &Receipt) -> Option<&'static str> {
        let Self { inputs, .. } = self;
        let tree = &inputs.project.tree;
        match (&receipt.provenance, &target.part) {
            (Provenance::Copy { of }, _)
                if tree.is_private(of) && !tree.is_private(&target.path) =>
            {
                Some("its source is not under version control here")
            }
            (_, Part::Guard(slot)) if self.limits_a_stranded_server(&target.path, slot) => Some(
                "it limits a server under a key that its host's file no longer names; delete that server",
            ),
            (_, Part::Guard(slot)) if receipt.found.containers() <= slot.holders().len() => {
                let dialect = guard_dialect_of(&inputs.project.world.hosts, &target.path)?;
                dialect.must_stay(slot, &inputs.document(&target.path).ok()??.1.data)
            }
            _ => None,
        }
    }
}

fn empty_source(source: &RelPath) -> Finding {
    let message = format!("{source} is empty and may be damaged, so the outputs made from it stay");
    let fix = "restore the file, or delete it to remove those outputs too";
    Finding::new(Code::EntryBroken, source, message, fix)
}
