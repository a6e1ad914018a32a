//! One pass over a producer's outputs: a decision for each, then the carries or the writes.

use super::decide::{Decision, Doubt, MergeBases, Version, decide, needs_bases};
use super::remarks::{kept, text_taken_out};
use super::{Engine, Mode, Outcome, bases, limits, question};
use crate::disk::map_in_parallel;
use crate::model::{Carried, Code, Finding, Part, RelPath, SYNC};
use crate::produce::{Carry, Edit, OnEdit, Output, Producer, Rewrite, Together, Wanted};
use crate::project::Inputs;
use crate::text::merge::{self, Collision, Side};
use crate::text::{Text, is_blank, normalized_text};
use std::collections::{HashMap, HashSet};

pub struct Round<'r, 'a> {
    engine: &'r mut Engine<'a>,
    producer: &'r dyn Producer,
    outcome: &'r mut Outcome,
    decisions: Vec<(&'r Output, Decision)>,
}

fn text_of(bytes: Option<&[u8]>) -> String {
    normalized_text(bytes.unwrap_or_default()).into_owned()
}

fn wanted_text(output: &Output) -> String {
    text_of(if let Wanted::Content(bytes) = &output.wanted {
        Some(bytes)
    } else {
        None
    })
}

/// For each real file that is wanted whole, the first path that wants it.
fn first_claims<'o>(inputs: &Inputs, outputs: &'o [Output]) -> HashMap<RelPath, &'o RelPath> {
    let wanted = outputs.iter().rev().filter(|output| {
        output.target.part == Part::File && matches!(output.wanted, Wanted::Content(_))
    });
    wanted
        .filter_map(|output| {
            Some((
                inputs.draft.resolve(&output.target.path).ok()?,
                &output.target.path,
            ))
        })
        .collect()
}

