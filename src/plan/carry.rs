//! Carrying edits from copies back to their sources.

use super::case::Case;
use super::decide::{Decision, Doubt};
use super::round::{Judged, Round};
use super::{Engine, Mode, limits, remarks};
use crate::disk::Order;
use crate::document::{SlotEdit, Splice};
use crate::model::{Carried, Finding, Part, RelPath, Target};
use crate::produce::{Carry, Patch, Producer, Rewrite, Wanted};
use crate::safety::audience::{self, Exposure};
use crate::safety::carried::CarriedEdit;
use crate::safety::secrets;
use crate::text::front_matter::Page;
use crate::text::merge::{self, Collision, Side};
use crate::text::{Text, normalized_text};
use std::collections::{BTreeMap, HashSet};

/// The most carries from one output in a run. An output can be edited again within the run when a mirror imports it,
/// but a carry that has no effect must not repeat forever.
const MAX_CARRIES: usize = 3;

fn text_of(bytes: Option<&crate::model::Bytes>) -> String {
    bytes
        .map(|bytes| normalized_text(bytes).into_owned())
        .unwrap_or_default()
}

fn ask(case: &Case, doubt: Doubt) -> Decision {
    Decision::Ask(
        doubt,
        Collision::between(&text_of(case.wanted.as_ref()), &text_of(case.content())),
    )
}

/// A carry into a settings file. It is held back so that all edits to that file can be applied together.
struct Pending<'r> {
    judged: &'r mut Judged,
    merged: String,
    patch: Patch,
    messages: Vec<String>,
}

