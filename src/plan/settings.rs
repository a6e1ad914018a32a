//! Writing the parts of one settings file: servers, guards and the file itself. Each file is spliced once in a round.

use super::case::{Case, Switch};
use super::decide::Decision;
use super::observe::{entry_in, left_alone, slot_of};
use super::round::Judged;
use super::{Engine, Outcome, remarks};
use crate::disk::Order;
use crate::document::keys::keys_of;
use crate::document::{Document, SlotEdit, Splice, value_of};
use crate::hosts::{ServerSwitch, Settings, guard_dialect_of, settings_of};
use crate::model::guard::Slot;
use crate::model::{
    Bytes, Code, Finding, Found, Original, Part, Problem, Provenance, Receipt, RelPath,
};
use crate::produce::{Edit, Producer, Rewrite, Wanted};
use crate::text::{Text, normalized_text};
use serde_json::{Value, json};

/// One settings file while it is being edited.
struct SettingsFile<'a> {
    path: &'a RelPath,
    settings: Option<&'static Settings>,
    skeleton: &'static str,
    /// The file as it was, if it existed.
    before: Option<(Text, Document)>,
    document: Document,
}

/// The edit of a settings file that one decision leads to.
#[derive(Default)]
struct Planned {
    edit: Option<SlotEdit>,
    /// Whether the server's receipt must be kept, either to switch the server on again later or to remember that it
    /// was the user's.
    stays_off: bool,
    alert: Option<String>,
}

fn json_of(bytes: Option<&Bytes>) -> Value {
    bytes
        .and_then(|bytes| serde_json::from_slice(bytes).ok())
        .unwrap_or_default()
}

/// Whether a value is an empty list or object, or an object that contains only such values.
fn is_hollow(value: &Value) -> bool {
    *value == json!([])
        || value
            .as_object()
            .is_some_and(|members| members.values().all(is_hollow))
}

/// Returns the smallest entry that a host accepts for a switched-off server, with placeholders instead of
/// the real values.
pub(super) fn without_values(entry: &Value) -> Value {
    let mut bare = json!({});
    for (key, value) in crate::document::json::members(entry) {
        bare[key] = match (key.as_str(), value) {
            ("type", _) => value.clone(),
            ("command", Value::Array(_)) => json!(["false"]),
            ("command", _) => json!("false"),
            ("url", _) => json!("https://withheld.invalid/"),
            _ => continue,
        };
    }
    bare
}

/// Returns how many of the objects and lists around a part existed before agentlay wrote it.
fn kept_holders(case: &Case) -> usize {
    let found = case
        .receipt
        .as_ref()
        .map_or(case.found, |receipt| receipt.found);
    found.containers().saturating_sub(1)
}

