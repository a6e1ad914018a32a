//! The engine. It takes each producer's outputs, finds their merge bases, decides, and edits one draft.
//!
//! It judges by contents alone, and nothing here touches the disk: the result is a `Plan`.

mod bases;
mod decide;
mod limits;
mod question;
mod records;
mod remarks;
mod round;

use crate::model::{
    Carried, Content, Finding, Original, Plan, Privacy, RelPath, SYNC, StateUpdate, Target,
};
use crate::produce::{Producer, Rewrite};
use crate::project::Inputs;
use crate::text::merge::Side;
use std::collections::{HashMap, HashSet};

/// A write can change what another output is made from. Real trees settle in two rounds.
const MAX_WRITING_ROUNDS: usize = 6;

/// Which decisions a command acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    /// Each change is also a finding.
    Check,
    /// No file that a person may have open is written.
    Watch,
}

pub struct Engine<'a> {
    pub inputs: Inputs<'a>,
    pub plan: Plan,
    mode: Mode,
    prefer: Option<Side>,
    /// The outputs that this run has found in step, written or carried. They hold no edit any more.
    settled: HashSet<Target>,
    carried: HashMap<Target, Carried>,
    /// The sources that got an edit.
    pub carried_to: HashSet<RelPath>,
}

/// What is left to say once a producer's outputs are settled.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub messages: Vec<String>,
    pub read: Vec<RelPath>,
    /// Whether lines of the user's left a block, and so became part of a source.
    pub moved_text: bool,
    pub has_written: bool,
}

impl<'a> Engine<'a> {
    pub fn new(inputs: Inputs<'a>, mode: Mode, prefer: Option<Side>) -> Self {
        Self {
            inputs,
            plan: Plan::default(),
            mode,
            prefer,
            settled: HashSet::new(),
            carried: HashMap::new(),
            carried_to: HashSet::new(),
        }
    }

    /// Runs a producer until its outputs need nothing more. Edits are carried back before any output is written.
    pub fn settle(&mut self, producer: &dyn Producer) -> Result<Outcome, Finding> {
        let (mut messages, mut outcome, mut writing_rounds) = (None, Outcome::default(), 0);
        loop {
            let production = producer.produce(&self.inputs)?;
            messages.get_or_insert(production.messages);
            (outcome.findings, outcome.read) = (production.findings, production.read);
            let mut round = round::Round::new(self, producer, &production.outputs, &mut outcome);
            if round.carry()? {
                continue;
            }
            writing_rounds += 1;
            if !round.write() || writing_rounds == MAX_WRITING_ROUNDS {
                return Ok(Outcome {
                    messages: messages.unwrap_or_default(),
                    ..outcome
                });
            }
        }
    }

    pub fn conclude(&mut self, outcome: Outcome) {
        self.plan.findings.extend(outcome.findings);
        self.plan.messages.extend(outcome.messages);
    }

    pub fn run(&mut self, producer: &dyn Producer) -> Result<(), Finding> {
        self.settle(producer).map(|outcome| self.conclude(outcome))
    }

    /// Declares that an output holds no edit, because a one-off edit has just put it there.
    pub fn vouch_for(&mut self, target: Target) {
        self.settled.insert(target);
    }

    /// Puts a file into the draft. This is the one place that removes one. Returns whether anything changed.
    pub fn write(&mut self, rewrite: Rewrite) -> Result<bool, Finding> {
        let Rewrite {
            path,
            bytes,
            executable,
            order,
            why,
            privacy,
            original,
            pinned_source,
            message,
            alert,
        } = rewrite;
        let draft = &mut self.inputs.draft;
        // A link is the user's, and so is the file behind it.
        if bytes.is_none() && draft.is_link(&path) {
            return Ok(false);
        }
        let executable = executable
            .unwrap_or_else(|| draft.get(&path).is_some_and(|content| content.executable));
        let changed = draft.put(
            &path,
            bytes.map(|bytes| Content { bytes, executable }),
            order,
            why,
        )?;
        if privacy == Privacy::MayHoldSecrets {
            draft.mask_secrets_in(&path);
        }
        self.plan
            .state_updates
            .extend(original.map(|was| (Original::key(&path), StateUpdate::Original(was))));
        self.plan.messages.extend(message);
        self.plan.alerts.extend(alert);
        self.inputs.config.source = self.inputs.config.source.take().or(pinned_source);
        Ok(changed)
    }

    pub fn is_checking(&self) -> bool {
        self.mode == Mode::Check
    }

    pub fn report(&mut self, finding: Finding) {
        self.plan.findings.push(finding);
    }

    /// Reports something that `sync` mends, and that `check` therefore fails on.
    pub fn drift(&mut self, finding: Finding) {
        if self.mode == Mode::Check {
            self.report(Finding {
                fix: SYNC.into(),
                ..finding
            });
        }
    }
}
