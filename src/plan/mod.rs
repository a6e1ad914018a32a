//! The engine. Producers say which outputs they want. Only the engine looks at what is there, decides who owns it, and
//! edits the draft. Nothing here writes to the disk: the result is a `Plan`.

mod act;
mod bases;
mod carry;
mod case;
mod damage;
mod decide;
mod limits;
mod observe;
mod originals;
mod pinned_versions;
mod preference;
mod question;
mod records;
mod remarks;
mod round;
mod settings;
mod sweep;

pub use observe::slot_of;
pub use preference::Preference;

use crate::catalog::{self, Entry};
use crate::disk::Order;
use crate::ledger::recovery::Survivors;
use crate::ledger::{Lock, Record, record};
use crate::model::{Bytes, Carried, Content, Finding, Plan, Privacy, RelPath, SYNC, Target};
use crate::produce::{Producer, ProducerRole, Rewrite};
use crate::project::Inputs;
use crate::safety::carried::CarriedEdit;
use crate::safety::powers::Withheld;
use round::Round;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The most rounds in which one producer may write. A write can change what another output is made from, so one round
/// is not enough, but real projects settle within three.
const MAX_WRITING_ROUNDS: usize = 8;

/// Which decisions a command acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Like `Write`, and deleted pinned files are restored too.
    Restore,
    /// Each change is also reported as a finding.
    Check,
    /// No file that a person may have open is written.
    Watch,
}

pub struct Engine<'a> {
    pub inputs: Inputs<'a>,
    pub plan: Plan,
    /// The lock and the local record as the run found them.
    pub lock: Lock,
    pub record: Record,
    pub record_changes: record::Changes,
    mode: Mode,
    answer: Option<Preference>,
    /// The number of questions that `--prefer` has settled, and the number that are still open.
    pub answered: usize,
    pub open_questions: usize,
    /// Counts the changes to sources. A round that was judged before the last one is out of date.
    generation: usize,
    entries: Option<(usize, Arc<[Entry]>)>,
    /// The whole files that were written as outputs. A mirror can import one.
    derived_files: Vec<RelPath>,
    /// The servers that agentlay wrote, and that this run leaves to the user.
    left_servers: Vec<String>,
    /// The sources whose pinned version is not in this checkout. The outputs that are made from them are
    /// left unchanged.
    held_sources: HashSet<RelPath>,
    /// For each output, the text that this run found in step, wrote or carried, and that therefore holds no new edit.
    /// `None` means that any text counts as unedited.
    settled: HashMap<Target, Option<Bytes>>,
    written: HashSet<Target>,
    carried: HashMap<Target, (usize, Carried)>,
    pub carried_edits: Vec<CarriedEdit>,
    /// How many of those edits were confirmed before a one-off edit rewrote their sources.
    pub confirmed_edits: usize,
    /// The sources that this run wrote on the user's behalf, by creating or renaming an entry.
    pub authored: Vec<RelPath>,
    /// The outputs that are withheld, because an earlier draft of this run showed that they would have too many powers.
    pub withheld: Withheld,
    /// The files that an earlier draft of this run took for sources, although they are copies of a deleted one.
    pub survivors: Survivors,
    /// The journal's copy of the record's texts, if the record is gone. It serves only to recognise copies.
    cleaned_record: std::sync::OnceLock<Option<Record>>,
}

/// The findings and messages that remain to be reported once a producer's outputs are settled.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub messages: Vec<String>,
    pub read: Vec<RelPath>,
    pub has_written: bool,
    /// How many of the findings are questions.
    pub questions: usize,
    pub is_refused: bool,
}

/// One producer's part in a run.
struct Stage<'p> {
    producer: &'p dyn Producer,
    round: Round,
    /// The messages from the first round, which explain the producer's writes.
    messages: Option<Vec<String>>,
    writing_rounds: usize,
    has_written: bool,
}

impl<'a> Engine<'a> {
    pub fn new(inputs: Inputs<'a>, mode: Mode, answer: Option<Preference>) -> Self {
        Self {
            inputs,
            plan: Plan::default(),
            lock: Lock::default(),
            record: Record::default(),
            record_changes: record::Changes::default(),
            mode,
            answer,
            answered: 0,
            open_questions: 0,
            generation: 1,
            entries: None,
            derived_files: Vec::new(),
            left_servers: Vec::new(),
            held_sources: HashSet::new(),
            settled: HashMap::new(),
            written: HashSet::new(),
            carried: HashMap::new(),
            carried_edits: Vec::new(),
            confirmed_edits: 0,
            authored: Vec::new(),
            withheld: Withheld::default(),
            survivors: Survivors::default(),
            cleaned_record: Default::default(),
        }
    }

    /// The project's entries as the draft has them.
    pub fn entries(&mut self) -> Arc<[Entry]> {
        match &self.entries {
            Some((generation, entries)) if *generation == self.generation => entries.clone(),
            _ => {
                let entries: Arc<[Entry]> = catalog::project_entries(&self.inputs).into();
                self.entries = Some((self.generation, entries.clone()));
                entries
            }
        }
    }

    /// Marks the sources as changed, so that the entries and the rounds are computed again.
    pub fn sources_changed(&mut self) {
        self.generation += 1;
    }

