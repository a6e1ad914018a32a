//! Acting on a round's decisions: writing and removing outputs, and keeping their receipts.

use super::case::{Actual, Case};
use super::decide::{Decision, Doubt};
use super::round::{self, Judged, Round};
use super::{Engine, Mode, Outcome, question, remarks};
use crate::catalog::skills;
use crate::disk::Order;
use crate::ledger::record::RecordKey;
use crate::model::{Finding, Found, Part, Pin, Provenance, Receipt, Supplier, Target, digest};
use crate::produce::{Edit, OnEdit, Output, Producer, Rewrite, Wanted};
use crate::text::merge::{self, Collision};
use crate::text::{is_blank, normalized_text};
use std::collections::HashSet;

impl Judged {
    pub fn edit(&self) -> Option<Edit<'_>> {
        match &self.decision {
            Decision::Write => self.case.wanted.as_ref().map(Edit::Put),
            Decision::WriteMerged(text) => Some(Edit::PutMerged(text)),
            Decision::MoveOut(own) => Some(Edit::MoveOut(own)),
            Decision::Remove => Some(Edit::TakeOut),
            Decision::Disown => Some(Edit::Unwrap),
            _ => None,
        }
    }
}

/// Whether two neighbouring decisions go into one write of their file, so that the file is parsed once for all.
fn are_written_together(one: &Judged, next: &Judged) -> bool {
    let [first, second] = [one, next].map(|judged| &judged.case.output.target);
    let are_alike =
        one.decision == next.decision && matches!(one.decision, Decision::Write | Decision::Remove);
    first.path == second.path
        && match (&first.part, &second.part) {
            (Part::Import(_), Part::Import(_)) => are_alike,
            (part, _) => part.is_setting(),
        }
}

