//! Reading what is in each output's place.

use super::case::{Actual, Case, Switch};
use crate::disk::ReadError;
use crate::document::keys::{canonical, is_among, keys_of, only};
use crate::document::{Document, text_of};
use crate::hosts::{BASELINE_SKILLS, Settings, settings_of};
use crate::model::guard::Slot;
use crate::model::{Bytes, Code, Finding, Found, Part, Provenance, RelPath, digest};
use crate::produce::skills::run_bit;
use crate::produce::{OnEdit, Producer, Wanted};
use crate::project::Inputs;
use crate::text::{Text, normalized_text};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn bytes_of(text: String) -> Bytes {
    text.into_bytes().into()
}

/// Observes a block, a run bit or a whole file.
pub fn in_file(inputs: &Inputs, producer: &dyn Producer, case: &mut Case) -> Result<(), Finding> {
    let output = &case.output;
    case.actual = match (&output.block, &output.target.part) {
        (Some(block), _) => match block.text.clone() {
            Some(content) => Actual::Present {
                content,
                has_additions: false,
                is_outdated: block.is_outdated,
            },
            None => Actual::Missing,
        },
        (None, Part::RunBit) => {
            // Editors often drop the run bit by accident, so a bit that the copy has lost counts as missing and
            // not as an edit.
            let is_set = inputs
                .draft
                .get(&output.target.path)
                .is_some_and(|file| file.executable);
            let bit = bytes_of(run_bit(is_set));
            Actual::of((is_set || case.wanted.as_ref() == Some(&bit)).then_some(bit))
        }
        (None, _) => whole_file(inputs, producer, case)?,
    };
    Ok(())
}

fn whole_file(inputs: &Inputs, producer: &dyn Producer, case: &Case) -> Result<Actual, Finding> {
    let output = &case.output;
    let path = &output.target.path;
    let is_translation = matches!(case.provenance(), Some(Provenance::Translation { .. }));
    let is_wanted = matches!(output.wanted, Wanted::Content(_) | Wanted::Pinned(_));
    let is_received = case
        .pin()
        .is_some_and(|pin| case.received_digest() == Some(&pin.digest));
    let is_delivered = case.wanted.is_some() && case.pin().is_some_and(|pin| pin.pack().is_some());
    if is_wanted
        && is_received
        && !is_delivered
        && !case.restores
        && output.on_edit != OnEdit::Overwrite
    {
        return Ok(inputs
            .draft
            .node(path)
            .map_or(Actual::Missing, |_| Actual::Unexamined));
    }
    let file = match inputs.draft.read(path) {
        Err(error) if !error.may_hide_a_file() && !is_wanted => return Ok(Actual::Missing),
        Err(error) if !error.may_hide_a_file() && is_translation => return Ok(Actual::Foreign),
        Err(error) => return Err(unreadable(case, &error)),
        Ok(_) if is_wanted && is_translation && inputs.draft.is_link(path) => {
            return Ok(Actual::Foreign);
        }
        Ok(None) if is_wanted && inputs.draft.is_link(path) => return Ok(Actual::Foreign),
        Ok(None) => return Ok(Actual::Missing),
        Ok(Some(file))
            if is_received
                && !is_delivered
                && is_wanted
                && case
                    .pin()
                    .is_some_and(|pin| pin.is_behind_pointer(path, &file.bytes)) =>
        {
            return Ok(Actual::Unexamined);
        }
        Ok(Some(file)) => file,
    };
    let content = match is_translation.then(|| Text::decode(&file.bytes)) {
        Some(Ok(text)) => bytes_of(text.lf),
        Some(Err(problem)) if is_wanted && case.receipt.is_some() => {
            return Err(problem.in_file(Code::FileRefused, path));
        }
        Some(Err(_)) if is_wanted => return Ok(Actual::Foreign),
        _ => file.bytes,
    };
    let has_other_mode = match &output.wanted {
        Wanted::Pinned(Some(new)) => {
            cfg!(unix) && is_delivered && new.executable != file.executable
        }
        _ => false,
    };
    Ok(Actual::Present {
        has_additions: !is_wanted
            && producer.has_additions(inputs, output, &normalized_text(&content)),
        is_outdated: has_other_mode,
        content,
    })
}