impl Engine<'_> {
    pub(super) fn edit_settings(
        &mut self,
        producer: &dyn Producer,
        decisions: &[&Judged],
        outcome: &mut Outcome,
    ) -> Result<bool, Finding> {
        let first = &decisions[0].case;
        let path = &first.output.target.path;
        let mut file = match self.open(path) {
            Ok(file) => file,
            // If a file that agentlay only created as a skeleton no longer parses, it is left to the user.
            Err(_)
                if decisions
                    .iter()
                    .all(|judged| judged.case.output.target.part == Part::Skeleton) =>
            {
                self.release(&first.output.target);
                return Ok(false);
            }
            Err(finding) => return Err(left_alone(first, finding)),
        };
        let guards: Vec<Slot> = self
            .inputs
            .ledger
            .in_file(path)
            .filter_map(|(target, _)| match &target.part {
                Part::Guard(slot) if slot.holders().len() > 1 => Some(slot.clone()),
                _ => None,
            })
            .collect();
        let planned: Vec<Result<Planned, Problem>> = decisions
            .iter()
            .map(|judged| file.plan(judged, &guards))
            .collect();
        let edits: Vec<SlotEdit> = planned
            .iter()
            .filter_map(|plan| plan.as_ref().ok()?.edit.clone())
            .collect();
        let mut results = file.document.apply(&edits).into_iter();
        let mut done = Vec::new();
        for (judged, plan) in decisions.iter().zip(planned) {
            let result = plan.and_then(|plan| match plan.edit {
                Some(_) => results.next().unwrap_or(Ok(())).map(|()| plan),
                None => Ok(plan),
            });
            match result {
                Ok(plan) => done.push((*judged, plan)),
                Err(problem) if judged.case.pin().is_some() => {
                    return Err(problem.in_file(Code::FileRefused, path));
                }
                Err(problem) => outcome.findings.push(left_alone(
                    &judged.case,
                    problem.in_file(Code::FileRefused, path),
                )),
            }
        }
        let is_written = self.write_settings(&file, &done)?;
        for (judged, plan) in done {
            let is_changed =
                plan.edit.is_some() || judged.case.output.target.part == Part::Skeleton;
            self.account_for(producer, judged, is_written && is_changed);
            if plan.stays_off {
                self.keep_switched_off(&judged.case);
            }
            match plan.alert {
                Some(alert) => self.plan.alerts.push(alert),
                None => self
                    .plan
                    .messages
                    .extend(remarks::server_taken_out(&self.inputs, judged)),
            }
        }
        if is_written && first.pin().is_some() {
            self.sources_changed();
        }
        Ok(is_written)
    }

    fn open<'p>(&self, path: &'p RelPath) -> Result<SettingsFile<'p>, Finding> {
        let hosts = &self.inputs.project.world.hosts;
        let settings = settings_of(hosts, path).map(|(_, settings)| settings);
        let of_guards =
            || guard_dialect_of(hosts, path).map_or("", |dialect| dialect.skeleton(path));
        let skeleton = settings.map_or_else(of_guards, |settings| settings.skeleton);
        let before = self.inputs.document(path)?;
        let document = match &before {
            Some((_, document)) => document.clone(),
            None => Document::parse(path, skeleton.into())
                .map_err(|problem| problem.in_file(Code::FileRefused, path))?,
        };
        Ok(SettingsFile {
            path,
            settings,
            skeleton,
            before,
            document,
        })
    }

    /// Writes the edited document. When agentlay's last part is removed, a file that agentlay created is deleted, and
    /// any other file gets its original layout back.
    fn write_settings(
        &mut self,
        file: &SettingsFile,
        done: &[(&Judged, Planned)],
    ) -> Result<bool, Finding> {
        let path = file.path;
        let has_a_part =
            |done: &&(&Judged, Planned)| done.0.case.output.target.part != Part::Skeleton;
        let Some((first, _)) = done.iter().find(has_a_part).or(done.first()) else {
            return Ok(false);
        };
        let stays = |(judged, plan): &(&Judged, Planned)| {
            judged.case.wanted.is_some() && judged.decision != Decision::Disown || plan.stays_off
        };
        let leaving = done
            .iter()
            .filter(|done| !stays(done) && done.0.case.receipt.is_some())
            .count();
        let is_last =
            !done.iter().any(stays) && self.inputs.ledger.in_file(path).count() == leaving;
        let why = remarks::why(&first.case, first.edit().unwrap_or(Edit::TakeOut));
        let made_it = done.iter().any(|(judged, _)| {
            judged
                .case
                .receipt
                .as_ref()
                .is_some_and(Receipt::made_the_file)
        });
        if file.before.is_none()
            && !done
                .iter()
                .any(|(judged, _)| judged.decision == Decision::Write)
        {
            return Ok(false);
        }
        if is_last && made_it && !self.inputs.draft.is_link(path) {
            if file.document.is_bare(file.skeleton) {
                return self.put(Rewrite::removal(path, why).of_settings());
            }
            let is_named = done
                .iter()
                .any(|(judged, _)| remarks::kept(judged).is_some());
            if !is_named
                && (!self.inputs.wants_core
                    || first.case.provenance().is_some_and(|it| {
                        it.pin().is_none() && !matches!(it, Provenance::Guard { .. })
                    }))
            {
                self.report(Finding::kept(path, "it has settings of yours"));
            }
        }
        if let Some(objection) = self.inputs.draft.objection_to(path) {
            return Err(objection);
        }
        let format = file
            .before
            .as_ref()
            .map(|(format, _)| format.clone())
            .unwrap_or_default();
        let original = is_last.then(|| self.original_of(file)).flatten();
        let bytes = original.unwrap_or_else(|| format.encode(&file.document.text).into());

        let order = if first.case.pin().is_some() {
            Order::Source
        } else {
            Order::Derived
        };
        self.put(Rewrite {
            original: self.lost_layout(file, done),
            ..Rewrite::new(path, bytes, order, why).of_settings()
        })
    }

    /// Returns the user's part of the file in its current layout, if removing agentlay's parts later would not restore
    /// those exact bytes. That happens when a splice fills a blank file, or an empty list with spaces in it.
    fn lost_layout(&self, file: &SettingsFile, done: &[(&Judged, Planned)]) -> Option<Original> {
        let (format, before) = file.before.as_ref()?;
        let reverse = |part: &Part, found: Found| {
            let kept = found.containers().checked_sub(1)?;
            match part {
                Part::Server(_) if found != Found::Adopted => {
                    Some((slot_of(part, file.settings), Splice::RemoveEntry(kept)))
                }
                Part::Guard(slot) => Some((slot.clone(), Splice::Empty(kept))),
                _ => None,
            }
        };
        let new = done
            .iter()
            .map(|(judged, _)| &judged.case)
            .filter(|case| case.receipt.is_none());
        let new: Vec<SlotEdit> = new
            .rev()
            .filter_map(|case| reverse(&case.output.target.part, case.found))
            .collect();
        if new.is_empty() {
            return None;
        }
        let old = self
            .inputs
            .ledger
            .in_file(file.path)
            .filter_map(|(target, receipt)| reverse(&target.part, receipt.found));
        let old: Vec<SlotEdit> = old.collect();
        let [mut was, mut is] = [before.clone(), file.document.clone()];
        is.apply(&new);
        if is.text == was.text {
            return None;
        }
        was.apply(&old);
        is.apply(&old);
        let bytes = self
            .original(file.path, &was.text)
            .unwrap_or_else(|| format.encode(&was.text).into());
        Some(Original {
            is_settings: true,
            ..Original::new(&bytes, &is.text)
        })
    }

    /// Returns the file's original, if it has the same settings as the edited document. An original restores only the
    /// layout, and must not bring back a setting that has changed since.
    fn original_of(&self, file: &SettingsFile) -> Option<Bytes> {
        let texts = [&file.document.text, &file.before.as_ref()?.1.text];
        let original = texts
            .into_iter()
            .find_map(|text| self.original(file.path, text))?;
        let parsed = Document::parse(file.path, Text::lf_of(&original)?).ok()?;
        parsed.says_the_same_as(&file.document).then_some(original)
    }

    fn keep_switched_off(&mut self, case: &Case) {
        if let Some(mut receipt) = case.receipt.clone()
            && let Provenance::Server { is_off, .. } = &mut receipt.provenance
        {
            *is_off = true;
            self.inputs.ledger.put(&case.output.target, receipt);
            let key = crate::ledger::record::RecordKey::Output(case.output.target.clone());
            if !case.has_copied_secret {
                self.record_changes.texts.remove(&key);
            }
        }
    }
}

