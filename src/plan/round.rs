//! A round is one pass over a producer's outputs. It reads what is in each place, finds out who owns it, and
//! makes a decision.

use super::case::Case;
use super::decide::{Decision, Doubt, MergeBases, decide, needs_bases};
use super::limits::{self, Verdict};
use super::{Engine, Mode, Outcome, bases, observe, remarks, sweep};
use crate::disk::map_in_parallel;
use crate::model::{Code, Finding, Part, Provenance, RelPath, Target};
use crate::produce::{OnEdit, Output, Producer, ProducerRole, Production, Wanted};
use crate::project::Inputs;
use crate::safety::carried::CarriedEdit;
use crate::safety::secrets::SecretServers;
use crate::text::merge::{self, Collision, Side};
use crate::text::{is_blank, normalized_text};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Round {
    pub decisions: Vec<Judged>,
    pub outcome: Outcome,
    /// The value of `Engine::generation` when the round was judged. Generations start at 1, so 0 marks the round
    /// as out of date.
    pub generation: usize,
    /// The length of `Engine::derived_files` when the round was last checked.
    derived_files: usize,
    pub is_acted_on: bool,
}

pub struct Judged {
    pub case: Case,
    pub decision: Decision,
    /// Whether `--prefer` settled a question on this output.
    pub is_answered: bool,
}

impl Round {
    pub fn is_current(&mut self, engine: &Engine) -> bool {
        if self.generation != engine.generation {
            return false;
        }
        let written: HashSet<&RelPath> =
            engine.derived_files[self.derived_files..].iter().collect();
        self.derived_files = engine.derived_files.len();
        let sources = self
            .decisions
            .iter()
            .flat_map(|judged| &judged.case.output.sources);
        written.is_empty()
            || !sources
                .chain(&self.outcome.read)
                .any(|path| written.contains(path))
    }

    /// Whether acting on this round would only create new files. A missing file that still has a copy does not qualify:
    /// the copy may hold an edit, and carrying that back restores the file.
    pub fn only_installs(&self, inputs: &Inputs) -> bool {
        let copied = std::cell::LazyCell::new(|| {
            HashSet::<&RelPath>::from_iter(inputs.ledger.copies().map(|(_, of, _)| of))
        });
        self.decisions
            .iter()
            .all(|Judged { case, decision, .. }| match decision {
                Decision::Write => {
                    case.content().is_none() && !copied.contains(&case.output.target.path)
                }
                Decision::WriteMerged(_) | Decision::Remove | Decision::Disown => false,
                _ => true,
            })
    }
}

/// Maps the resolved path of each whole-file output to the first output path that leads to it.
fn first_claims<'c>(inputs: &Inputs, cases: &'c [Case]) -> HashMap<RelPath, &'c RelPath> {
    let whole = cases
        .iter()
        .rev()
        .filter(|case| case.output.target.part == Part::File && case.wanted.is_some());
    let paths = whole.map(|case| &case.output.target.path);
    paths
        .filter_map(|path| Some((inputs.draft.resolve(path).ok()?, path)))
        .collect()
}

/// Whether a symlink makes this output's path lead to its own source, to another output, or to any other file that is
/// not agentlay's.
fn leads_elsewhere(inputs: &Inputs, output: &Output, claims: &HashMap<RelPath, &RelPath>) -> bool {
    let draft = &inputs.draft;
    let path = &output.target.path;
    let is_taken = |real: RelPath| {
        output
            .sources
            .iter()
            .any(|source| draft.resolve(source).as_ref() == Ok(&real))
            || claims.get(&real).is_some_and(|first| *first != path)
    };
    matches!(output.target.part, Part::File | Part::RunBit)
        && (draft.is_link(path) || draft.resolve(path).is_ok_and(is_taken))
}