/// Returns the finding for an unreadable file. For a new payload file this is only a warning in a host's profile, which
/// works without the file, but an error in the neutral core.
fn unreadable(case: &Case, error: &ReadError) -> Finding {
    let path = &case.output.target.path;
    let finding = error.finding(path);
    let is_new_payload =
        case.receipt.is_none() && case.pin().is_some_and(|pin| pin.pack().is_none());
    if is_new_payload && finding.is_error() && path.inside(BASELINE_SKILLS).is_none() {
        return Finding {
            code: Code::TargetTaken,
            ..finding
        };
    }
    finding
}

/// The slot of a part of a settings file.
pub fn slot_of(part: &Part, settings: Option<&Settings>) -> Slot {
    match part {
        Part::Guard(slot) => slot.clone(),
        Part::Server(name) => Slot::key(&[
            settings.and_then(|it| it.servers_key).unwrap_or_default(),
            name,
        ]),
        _ => Slot::Key(Vec::new()),
    }
}

/// Rewords the finding for a broken settings file to say what is skipped: that file's servers or guards. Other files
/// are not affected.
pub fn left_alone(case: &Case, finding: Finding) -> Finding {
    let path = &case.output.target.path;
    let (code, what) = match (case.provenance(), &case.output.target.part) {
        (Some(Provenance::Pinned(_)), _) => return finding,
        (_, Part::Guard(_)) => (
            Code::RestrictionLost,
            "its deny and ask rules cannot be kept in step".to_owned(),
        ),
        _ => (
            Code::ServerSkipped,
            format!("{path} is left as it is, without the shared servers"),
        ),
    };
    let message = format!("{what}: {}", finding.message);
    Finding {
        code,
        message,
        ..finding
    }
}

/// Observes the parts of one settings file, with one parse.
pub fn in_settings(inputs: &Inputs, path: &RelPath, cases: &mut [Case]) -> Result<(), Finding> {
    let settings = settings_of(&inputs.project.world.hosts, path).map(|(_, settings)| settings);
    let exists = inputs.draft.node(path).is_some() || inputs.draft.is_link(path);
    let has_parts = cases
        .iter()
        .any(|case| case.output.target.part != Part::Skeleton);
    let mut document = None;
    if has_parts && inputs.wants_core && crate::catalog::policy::has_lost_settings(inputs, path) {
        let (message, fix) = (
            "it is empty, and may have lost its contents",
            "restore the file, or write {} into it",
        );
        return Err(Finding::new(Code::EntryBroken, path, message, fix));
    }
    if has_parts {
        document = inputs.document(path)?.map(|(_, document)| document);
    } else if cases.iter().any(|case| case.wanted.is_some()) {
        inputs
            .draft
            .read(path)
            .map_err(|error| error.finding(path))?;
    }
    let made = made_containers(inputs, path, settings);
    let key = settings
        .and_then(|settings| settings.servers_key)
        .unwrap_or_default();
    let unwanted: Vec<&str> = cases
        .iter()
        .filter_map(|case| match &case.output.target.part {
            Part::Server(name) if case.wanted.is_none() && case.receipt.is_some() => {
                Some(name.as_str())
            }
            _ => None,
        })
        .collect();
    let annotated = document
        .as_ref()
        .map(|document| document.annotated(key, &unwanted));
    let annotated: BTreeSet<String> = annotated.into_iter().flatten().map(str::to_owned).collect();
    for case in cases {
        let slot = slot_of(&case.output.target.part, settings);
        let holders = slot.holders();
        let existing = usize::from(exists) + document.as_ref().map_or(0, |it| it.holders_of(&slot));
        let first_made =
            (0..existing).find(|depth| made.contains(&(holders[..*depth].to_vec(), *depth)));
        case.found = Found::Containers(first_made.unwrap_or(existing));
        let value = document.as_ref().and_then(|document| document.get(&slot));
        match case.output.target.part.clone() {
            Part::Server(_) if case.pin().is_some() => {
                case.actual = Actual::of(value.as_ref().map(canonical).map(bytes_of))
            }
            Part::Server(name) => server(case, value.as_ref(), settings, annotated.contains(&name)),
            Part::Guard(_) => guard(case, value.as_ref()),
            _ if exists => case.actual = Actual::Unexamined,
            _ => {}
        }
        // A file that holds only its initial content was created by agentlay, even if its receipt was
        // lost with the lock.
        if case.output.target.part == Part::Skeleton
            && inputs.project.exists
            && inputs.project.lock.is_none()
            && inputs.draft.get(path).map(|file| file.bytes) == case.wanted
        {
            case.found = Found::NOTHING;
        }
    }
    Ok(())
}