/// Whether links make this output's file its own source, another output, or any other file that is not ours.
fn is_anothers(inputs: &Inputs, output: &Output, claims: &HashMap<RelPath, &RelPath>) -> bool {
    let (draft, path) = (&inputs.draft, &output.target.path);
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

impl<'r, 'a> Round<'r, 'a> {
    pub fn new(
        engine: &'r mut Engine<'a>,
        producer: &'r dyn Producer,
        outputs: &'r [Output],
        outcome: &'r mut Outcome,
    ) -> Self {
        let Engine {
            inputs,
            settled,
            prefer,
            ..
        } = &*engine;
        let claims = std::sync::LazyLock::new(|| first_claims(inputs, outputs));
        let judge = |output: &Output| {
            let bases = match needs_bases(output) {
                false => MergeBases::default(),
                true if settled.contains(&output.target)
                    && output.on_edit != OnEdit::KeepAndMerge =>
                {
                    let known = vec![Version {
                        text: text_of(output.actual.as_deref()),
                        is_committed: false,
                    }];
                    MergeBases {
                        known,
                        ..MergeBases::default()
                    }
                }
                true => bases::find(inputs, producer, output),
            };
            match decide(output, &bases, *prefer) {
                Decision::Leave => Some(Decision::Leave),
                decision => (!is_anothers(inputs, output, &claims)).then_some(decision),
            }
        };
        let judged = if outputs.iter().any(needs_bases) {
            bases::announce(
                inputs,
                outputs
                    .iter()
                    .filter(|output| needs_bases(output) && !settled.contains(&output.target)),
            );
            map_in_parallel(outputs, judge)
        } else {
            outputs.iter().map(judge).collect()
        };
        drop(claims);
        let mut decisions = Vec::with_capacity(outputs.len());
        for (output, decision) in outputs.iter().zip(judged) {
            if let Some(reason) = decision
                .as_ref()
                .and_then(|decision| limits::withheld(&engine.inputs, output, decision))
            {
                outcome.findings.extend(reason);
                continue;
            }
            match decision {
                Some(decision) => decisions.push((output, decision)),
                None if output.target.part == Part::RunBit => {}
                None => {
                    engine.inputs.lock.release(&output.target, &output.claim);
                    let message = format!(
                        "{} leads to another file, so it is left alone",
                        output.target.path
                    );
                    let taken = Finding::new(
                        Code::TargetTaken,
                        &output.target.path,
                        message,
                        "replace the link, or add the path to `exclude`",
                    );
                    outcome
                        .findings
                        .extend(matches!(output.wanted, Wanted::Content(_)).then_some(taken));
                }
            }
        }
        Self {
            engine,
            producer,
            outcome,
            decisions,
        }
    }

    fn behind(&self, output: &Output, what: String) -> Finding {
        let line = output.lines.map(|(marker, _)| marker);
        Finding {
            line,
            ..Finding::new(
                self.producer.stale_code(),
                &output.target.path,
                format!("{} {what}", output.target),
                SYNC,
            )
        }
    }

    /// What `check` says of an output that `sync` would change.
    fn drift(&self, output: &Output) -> Finding {
        self.behind(
            output,
            match (&output.wanted, &output.actual, output.sources.first()) {
                (Wanted::Content(_), None, _) => "is missing".into(),
                (Wanted::Content(_), _, Some(source)) => format!("differs from {source}"),
                (Wanted::Content(_), ..) => "was changed".into(),
                (_, _, Some(source)) if output.on_edit == OnEdit::CarryBack => {
                    format!("has outlived its source {source}")
                }
                _ => "is no longer wanted".into(),
            },
        )
    }

    /// Carries the edits whose sources no other carry of this round has changed. Returns whether there was any.
    pub fn carry(&mut self) -> Result<bool, Finding> {
        let mut changed: Option<HashSet<RelPath>> = None;
        for index in 0..self.decisions.len() {
            let (output, Decision::CarryBack(merged)) = &self.decisions[index] else {
                continue;
            };
            let (output, merged) = (*output, merged.clone());
            if changed
                .as_ref()
                .is_some_and(|changed| output.sources.iter().any(|source| changed.contains(source)))
            {
                continue;
            }
            let carry = self
                .producer
                .carry_back(&self.engine.inputs, output, &merged)?;
            if let Some(objection) = carry.rewrites.iter().find_map(|new| self.objection_to(new)) {
                self.outcome.findings.push(objection);
                self.decisions[index].1 = Decision::Leave;
                continue;
            }
            self.decisions[index].1 = match (
                limits::doubt_about(&self.engine.inputs, output, &carry),
                self.engine.prefer,
            ) {
                (_, Some(Side::Copy)) if carry.is_impossible => Decision::Disown,
                (_, None) if carry.is_impossible => Decision::Ask(
                    Doubt::CannotCarry,
                    Collision::between(&wanted_text(output), &text_of(output.actual.as_deref())),
                ),
                (_, Some(Side::Source)) if carry.is_impossible => Decision::Write,
                (Some(doubt), None) => Decision::Ask(
                    Doubt::Drastic(doubt),
                    Collision::between(&wanted_text(output), &text_of(output.actual.as_deref())),
                ),
                (Some(_), Some(Side::Source)) if matches!(output.wanted, Wanted::Absent) => {
                    Decision::Remove
                }
                (Some(_), Some(Side::Source)) => Decision::Write,
                // A carry that did not take would otherwise be tried for ever.
                _ if self.engine.carried.contains_key(&output.target) => Decision::Leave,
                _ => {
                    let source = output.sources.first().cloned().unwrap_or_default();
                    let edited = self.behind(
                        output,
                        format!("was edited, and {source} does not have the edit yet"),
                    );
                    if self.engine.mode == Mode::Watch {
                        self.outcome.findings.push(edited);
                    } else {
                        self.engine.drift(edited);
                        changed
                            .get_or_insert_default()
                            .extend(carry.rewrites.iter().map(|rewrite| rewrite.path.clone()));
                        self.apply_carry(output, &merged, carry)?;
                    }
                    Decision::Leave
                }
            };
        }
        Ok(changed.is_some())
    }

    fn objection_to(&mut self, rewrite: &Rewrite) -> Option<Finding> {
        rewrite.bytes.as_ref()?;
        self.engine.inputs.draft.objection_to(&rewrite.path)
    }

    fn apply_carry(&mut self, output: &Output, merged: &str, carry: Carry) -> Result<(), Finding> {
        self.say_what_comes_back(output, merged);
        let engine = &mut *self.engine;
        for rewrite in carry.rewrites {
            let before = engine
                .inputs
                .draft
                .get(&rewrite.path)
                .and_then(|content| Text::lf_of(&content.bytes));
            let after = rewrite.bytes.as_deref().and_then(Text::lf_of);
            engine.plan.alerts.extend(
                before
                    .zip(after)
                    .filter(|_| output.target.part != Part::Addition)
                    .and_then(|(before, after)| text_taken_out(&rewrite.path, &before, &after)),
            );
            engine.carried_to.insert(rewrite.path.clone());
            engine.write(rewrite)?;
        }
        engine.plan.messages.extend(carry.messages);
        let wanted = wanted_text(output);
        let missing = |text, other| {
            merge::lines_missing(text, other)
                .into_iter()
                .map(str::to_owned)
                .collect()
        };
        let carried = match output.target.part {
            Part::RunBit => Carried::default(),
            _ => Carried {
                added: missing(merged, &wanted),
                replaced: missing(&wanted, merged),
            },
        };
        engine.carried.insert(output.target.clone(), carried);
        engine.settled.insert(output.target.clone());
        Ok(())
    }

    /// A copy that went back to an older version gets the newer text again, which its editor may not expect.
    fn say_what_comes_back(&mut self, output: &Output, result: &str) {
        let (Some(copy), Some(source)) = (&output.actual, output.sources.first()) else {
            return;
        };
        let (engine, path) = (&mut *self.engine, &output.target.path);
        if engine.mode == Mode::Check
            || engine.settled.contains(&output.target)
            || output.on_edit != OnEdit::CarryBack
        {
            return;
        }
        let (copy, last) = (
            normalized_text(copy),
            engine.inputs.project.record().last_write(&output.key()),
        );
        if is_blank(&copy) {
            engine.plan.messages.push(format!(
                "{path} was empty, so it is written again from {source}."
            ));
        } else if engine.prefer.is_none()
            && !merge::survives_in(result, &copy)
            && last.is_some_and(|last| *last.bytes == *wanted_text(output).as_bytes())
        {
            engine
                .plan
                .messages
                .push(format!("{path} lacked newer text, so that is written again; to take text out, edit {source}."));
        }
    }

    /// Acts on every other decision. Returns whether that changed the draft or the lock.
    pub fn write(&mut self) -> bool {
        let (decisions, mut changed) = (std::mem::take(&mut self.decisions), false);
        for of_one_file in decisions.chunk_by(|a, b| a.0.target.path == b.0.target.path) {
            let (edits, others): (Vec<_>, Vec<_>) = of_one_file
                .iter()
                .partition(|(_, decision)| matches!(decision, Decision::Write | Decision::Remove));
            let mut made = Vec::new();
            for (index, (output, decision)) in others
                .iter()
                .copied()
                .chain(edits.iter().copied())
                .enumerate()
            {
                let place = index.checked_sub(others.len() + 1);
                if place == Some(0) && edits.len() > 2 {
                    made = self.write_together(&edits[1..edits.len() - 1]);
                }
                match self.act(
                    output,
                    decision,
                    place.is_some_and(|place| made.get(place) == Some(&true)),
                ) {
                    Ok(any) => changed |= any,
                    Err(finding) => self.outcome.findings.push(finding),
                }
            }
        }
        changed
    }

    /// Returns which of the edits were made.
    fn write_together(&mut self, decisions: &[&(&Output, Decision)]) -> Vec<bool> {
        let edits: Vec<(&Output, Edit)> = decisions
            .iter()
            .map(|(output, _)| {
                (
                    *output,
                    if let Wanted::Content(bytes) = &output.wanted {
                        Edit::Put(bytes)
                    } else {
                        Edit::TakeOut
                    },
                )
            })
            .collect();
        let Some(Together {
            rewrite,
            made,
            messages,
            alerts,
        }) = self.producer.rewrite_together(&self.engine.inputs, &edits)
        else {
            return Vec::new();
        };
        if self.objection_to(&rewrite).is_some() || self.engine.write(rewrite).is_err() {
            return Vec::new();
        }
        self.engine.plan.messages.extend(messages);
        self.engine.plan.alerts.extend(alerts);
        made
    }

    fn act(
        &mut self,
        output: &Output,
        decision: &Decision,
        is_made: bool,
    ) -> Result<bool, Finding> {
        let wanted = if let Wanted::Content(bytes) = &output.wanted {
            Some(bytes)
        } else {
            None
        };
        let edit = match (decision, wanted) {
            (Decision::Leave, Some(bytes)) if output.is_in_step() => {
                self.engine.record(output, bytes, false);
                return Ok(false);
            }
            (Decision::Ask(doubt, collision), _) => {
                self.ask(output, doubt, collision);
                return Ok(false);
            }
            (Decision::Write, Some(bytes)) => Edit::Put(bytes),
            (Decision::WriteMerged(text), _) => Edit::PutMerged(text),
            (Decision::MoveOut(own), _) => Edit::MoveOut(own),
            (Decision::Remove, _) => Edit::TakeOut,
            (Decision::Disown, _) => Edit::Unwrap,
            (Decision::Leave | Decision::Write | Decision::CarryBack(_), _) => return Ok(false),
        };
        if self.engine.mode == Mode::Watch && output.is_in_source {
            return Err(self.drift(output));
        }
        let rewrite = if is_made {
            None
        } else {
            self.producer.rewrite(&self.engine.inputs, output, edit)?
        };
        if let Edit::Put(bytes) = edit {
            if let Some(objection) = rewrite.as_ref().and_then(|new| self.objection_to(new)) {
                return Err(objection);
            }
            self.say_what_comes_back(output, &normalized_text(bytes));
        }
        let is_written = rewrite.map_or(Ok(is_made), |rewrite| self.engine.write(rewrite))?;
        if is_written && !self.engine.carried.contains_key(&output.target) {
            let drift = self.drift(output);
            self.engine.drift(drift);
        }
        self.outcome.has_written |= is_written;
        self.outcome.moved_text |= matches!(edit, Edit::MoveOut(_));
        self.engine.plan.findings.extend(kept(output, edit));
        Ok(match wanted.filter(|_| *decision != Decision::Disown) {
            Some(bytes) => {
                self.engine.record(output, bytes, true);
                is_written
            }
            None if *decision == Decision::Remove && output.claim.outlives_removal() => {
                self.engine.inputs.lock.claim(&output.target, &output.claim);
                is_written
            }
            None => {
                self.engine
                    .inputs
                    .lock
                    .release(&output.target, &output.claim)
                    | is_written
            }
        })
    }

    fn ask(&mut self, output: &Output, doubt: &Doubt, collision: &Collision) {
        let is_checking = self.engine.mode == Mode::Check && output.on_edit != OnEdit::KeepAndMerge;
        if is_checking && !matches!(doubt, Doubt::ConflictMarkers(_)) {
            let drift = self.drift(output);
            self.outcome.findings.push(drift);
        }
        // Where `check` has no history to go by, it knows only that the two differ.
        if !is_checking || *doubt != Doubt::NoRecord {
            self.outcome.findings.push(question::finding(
                &self.engine.inputs,
                self.producer,
                output,
                doubt,
                collision,
            ));
        }
    }
}
