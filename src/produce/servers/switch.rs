//! A server that is out of use and cannot simply go, and its return.

use super::keys::{canonical, only};
use crate::catalog::{Body, Entry};
use crate::hosts::Settings;
use crate::model::{Bytes, Kind};
use crate::produce::{Output, Ownership, Wanted};
use crate::project::Inputs;
use serde_json::Value;
use std::collections::HashSet;

pub fn banned(entries: &[Entry]) -> HashSet<&str> {
    let is_banned =
        |entry: &&Entry| entry.kind == Kind::Mcp && matches!(entry.body, Body::SwitchedOff);
    entries
        .iter()
        .filter(is_banned)
        .map(|entry| &*entry.name)
        .collect()
}

pub fn is_off(settings: &Settings, entry: Option<&Value>) -> bool {
    (settings.server_switch.zip(entry)).is_some_and(|(switch, entry)| entry[switch] == false)
}

/// Whether the lock must keep an unwanted server: to take our switch out later, or to know that it was the user's.
pub fn stays_in_the_lock(
    settings: &Settings,
    entry: Option<&Value>,
    is_all_ours: bool,
    is_theirs_and_banned: bool,
) -> bool {
    !is_off(settings, entry)
        && (settings.server_switch.is_some() && !is_all_ours || is_theirs_and_banned)
}

pub fn is_to_be_switched(settings: &Settings, unwanted: &Output) -> bool {
    settings.server_switch.is_some() && unwanted.claim.outlives_removal()
}

/// A server that is wanted again. Our switch is no edit of the user's, but anything else may be.
pub fn returning(inputs: &Inputs, settings: &Settings, output: Output) -> Output {
    let without_switch = |text: &Bytes| {
        let entry = serde_json::from_slice(text).unwrap_or_default();
        canonical(&only(&entry, |key| Some(key) != settings.server_switch))
    };
    let last = inputs.project.record().last_write(&output.key());
    let wanted = match &output.wanted {
        Wanted::Content(bytes) => Some(bytes),
        _ => None,
    };
    let is_unedited = |actual: &&Bytes| {
        let mut ours = wanted
            .into_iter()
            .chain(last.as_ref().map(|last| &last.bytes));
        ours.any(|text| without_switch(text) == without_switch(actual))
    };
    let known = output.actual.iter().filter(is_unedited);
    let known = known.map(|text| String::from_utf8_lossy(text).into_owned());
    Output {
        ownership: Ownership::Pinned(known.collect()),
        ..output
    }
}