    /// Runs the producers until their outputs need nothing more, so that a second run has nothing to do.
    pub fn converge<const N: usize>(
        &mut self,
        producers: [&dyn Producer; N],
    ) -> Result<[Outcome; N], Finding> {
        let mut stages = producers.map(|producer| Stage {
            producer,
            round: Round::default(),
            messages: None,
            writing_rounds: 0,
            has_written: false,
        });
        while self.step(&mut stages)? {}
        Ok(stages.map(|stage| {
            self.remember(&stage.round);
            Outcome {
                messages: stage.messages.unwrap_or_default(),
                has_written: stage.has_written,
                ..stage.round.outcome
            }
        }))
    }

    /// Takes the first step that changes anything. Every edit is carried back before any output is overwritten.
    fn step(&mut self, stages: &mut [Stage]) -> Result<bool, Finding> {
        for stage in stages.iter_mut() {
            let mut has_changed = false;
            match stage.producer.role() {
                // Installing a missing file overwrites nothing, and doing it first saves the other producers a round.
                ProducerRole::Supplies => {
                    self.refresh(stage);
                    has_changed = stage.round.only_installs(&self.inputs) && self.act_once(stage);
                }
                ProducerRole::Copies => loop {
                    self.refresh(stage);
                    if !self.carry(stage.producer, &mut stage.round)? {
                        break;
                    }
                    has_changed = true;
                },
                ProducerRole::Follows => {}
            }
            if has_changed {
                return Ok(true);
            }
        }
        Ok(stages.iter_mut().any(|stage| {
            self.refresh(stage);
            self.act_once(stage)
        }))
    }

    fn refresh(&mut self, stage: &mut Stage) {
        if !stage.round.is_current(self) {
            // The old round is freed first, since a large mirror would otherwise be held twice.
            stage.round = Round::default();
            stage.round = self.judge(stage.producer);
            let messages = std::mem::take(&mut stage.round.outcome.messages);
            stage.messages.get_or_insert(messages);
        }
    }

    fn act_once(&mut self, stage: &mut Stage) -> bool {
        if stage.round.is_acted_on || stage.writing_rounds == MAX_WRITING_ROUNDS {
            return false;
        }
        let (generation, written) = (self.generation, self.written.len());
        let has_written = self.act(stage.producer, &mut stage.round);
        stage.has_written |= self.written.len() > written;
        let has_changed = has_written || self.generation != generation;
        if has_changed {
            stage.writing_rounds += 1;
            stage.round.generation = 0;
        }
        has_changed
    }

    pub fn conclude(&mut self, outcome: Outcome) {
        self.open_questions += outcome.questions;
        self.plan.is_refused |= outcome.is_refused;
        self.plan.findings.extend(outcome.findings);
        self.plan.messages.extend(outcome.messages);
    }

    /// Declares that an output holds no edit, because a one-off edit has just put it there.
    pub fn vouch_for(&mut self, target: Target) {
        self.settled.insert(target, None);
    }

    /// Moves an output's receipt to its new place, after a one-off edit has moved the output.
    pub fn follow_move(&mut self, old: &Target, new: Target) {
        if let Some(receipt) = self.inputs.ledger.get(old).cloned() {
            self.release(old);
            self.inputs.ledger.put(&new, receipt);
            self.vouch_for(new);
        }
    }

    /// Makes a one-off edit, which may change any source. Returns whether anything changed.
    pub fn write(&mut self, rewrite: Rewrite) -> Result<bool, Finding> {
        let has_changed = self.put(rewrite)?;
        if has_changed {
            self.sources_changed();
        }
        Ok(has_changed)
    }

    /// Writes a file into the draft, or removes it. No other function removes a file. Returns whether anything changed.
    fn put(&mut self, mut rewrite: Rewrite) -> Result<bool, Finding> {
        let path = &rewrite.path;
        if let Some(original) = self.restored(&rewrite) {
            rewrite.bytes = Some(original);
            rewrite.order = rewrite.order.min(Order::Derived);
            rewrite.why = "original restored".into();
        }
        let draft = &mut self.inputs.draft;
        // A symlink and the file that it leads to belong to the user, so neither is removed.
        if rewrite.bytes.is_none() && draft.is_link(path) {
            return Ok(false);
        }
        let is_executable = || draft.get(path).is_some_and(|content| content.executable);
        let executable = rewrite.executable.unwrap_or_else(is_executable);
        let content = rewrite.bytes.map(|bytes| Content { bytes, executable });
        let has_changed = draft.put(path, content, rewrite.order, rewrite.why)?;
        if rewrite.privacy != Privacy::Open {
            draft.set_privacy(path, rewrite.privacy);
        }
        if let Some(original) = rewrite.original {
            self.keep_original(path, original);
        }
        self.plan.messages.extend(rewrite.message);
        self.plan.alerts.extend(rewrite.alert);
        if self.inputs.config.source.is_none() {
            self.inputs.config.source = rewrite.pinned_source;
        }
        Ok(has_changed)
    }

    pub fn is_checking(&self) -> bool {
        self.mode == Mode::Check
    }

    pub fn report(&mut self, finding: Finding) {
        self.plan.findings.push(finding);
    }

    /// Reports a finding, but only in `check`. It is for problems that `sync` fixes by itself.
    pub fn drift(&mut self, finding: Finding) {
        if self.is_checking() {
            self.report(Finding {
                fix: SYNC.into(),
                ..finding
            });
        }
    }
}