/// Returns the outermost container that agentlay created for each part of a file, with its depth. Parts that are added
/// later also count these containers as agentlay's.
fn made_containers(
    inputs: &Inputs,
    path: &RelPath,
    settings: Option<&Settings>,
) -> BTreeSet<(Vec<String>, usize)> {
    let made = inputs.ledger.in_file(path).filter_map(|(target, receipt)| {
        let depth = receipt.found.containers();
        Some((
            slot_of(&target.part, settings)
                .holders()
                .get(..depth)?
                .to_vec(),
            depth,
        ))
    });
    made.collect()
}

/// Observes a server. agentlay owns only the keys that it wrote, so keys that a host or a person added
/// are not compared.
fn server(case: &mut Case, entry: Option<&Value>, settings: Option<&Settings>, has_comment: bool) {
    let wanted: Option<Value> = case
        .wanted
        .as_ref()
        .and_then(|json| serde_json::from_slice(json).ok());
    case.wanted = wanted.as_ref().map(canonical).map(bytes_of);
    let switch = settings.and_then(|settings| settings.server_switch);
    case.switch = match (switch, entry) {
        (None, _) => Switch::Unavailable,
        (Some(switch), Some(entry)) if entry[switch.key()] == switch.off() => Switch::Off,
        _ => Switch::On,
    };
    let Some(entry) = entry else {
        return;
    };
    let mut keys = wanted.as_ref().map(keys_of).unwrap_or_default();
    match case.receipt.as_ref().map(|receipt| &receipt.provenance) {
        Some(Provenance::Server { keys: written, .. }) => keys.extend(written.iter().cloned()),
        // Without a receipt, extra variables and headers are ignored. Other keys, such as the user's own arguments,
        // make it a different server.
        _ => {
            let known = settings.map_or(&[][..], |settings| settings.server_keys);
            let is_decisive = |key: &String| {
                is_among(known, key) && !key.contains('.') && entry[key] != json!([])
            };
            keys.extend(keys_of(entry).into_iter().filter(is_decisive));
        }
    }
    let is_off_by_us = case.is_switched_off() && case.switch == Switch::Off;
    let ours = only(entry, |key| {
        keys.contains(key) && !(is_off_by_us && switch.is_some_and(|switch| switch.key() == key))
    });
    if ours != json!({}) {
        case.actual = Actual::Present {
            // A server that agentlay reduced to placeholders, to remove its secret, does not count as edited.
            content: if is_off_by_us && ours == super::settings::without_values(&ours) {
                Default::default()
            } else {
                bytes_of(canonical(&ours))
            },
            has_additions: has_comment,
            is_outdated: is_off_by_us,
        };
    }
}

fn guard(case: &mut Case, value: Option<&Value>) {
    let Some(value) = value else {
        return;
    };
    let text = text_of(value);
    let is_as_written = case.received_digest() == Some(&digest(text.as_bytes()));
    // An extra line, argument or comment counts as an addition by the user. A changed value does not.
    let is_longer = |wanted: &Bytes| {
        let count = |text: &[u8], sign: u8| text.iter().filter(|byte| **byte == sign).count();
        b"\n=#"
            .iter()
            .any(|sign| count(text.as_bytes(), *sign) > count(wanted, *sign))
    };
    case.actual = Actual::Present {
        has_additions: !is_as_written
            && (value.is_object() || case.wanted.as_ref().is_some_and(is_longer)),
        is_outdated: false,
        content: bytes_of(text),
    };
}

/// Returns the value in a slot, if the slot is a key and the document has it.
pub fn entry_in<'d>(document: &'d Document, slot: &Slot) -> Option<&'d Value> {
    let Slot::Key(keys) = slot else {
        return None;
    };
    keys.iter()
        .try_fold(&document.data, |data, key| data.get(key))
}