impl Engine<'_> {
    pub(super) fn judge(&mut self, producer: &dyn Producer) -> Round {
        let entries = self.entries();
        let mut production = match producer.produce(&self.inputs, &entries) {
            Ok(mut production) => {
                sweep::add_leftovers(self, producer, &mut production);
                production
            }
            Err(finding) => Production {
                findings: vec![finding],
                ..Production::default()
            },
        };
        let findings = &mut production.findings;
        let mut cases = self.observe(producer, std::mem::take(&mut production.outputs), findings);
        for case in &mut cases {
            findings.extend(limits::leave_out_secret_lines(&self.inputs, case));
        }
        let verdicts = self.decide_all(producer, &cases);
        let root = self.inputs.root;
        let secret_servers = std::cell::LazyCell::new(|| SecretServers::among(root, &entries));

        let mut decisions = Vec::with_capacity(cases.len());
        for (mut case, (mut decision, mut is_answered)) in cases.into_iter().zip(verdicts) {
            let secret = limits::secret(&self.inputs, &mut case, &secret_servers);
            let reasons = secret
                .map(|finding| vec![finding])
                .or_else(|| Some(self.withheld.of(&case.output)?.to_vec()));
            let reasons = if case.output.is_withdrawn {
                Some(Vec::new())
            } else {
                reasons
            };
            if let Some(reasons) = reasons
                && let prefer = self.side_for(&case.output, &[])
                && let Some(instead) =
                    limits::withhold(&self.inputs, producer, &mut case, &decision, prefer)
            {
                is_answered |= matches!(instead, Decision::Remove | Decision::Disown)
                    && limits::with_additions(&self.inputs, producer, &case).is_some();
                if !matches!(case.output.wanted, Wanted::Released(_)) {
                    findings.extend(reasons);
                }
                if instead == Decision::Leave {
                    continue;
                }
                decision = instead;
            }
            if decision == Decision::Write && self.would_hide_a_reset(&case) {
                continue;
            }
            match limits::verdict(&self.inputs, &case, &decision) {
                Verdict::Act => {}
                Verdict::Skip => continue,
                Verdict::SkipAndReport(finding) => {
                    findings.push(finding);
                    continue;
                }
            }
            if decision == Decision::Keep
                && case.is_in_step()
                && case.output.on_edit == OnEdit::CarryBack
            {
                self.settled
                    .insert(case.output.target.clone(), case.wanted.clone());
            }
            if decision != Decision::Taken {
                findings.append(&mut case.output.notes);
            }
            decisions.push(Judged {
                case,
                decision,
                is_answered,
            });
        }
        if producer.role() == ProducerRole::Supplies {
            let held = decisions
                .iter()
                .filter(|judged| judged.decision == Decision::Unavailable);
            self.held_sources = held
                .map(|judged| judged.case.output.target.path.clone())
                .collect();
        }
        findings.extend(remarks::on_losses(production.losses, &decisions));
        // A pack or the payload is never installed in part.
        let refuses = |finding: &Finding| {
            finding.code.refuses()
                || producer.role() == ProducerRole::Supplies && finding.is_error()
        };
        Round {
            decisions,
            generation: self.generation,
            derived_files: self.derived_files.len(),
            is_acted_on: false,
            outcome: Outcome {
                is_refused: findings.iter().any(refuses),
                findings: production.findings,
                messages: production.messages,
                read: production.read,
                ..Outcome::default()
            },
        }
    }

    /// Pairs each output with its receipt and with what is in its place. One that cannot be read is left out.
    fn observe(
        &self,
        producer: &dyn Producer,
        outputs: Vec<Output>,
        findings: &mut Vec<Finding>,
    ) -> Vec<Case> {
        let inputs = &self.inputs;
        let mut cases = Vec::with_capacity(outputs.len());
        let mut by_file: Vec<Vec<Case>> = Vec::new();
        for output in outputs {
            let Some(mut case) = self.case_of(producer, output, findings) else {
                continue;
            };
            let target = &case.output.target;
            if matches!(case.output.wanted, Wanted::Unknown) {
                cases.push(case);
            } else if target.part.is_setting() {
                match by_file
                    .iter_mut()
                    .find(|file| file[0].output.target.path == target.path)
                {
                    Some(file) => file.push(case),
                    None => by_file.push(vec![case]),
                }
            } else {
                match observe::in_file(inputs, producer, &mut case) {
                    Err(finding) if !matches!(case.output.wanted, Wanted::Released(_)) => {
                        findings.push(finding)
                    }
                    _ => cases.push(case),
                }
            }
        }
        for mut file in by_file {
            let path = file[0].output.target.path.clone();
            match observe::in_settings(inputs, &path, &mut file) {
                Ok(()) => cases.extend(file),
                Err(finding) => findings.push(observe::left_alone(&file[0], finding)),
            }
        }
        cases
    }

    fn case_of(
        &self,
        producer: &dyn Producer,
        mut output: Output,
        findings: &mut Vec<Finding>,
    ) -> Option<Case> {
        let inputs = &self.inputs;
        let receipt = inputs.ledger.get(&output.target);
        let is_wanted = matches!(
            output.wanted,
            Wanted::Content(_) | Wanted::Pinned(_) | Wanted::Seed(_)
        );
        if receipt.is_some_and(|receipt| !producer.makes(&receipt.provenance)) {
            // Another producer owns this target. If it releases the target, this producer runs again.
            if is_wanted {
                findings.extend(producer.taken(inputs, &output));
            }
            return None;
        }
        let is_moot = matches!(
            output.wanted,
            Wanted::Released(_) | Wanted::Inactive { .. } | Wanted::Unknown
        );
        let is_held = producer.role() != ProducerRole::Supplies
            && output
                .sources
                .iter()
                .any(|source| self.held_sources.contains(source));
        if is_moot && receipt.is_none() && output.block.is_none() || is_held {
            return None;
        }
        // If the source was renamed, its earlier git history is under the old name.
        if let Some(Provenance::Translation { of, .. } | Provenance::Server { of, .. }) =
            receipt.map(|it| &it.provenance)
            && !output.sources.contains(of)
        {
            output.sources.push(of.clone());
        }
        let mut case = Case::new(output, receipt.cloned());
        case.restores = self.mode == Mode::Restore;
        if case.pin().is_some()
            && let Some(main) = case.output.sources.first()
        {
            case.is_in_deleted_skill =
                inputs.ledger.get(&Target::file(main)).is_some() && !inputs.draft.is_file(main);
        }
        case.is_taken_back = self.is_taken_back(&case);
        if case.restores && case.wanted.is_none() && matches!(case.output.wanted, Wanted::Pinned(_))
        {
            super::pinned_versions::find_pinned_content(self, &mut case);
        }
        Some(case)
    }

    /// Whether a run that answers only some questions would write a server into a file that was reset. The next run would
    /// then take the file's other servers for deleted.
    fn would_hide_a_reset(&self, case: &Case) -> bool {
        let (inputs, target) = (&self.inputs, &case.output.target);
        let is_a_source = || {
            inputs
                .project
                .ledger()
                .iter()
                .any(|(_, receipt)| receipt.provenance.source() == Some(&target.path))
        };
        matches!(target.part, Part::Server(_))
            && self
                .answer
                .as_ref()
                .is_some_and(super::Preference::is_partial)
            && super::damage::of_server_source(inputs, &target.path).is_some()
            && is_a_source()
    }

    /// Returns each case's decision, and whether `--prefer` settled it.
    fn decide_all(&self, producer: &dyn Producer, cases: &[Case]) -> Vec<(Decision, bool)> {
        let claims = std::sync::LazyLock::new(|| first_claims(&self.inputs, cases));
        let judge = |case: &Case| {
            let bases = match needs_bases(case) {
                true => bases::find(self, producer, case),
                false => MergeBases::default(),
            };
            let mut decision = decide(case, &bases, None);
            let mut is_answered = false;
            if let (Decision::Ask(doubt, collision), Some(_)) = (&decision, &self.answer)
                && let sources = match doubt {
                    Doubt::SourceDamaged(damaged) => Some(vec![damaged.clone()]),
                    _ => producer.sources_of(&self.inputs, &case.output, &collision.source_lines()),
                }
                && let Some(side) = self
                    .side_for(&case.output, &sources.unwrap_or_default())
                    .or_else(|| {
                        self.yields_to_named_copy(&case.output, collision)
                            .then_some(Side::Source)
                    })
            {
                decision = decide(case, &bases, Some(side));
                is_answered = !matches!(decision, Decision::Ask(..));
            }
            if decision.changes_a_file() && leads_elsewhere(&self.inputs, &case.output, &claims) {
                decision = Decision::Linked;
            }
            (decision, is_answered)
        };
        let unsettled = cases
            .iter()
            .filter(|case| needs_bases(case) && !self.settled.contains_key(&case.output.target));
        if unsettled.clone().next().is_none() {
            return cases.iter().map(judge).collect();
        }
        bases::announce(&self.inputs, unsettled.map(|case| &case.output));
        map_in_parallel(cases, judge)
    }

    pub(super) fn side_for(&self, output: &Output, in_question: &[RelPath]) -> Option<Side> {
        let real = |path: &RelPath| {
            self.inputs
                .draft
                .resolve(path)
                .unwrap_or_else(|_| path.clone())
        };
        self.answer.as_ref()?.side_for(output, in_question, real)
    }

    /// Whether an output collides only with edits from a copy that the user prefers. Those edits have already been
    /// carried to the source, so preferring that copy means preferring the source here.
    fn yields_to_named_copy(&self, output: &Output, collision: &Collision) -> bool {
        let is_preferred = |edit: &&CarriedEdit| {
            let copy = Output::new(edit.copy.clone(), Wanted::Unknown, OnEdit::Refuse);
            // An answer that has settled that copy's own question settles no other.
            !edit.was_asked_about
                && edit.copy.part == output.target.part
                && output
                    .sources
                    .iter()
                    .any(|source| edit.source.inside(source.as_str()).is_some())
                && self.side_for(&copy, &[]) == Some(Side::Copy)
        };
        let (mut added, mut removed) = (String::new(), String::new());
        for edit in self.carried_edits.iter().filter(is_preferred) {
            let (before, after) = (normalized_text(&edit.before), normalized_text(&edit.after));
            added.extend(
                merge::lines_missing(&after, &before)
                    .into_iter()
                    .flat_map(|line| [line, "\n"]),
            );
            removed.extend(
                merge::lines_missing(&before, &after)
                    .into_iter()
                    .flat_map(|line| [line, "\n"]),
            );
        }
        // Words are compared, because a translation spells the source's lines in another format.
        let typed = HashSet::<&str>::from_iter(merge::words(&added));
        let is_typed = |line: &str| {
            merge::words(line).next().is_some()
                && merge::words(line).all(|word| typed.contains(word))
        };
        let was_removed = |line: &str| removed.lines().any(|old| merge::is_reworded(old, line));
        collision
            .places()
            .all(|place| match is_blank(&place.source) {
                true => place.copy.lines().any(was_removed),
                false => place.source.lines().any(is_typed),
            })
    }
}

pub fn linked(case: &Case) -> Option<Finding> {
    let Target { path, part } = &case.output.target;
    let message = format!("{path} leads to another file through a link, so it is left alone");
    let fix = "replace the link, or add the path to `exclude`";
    (*part == Part::File && case.wanted.is_some())
        .then(|| Finding::new(Code::TargetTaken, path, message, fix))
}