impl SettingsFile<'_> {
    /// Plans the edit for one decision. `guards` are the slots of agentlay's guards that may lie inside a
    /// server's entry.
    fn plan(&self, judged: &Judged, guards: &[Slot]) -> Result<Planned, Problem> {
        let case = &judged.case;
        let part = &case.output.target.part;
        let slot = slot_of(part, self.settings);
        let splice =
            match (part, judged.edit()) {
                (Part::Guard(_), Some(Edit::Put(text))) => {
                    Splice::Fill(value_of(&slot, &normalized_text(text)))
                }
                (Part::Guard(_), Some(Edit::Unwrap)) if case.content().is_some() => Splice::Unmark,
                (Part::Guard(_), _)
                    if self.before.is_some()
                        && self.document.holders_of(&slot) == slot.holders().len() =>
                {
                    Splice::Empty(kept_holders(case))
                }
                (Part::Server(name), Some(Edit::PutMerged(text))) => {
                    let cause = format!(
                        "your edit of the server \"{name}\" cannot be merged with the pack's change"
                    );
                    Splice::SetEntry(serde_json::from_str(text).map_err(|_| {
                        Problem::new(1, cause, "remove your edit, then run this again")
                    })?)
                }
                (Part::Server(_), Some(Edit::Put(_))) => self.put_server(case, &slot),
                (Part::Server(_), Some(Edit::TakeOut)) if case.pin().is_some() => {
                    Splice::RemoveEntry(kept_holders(case))
                }
                (Part::Server(name), Some(Edit::TakeOut)) => {
                    return Ok(self.take_server(case, name, slot, guards));
                }
                _ => return Ok(Planned::default()),
            };
        Ok(Planned {
            edit: Some((slot, splice)),
            ..Planned::default()
        })
    }

    fn put_server(&self, case: &Case, slot: &Slot) -> Splice {
        // The producer's own text has the keys in the order in which people write them.
        let new = match &case.output.wanted {
            Wanted::Content(json) => json_of(Some(json)),
            _ => json_of(case.wanted.as_ref()),
        };
        if case.pin().is_some() || entry_in(&self.document, slot).is_none() {
            return Splice::SetEntry(new);
        }
        let mut old = json_of(case.content());
        if let Some(switch) = self.switch().filter(|_| case.is_outdated()) {
            old[switch.key()] = switch.off().into();
        }
        Splice::PatchEntry { old, new }
    }

    fn switch(&self) -> Option<ServerSwitch> {
        self.settings?.server_switch
    }

    /// Plans the removal of a server. Keys that the user added must stay. Most hosts refuse a server that has
    /// no command, so where a host has a switch, the entry is switched off instead.
    fn take_server(&self, case: &Case, name: &str, slot: Slot, guards: &[Slot]) -> Planned {
        let ours = json_of(case.content());
        let mut entry =
            json!({ slot.holders().concat(): { name: entry_in(&self.document, &slot) } });
        for guard in guards.iter().filter(|guard| guard.holders()[1] == name) {
            guard.remove_from(&mut entry);
        }
        let entry = &entry[slot.holders().concat()][name];
        let is_ours = |key: &String| {
            let first = key.split('.').next().unwrap_or(key);
            let is_emptied = is_hollow(&entry[first])
                && guards
                    .iter()
                    .any(|guard| guard.holders().get(2).is_some_and(|holder| holder == first));
            // Such a key alone would make an entry that its host refuses, and would approve a later server of that name.
            let goes_with_it = self.switch() != Some(ServerSwitch::Enabled)
                && ["alwaysAllow", "autoApprove", "disabled", "enabled"].contains(&first);
            is_emptied || goes_with_it || keys_of(&ours).contains(key)
        };
        let is_all_ours = !case.has_additions() && keys_of(entry).iter().all(is_ours);
        let (is_inactive, is_banned) = match case.output.wanted {
            Wanted::Inactive { is_banned } => (true, is_banned),
            _ => (false, false),
        };
        let is_theirs_and_banned = is_banned && case.is_adopted();
        let must_be_switched = case.switch == Switch::On && (!is_all_ours || is_theirs_and_banned);
        let stays_off =
            is_inactive && (must_be_switched || is_theirs_and_banned && case.switch != Switch::Off);
        let (splice, fate) = match self.switch() {
            _ if is_all_ours && !must_be_switched => {
                (Splice::RemoveEntry(kept_holders(case)), None)
            }
            Some(switch) => {
                let (old, mut new) = match case.has_copied_secret {
                    true => (ours.clone(), without_values(&ours)),
                    false => (Value::Null, json!({})),
                };
                new[switch.key()] = switch.off().into();
                let off = Splice::PatchEntry { old, new };
                (off, Some("it is switched off there"))
            }
            None => (
                Splice::PatchEntry {
                    old: ours,
                    new: Value::Null,
                },
                Some("only your additions stay"),
            ),
        };
        let path = self.path;
        Planned {
            edit: Some((slot, splice)),
            stays_off,
            alert: fate.map(|fate| {
                format!("The server \"{name}\" in {path} has content that agentlay did not write, so {fate}.")
            }),
        }
    }
}