impl Engine<'_> {
    /// Returns whether the draft changed.
    pub(super) fn act(&mut self, producer: &dyn Producer, round: &mut Round) -> bool {
        round.is_acted_on = true;
        let outcome = &mut round.outcome;
        let mut has_changed = false;
        for file in round.decisions.chunk_by(are_written_together) {
            let (mut edited, others): (Vec<&Judged>, Vec<&Judged>) =
                file.iter().partition(|judged| judged.edit().is_some());
            // A watcher never writes a server. Nobody has reviewed what a pull brought in, and some hosts start a
            // server without asking.
            let starts_a_server = |judged: &mut &Judged| {
                self.mode == Mode::Watch
                    && judged.decision == Decision::Write
                    && matches!(judged.case.output.target.part, Part::Server(_))
            };
            outcome.findings.extend(
                edited
                    .extract_if(.., starts_a_server)
                    .map(|judged| remarks::drift(producer, &judged.case)),
            );
            for judged in others {
                self.leave(producer, judged, outcome);
            }
            let result = match edited.first() {
                None => continue,
                Some(first) if first.case.output.target.part.is_setting() => {
                    self.edit_settings(producer, &edited, outcome)
                }
                Some(_) => self.edit_file(producer, &edited),
            };
            match result {
                Ok(any) => has_changed |= any,
                Err(finding) => {
                    outcome.is_refused |=
                        finding.is_error() && finding.code != producer.stale_code();
                    outcome.findings.push(finding);
                }
            }
        }
        outcome
            .findings
            .extend(question::unavailable(&round.decisions));
        has_changed
    }

    /// Applies a decision that writes no file.
    fn leave(&mut self, producer: &dyn Producer, judged: &Judged, outcome: &mut Outcome) {
        let case = &judged.case;
        match &judged.decision {
            Decision::Keep => self.receive(case, case.found),
            Decision::Adopt => self.receive(case, Found::Adopted),
            Decision::StayDeleted => {
                self.receive(case, case.found);
                outcome.findings.extend(remarks::deleted_payload(case));
            }
            Decision::Taken => outcome
                .findings
                .extend(producer.taken(&self.inputs, &case.output)),
            Decision::Moved => {
                self.release(&case.output.target);
                self.plan.findings.extend(remarks::kept(judged));
            }
            Decision::Linked => {
                self.release(&case.output.target);
                outcome.findings.extend(round::linked(case));
            }
            Decision::ManagedEdited => {
                outcome.is_refused = true;
                outcome
                    .findings
                    .push(question::managed_edit(case, &self.carried_edits));
            }
            Decision::Ask(doubt, collision) => self.ask(producer, case, doubt, collision, outcome),
            _ => {}
        }
    }

    fn ask(
        &mut self,
        producer: &dyn Producer,
        case: &Case,
        doubt: &Doubt,
        collision: &Collision,
        outcome: &mut Outcome,
    ) {
        if let Some(pin) = case.pin().filter(|_| *doubt != Doubt::BecomesManaged) {
            // A pack's new file collides with one of the user's. Its receipt gets the digest of an empty file, so the
            // user's file counts as an edit and the question stays open.
            if case.receipt.is_none() {
                let provenance = Provenance::Pinned(self.left_open(pin));
                self.inputs.ledger.put(
                    &case.output.target,
                    Receipt {
                        provenance,
                        found: case.found,
                    },
                );
            }
            let is_pinned = self.lock.ledger.pins.files.get(&case.output.target) == Some(pin);
            return outcome
                .findings
                .push(question::kept_file(case, doubt, collision, is_pinned));
        }
        outcome.questions += 1;
        if self.is_checking() && !matches!(doubt, Doubt::ConflictMarkers(_)) {
            outcome.findings.push(remarks::drift(producer, case));
        }
        // Without any history, `check` knows only that the two differ, so it reports the drift and not the question.
        if !self.is_checking() || *doubt != Doubt::NoRecord {
            outcome.findings.push(question::finding(
                &self.inputs,
                producer,
                case,
                doubt,
                collision,
                &self.carried_edits,
            ));
        }
    }

    fn left_open(&self, pin: &Pin) -> Pin {
        let mut supplier = pin.supplier.clone();
        if let Supplier::Pack { name, commit, .. } = &mut supplier {
            let before = self.lock.ledger.pins.packs.get(name);
            *commit = before
                .and_then(|pack| pack.commit.clone())
                .or(commit.take());
        }
        Pin {
            supplier,
            digest: digest(b""),
        }
    }

    /// Gives an output its receipt. If it already has one, that receipt's `found` is kept.
    pub(super) fn receive(&mut self, case: &Case, found: Found) {
        let Some(provenance) = &case.output.provenance else {
            return;
        };
        let found = match &case.receipt {
            _ if case.output.is_adopted => Found::Adopted,
            Some(old) if case.actual == Actual::Missing && !old.is_adopted() => {
                old.found.min(found)
            }
            Some(old) => old.found,
            None => found,
        };
        if case
            .receipt
            .as_ref()
            .is_some_and(|old| old.found == found && old.provenance == *provenance)
        {
            return;
        }
        // A file that was taken for a source has turned out to be an output.
        if case.receipt.is_none()
            && case.actual != Actual::Missing
            && *provenance != Provenance::Skeleton
        {
            self.sources_changed();
        }
        let receipt = Receipt {
            provenance: provenance.clone(),
            found,
        };
        self.inputs.ledger.put(&case.output.target, receipt);
    }

    /// Removes an output's receipt and recorded text. Whatever is left on disk may then count as a source.
    pub(super) fn release(&mut self, target: &Target) {
        if self.inputs.ledger.remove(target).is_some() {
            self.sources_changed();
        }
        self.forget(RecordKey::Output(target.clone()));
        self.forget(RecordKey::Overwritten(target.clone()));
        self.forget(RecordKey::Removed(target.clone()));
        if target.part == Part::File {
            self.forget(RecordKey::Output(Target::new(&target.path, Part::RunBit)));
        }
    }

    /// Writes a whole file or a block, or several import blocks of one file.
    fn edit_file(&mut self, producer: &dyn Producer, all: &[&Judged]) -> Result<bool, Finding> {
        let edits: Vec<(&Output, Edit)> = all
            .iter()
            .filter_map(|judged| Some((&judged.case.output, judged.edit()?)))
            .collect();
        let (Some(Judged { case, .. }), Some(&(output, edit))) = (all.first(), edits.first())
        else {
            return Ok(false);
        };
        let rewrite = match &output.block {
            Some(block) if block.is_in_source && self.mode == Mode::Watch => {
                return Err(remarks::drift(producer, case));
            }
            Some(_) => producer.place(&self.inputs, &edits)?,
            None => self.whole_file(case, edit)?,
        };
        if let Edit::Put(_) = edit
            && let Some(new) = rewrite.as_ref().filter(|new| new.bytes.is_some())
            && let Some(objection) = self.inputs.draft.objection_to(&new.path)
        {
            return Err(objection);
        }
        for judged in all {
            if let Some(Edit::Put(bytes)) = judged.edit() {
                self.say_what_comes_back(judged, &normalized_text(bytes));
            }
        }
        let is_written = rewrite.map_or(Ok(false), |rewrite| self.put(rewrite))?;
        if is_written {
            let is_plain_put = matches!(edit, Edit::Put(_)) && case.pin().is_none();
            if !is_plain_put {
                self.sources_changed();
            } else if output.block.is_none() {
                self.derived_files.push(output.target.path.clone());
            }
        }
        for judged in all {
            self.account_for(producer, judged, is_written);
        }
        Ok(is_written)
    }

    /// Updates the ledger and the report for an edit that was made.
    pub(super) fn account_for(
        &mut self,
        producer: &dyn Producer,
        judged: &Judged,
        is_written: bool,
    ) {
        let case = &judged.case;
        let target = &case.output.target;
        self.answered += usize::from(judged.is_answered);
        if is_written {
            self.written.insert(target.clone());
            self.remember_overwritten(case);
            if !self.is_checking()
                && let Some(message) = remarks::deleted_in_copy(case)
                && self.record.has(&RecordKey::Output(target.clone()))
                && !self.inputs.project.tree.git.awaits_a_commit()
            {
                self.plan.messages.push(message);
            }
            let loses_a_secret = || {
                judged.decision == Decision::Write
                    && case.pin().is_none()
                    && case
                        .content()
                        .zip(case.wanted.as_ref())
                        .is_some_and(|(old, new)| crate::safety::secrets::is_taken_out(old, new))
            };
            if !self.is_checking() && (case.has_copied_secret || loses_a_secret()) {
                self.report(crate::safety::secrets::taken_out(target));
            }
            if !self.carried.contains_key(target) && self.is_checking() {
                self.drift(remarks::drift(producer, case));
            }
        }
        if let Some(alert) = remarks::overwritten(judged) {
            self.plan.alerts.push(alert);
            self.let_edits_give_way(&target.path);
        } else if judged.is_answered && case.pin().is_some() {
            self.let_edits_give_way(&target.path);
        }
        self.plan.findings.extend(remarks::kept(judged));
        if let (Part::Server(name), Decision::Disown, Some(_)) =
            (&target.part, &judged.decision, case.content())
            && !case.is_adopted()
        {
            self.left_servers.push(name.clone());
        }
        if case.wanted.is_some() && judged.decision != Decision::Disown {
            self.receive(case, case.found);
            self.settled.insert(target.clone(), case.wanted.clone());
            self.plan
                .alerts
                .extend(case.output.alert.clone().filter(|_| is_written));
        } else {
            self.release(target);
            if judged.decision == Decision::Remove {
                self.remember_removal(case);
            }
        }
    }

    fn whole_file(&self, case: &Case, edit: Edit) -> Result<Option<Rewrite>, Finding> {
        let draft = &self.inputs.draft;
        let output = &case.output;
        let path = &output.target.path;
        let why = remarks::why(case, edit);
        let in_its_encoding = |text: &str| {
            let format = self.inputs.text(path)?.unwrap_or_default();
            Ok::<_, Finding>(format.encode(text.trim_start_matches('\u{feff}')))
        };
        let source = output.sources.first();
        let source_bit = || Some(draft.get(source?)?.executable);
        let is_of_pack = case.pin().is_some_and(|pin| pin.pack().is_some());
        let order = if is_of_pack {
            Order::Source
        } else {
            Order::Derived
        };
        Ok(Some(match (edit, &output.wanted, case.provenance()) {
            (Edit::Unwrap | Edit::MoveOut(_), ..) => return Ok(None),
            (Edit::TakeOut, ..) => Rewrite {
                message: remarks::deleted_source(&self.inputs, case),
                ..Rewrite::removal(path, why)
            },
            (Edit::PutMerged(text), ..)
                if case
                    .content()
                    .is_some_and(|now| normalized_text(now) == text) =>
            {
                return Ok(None);
            }
            (Edit::PutMerged(text), ..) => Rewrite::new(path, in_its_encoding(text)?, order, why),
            (Edit::Put(_), _, None) => Rewrite {
                executable: source_bit(),
                ..Rewrite::new(
                    path,
                    draft.get(path).map(|file| file.bytes).unwrap_or_default(),
                    order,
                    why,
                )
            },
            (Edit::Put(bytes), Wanted::Pinned(Some(content)), _) if is_of_pack => Rewrite {
                bytes: Some(bytes.clone()),
                executable: Some(content.executable),
                ..Rewrite::new(path, [], order, why)
            },
            (Edit::Put(bytes), _, Some(Provenance::Copy { of })) => Rewrite {
                bytes: Some(bytes.clone()),
                executable: case.content().is_none().then(source_bit).flatten(),
                message: case
                    .content()
                    .filter(|copy| normalized_text(copy) == normalized_text(bytes))
                    .map(|_| {
                        format!(
                            "Line endings are never carried back, so {path} gets the line endings of {of}."
                        )
                    }),
                ..Rewrite::new(path, [], order, why)
            },
            (Edit::Put(bytes), ..) => {
                Rewrite::new(path, in_its_encoding(&normalized_text(bytes))?, order, why)
            }
        }))
    }

    /// Tells the user when a copy that was emptied or reverted gets the newer text again, since they may
    /// not expect that.
    pub(super) fn say_what_comes_back(&mut self, judged: &Judged, result: &str) {
        let case = &judged.case;
        let output = &case.output;
        let (Some(copy), Some(_), Some(source)) =
            (case.content(), &case.wanted, output.sources.first())
        else {
            return;
        };
        if self.is_checking()
            || self.settled.contains_key(&output.target)
            || output.on_edit != OnEdit::CarryBack
        {
            return;
        }
        let path = &output.target.path;
        let copy = normalized_text(copy);
        let brings_back_a_line = || {
            let last = self
                .record_of_writes()
                .last_write(&output.target)
                .unwrap_or_default()
                .bytes;
            let last = normalized_text(&last);
            let gone: HashSet<&str> = merge::lines_missing(&last, &copy).into_iter().collect();
            let returning = merge::lines_missing(result, &copy);
            returning.iter().any(|line| gone.contains(line))
        };
        if is_blank(&copy) {
            let place = match &output.target.part {
                Part::Import(from) => format!("The block for {from} in {path}"),
                _ => path.to_string(),
            };
            self.plan.messages.push(format!(
                "{place} was empty, so it is written again from {source}."
            ));
        } else if !judged.is_answered && brings_back_a_line() {
            let message = format!(
                "{path} lacked newer text, which has been added again. To remove that text, edit {source}."
            );
            self.plan.messages.push(message);
        }
    }

    /// Names the user's own files that are left in a pinned skill which this run removes.
    pub fn name_leftovers_of_skills(&mut self) {
        let draft = &self.inputs.draft;
        for (target, _) in self.lock.ledger.pins.files.iter() {
            let folder = skills::folder_of(&target.path);
            if target.path != folder.child(crate::hosts::skills::SKILL_FILE)
                || !draft.is_removed(&target.path)
            {
                continue;
            }
            for file in draft.files_below(&folder).unwrap_or_default() {
                let path = folder.child(&file);
                if !self
                    .lock
                    .ledger
                    .pins
                    .files
                    .contains_key(&Target::file(&path))
                    && !skills::is_cache(&self.inputs, &folder, &file)
                {
                    self.plan.findings.push(Finding::kept(
                        &path,
                        "you added it to a skill that is now removed",
                    ));
                }
            }
        }
    }
}