impl Engine<'_> {
    /// Carries edits back, but skips any whose source another carry has already changed in this round. Returns whether
    /// anything was carried.
    pub(super) fn carry(
        &mut self,
        producer: &dyn Producer,
        round: &mut Round,
    ) -> Result<bool, Finding> {
        let mut has_carried = false;
        let mut rewritten: HashSet<RelPath> = HashSet::new();
        let mut patched: HashSet<Part> = HashSet::new();
        let mut patches: BTreeMap<RelPath, Vec<Pending>> = BTreeMap::new();
        let findings = &mut round.outcome.findings;
        for judged in &mut round.decisions {
            let Decision::CarryBack(merged) = &judged.decision else {
                continue;
            };
            let output = &judged.case.output;
            if patched.contains(&output.target.part)
                || output.sources.iter().any(|path| rewritten.contains(path))
            {
                continue;
            }
            let merged = merged.clone();
            let Some(carry) = self.checked_carry(producer, judged, &merged, findings)? else {
                continue;
            };
            if let Some(patch) = carry.patch {
                patched.insert(judged.case.output.target.part.clone());
                let of_file = patches.entry(patch.source.clone()).or_default();
                of_file.push(Pending {
                    judged,
                    merged,
                    patch,
                    messages: carry.messages,
                });
                continue;
            }
            has_carried = true;
            rewritten.extend(carry.paths().cloned());
            self.account_for_carry(producer, judged, &merged, carry.messages);
            for rewrite in carry.rewrites {
                self.put_carried(rewrite, &[judged])?;
            }
        }
        for (source, pending) in patches {
            has_carried |= self.patch(producer, &source, pending)?;
        }
        if has_carried {
            self.sources_changed();
        }
        Ok(has_carried)
    }

    /// Returns the carry for an edit if it passes every check. The output gets a new decision either way.
    fn checked_carry(
        &mut self,
        producer: &dyn Producer,
        judged: &mut Judged,
        merged: &str,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Carry>, Finding> {
        let output = &judged.case.output;
        let carry = match judged.case.secret_lines.put_back(merged) {
            Some(whole) if !secrets::is_in_entry(&self.inputs, &output.target, &whole) => {
                producer.carry_back(&self.inputs, output, &whole)?
            }
            _ => None,
        };
        let secret = carry
            .as_ref()
            .and_then(|carry| secrets::in_carry(&self.inputs, &output.target.path, carry));
        if secret.is_some() {
            findings.extend(secret);
            // The source's front matter holds its limits, so a copy must not miss a change of it unasked.
            let keys = |bytes: &[u8]| Page::parse(bytes).fields;
            let copy = judged
                .case
                .content()
                .filter(|_| output.target.part == Part::File);
            if copy.is_some_and(|copy| keys(copy) != keys(merged.as_bytes())) {
                self.permitted(judged, None);
                return Ok(None);
            }
            if !self.is_checking() {
                self.plan.alerts.push(format!(
                    "The edit in {} is not carried back, because it holds a secret.",
                    output.target.path
                ));
            }
            judged.decision = Decision::Leave;
            return Ok(None);
        }
        let Some(carry) = self.permitted(judged, carry) else {
            return Ok(None);
        };
        judged.decision = Decision::Leave;
        let output = &judged.case.output;
        let removed = |path: &&RelPath| {
            let mut rewrites = carry.rewrites.iter();
            rewrites.any(|new| new.path == **path && new.bytes.is_none())
        };
        let objection = carry
            .paths()
            .filter(|path| !removed(path))
            .find_map(|path| self.inputs.draft.objection_to(path));
        if objection.is_some() {
            findings.extend(objection);
            return Ok(None);
        }
        if self.mode == Mode::Watch {
            findings.push(remarks::edited(producer, output));
            return Ok(None);
        }
        let carries = self.carried.get(&output.target).map_or(0, |it| it.0);
        Ok((carries < MAX_CARRIES).then_some(carry))
    }

    /// Makes all the pending edits of one settings file. Returns whether any of them could be made.
    fn patch(
        &mut self,
        producer: &dyn Producer,
        source: &RelPath,
        pending: Vec<Pending>,
    ) -> Result<bool, Finding> {
        let (format, mut document) = self.inputs.document(source)?.unzip();
        let edits = pending.iter().map(|Pending { patch, .. }| {
            let (old, new) = (patch.old.clone(), patch.new.clone());
            (patch.slot.clone(), Splice::PatchEntry { old, new })
        });
        let edits: Vec<SlotEdit> = edits.collect();
        let results = document.as_mut().map(|document| document.apply(&edits));
        let mut results = results.into_iter().flatten();
        let mut made: Vec<&Judged> = Vec::new();
        for one in pending {
            if results.next().is_some_and(|result| result.is_ok()) {
                self.account_for_carry(producer, one.judged, &one.merged, one.messages);
                self.plan.alerts.push(one.patch.alert);
                made.push(one.judged);
            } else {
                self.permitted(one.judged, None);
            }
        }
        let (Some(format), Some(document), Some(last)) = (format, document, made.last()) else {
            return Ok(false);
        };
        let why = format!("edit carried back from {}", last.case.output.target.path);
        let rewrite = Rewrite::new(source, format.encode(&document.text), Order::Source, why);
        self.put_carried(rewrite.of_settings(), &made)?;
        Ok(true)
    }

    /// Returns the carry if it needs no question, or has been answered. Otherwise the output gets another decision.
    fn permitted(&self, judged: &mut Judged, carry: Option<Carry>) -> Option<Carry> {
        let case = &judged.case;
        let doubt = match &carry {
            None => Doubt::CannotCarry,
            Some(found) => match (
                audience::of_carry(&self.inputs, &case.output, found),
                limits::drastic(&self.inputs, &case.output, found),
            ) {
                (Some(Exposure::Note), _) => {
                    judged.decision = Decision::Leave;
                    return None;
                }
                (_, Some(effect)) | (Some(Exposure::Question(effect)), _) => Doubt::Drastic(effect),
                (None, None) => return carry,
            },
        };
        let side = self
            .side_for(&case.output, &[])
            .filter(|side| *side != Side::Both);
        judged.is_answered = side.is_some();
        judged.decision = match side {
            Some(Side::Copy) if carry.is_some() => return carry,
            Some(Side::Copy) => Decision::Disown,
            Some(_) if matches!(case.output.wanted, Wanted::Content(_)) => Decision::Write,
            Some(_) => Decision::Remove,
            None => ask(case, doubt),
        };
        None
    }

    /// Writes a file with these outputs' carried edits into the draft. The edits are remembered, so that the final
    /// check can confirm that none was lost.
    fn put_carried(&mut self, rewrite: Rewrite, edited: &[&Judged]) -> Result<(), Finding> {
        let path = &rewrite.path;
        let was_asked_about = edited.iter().any(|judged| judged.is_answered);
        if was_asked_about {
            self.let_edits_give_way(path);
        }
        let mut copies: Vec<&Target> = edited.iter().map(|it| &it.case.output.target).collect();
        copies.retain(|copy| copy.path != *path);
        let before = self.inputs.draft.get(path).map(|file| file.bytes);
        if !copies.is_empty()
            && let Some(old) = before.as_deref().and_then(Text::lf_of)
            && let Some(new) = rewrite.bytes.as_deref().and_then(Text::lf_of)
        {
            let removed = remarks::text_taken_out(self.inputs.root, path, &old, &new);
            self.plan.alerts.extend(removed);
        }
        self.carried_edits
            .extend(copies.into_iter().map(|copy| CarriedEdit {
                copy: copy.clone(),
                was_asked_about,
                source: path.clone(),
                before: before.clone().unwrap_or_default(),
                after: rewrite.bytes.clone().unwrap_or_default(),
            }));
        self.put(rewrite).map(drop)
    }

    /// Reports a carry, and records which lines it added and replaced.
    fn account_for_carry(
        &mut self,
        producer: &dyn Producer,
        judged: &Judged,
        merged: &str,
        messages: Vec<String>,
    ) {
        let case = &judged.case;
        let target = &case.output.target;
        // Restoring an ignored source from its copy is routine in a clone, and no commit could settle it.
        let restores_ignored = matches!(case.output.wanted, Wanted::InSource)
            && case
                .output
                .sources
                .iter()
                .all(|source| self.inputs.is_private(source));
        if !restores_ignored {
            self.drift(remarks::edited(producer, &case.output));
        }
        self.say_what_comes_back(judged, merged);
        self.answered += usize::from(judged.is_answered);
        self.plan.messages.extend(messages);
        let wanted = text_of(case.wanted.as_ref());
        let (count, carried) = self
            .carried
            .entry(target.clone())
            .or_insert((0, Carried::default()));
        *count += 1;
        if target.part != Part::RunBit {
            carried.added.extend(
                merge::lines_missing(merged, &wanted)
                    .into_iter()
                    .map(str::to_owned),
            );
            carried.replaced.extend(
                merge::lines_missing(&wanted, merged)
                    .into_iter()
                    .map(str::to_owned),
            );
        }
        // Text that was typed beside a mirror comes back inside it, where the user may delete it again.
        if target.part == Part::Addition {
            let added = carried.added.clone();
            let mirror = self.carried.entry(Target::new(&target.path, Part::Mirror));
            mirror.or_default().1.added.extend(added);
        }
        self.settled.insert(target.clone(), case.content().cloned());
    }

    /// Records that the user chose to overwrite the edits that this run carried to a source, so that the final check
    /// does not report them as lost.
    pub(super) fn let_edits_give_way(&mut self, source: &RelPath) {
        for edit in self
            .carried_edits
            .iter_mut()
            .filter(|edit| edit.source == *source)
        {
            edit.after = edit.before.clone();
        }
    }
}
