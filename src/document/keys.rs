//! The keys of a server's entry. agentlay owns the keys that it wrote, and keeps any that a host or a person adds.

use crate::text::merge::{Side, three_way};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

/// Returns each value by its key. Each member of a map such as `env` is listed separately, as `env.NAME`.
pub fn leaves(entry: &Value) -> BTreeMap<String, &Value> {
    let mut leaves = BTreeMap::new();
    for (key, value) in entry.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(members) => leaves.extend(
                members
                    .iter()
                    .map(|(name, member)| (format!("{key}.{name}"), member)),
            ),
            None => _ = leaves.insert(key.clone(), value),
        }
    }
    leaves
}

pub fn keys_of(entry: &Value) -> BTreeSet<String> {
    leaves(entry).into_keys().collect()
}

/// Returns the entry with only the keys for which `is_ours` holds.
pub fn only(entry: &Value, is_ours: impl Fn(&str) -> bool) -> Value {
    let mut kept = Value::Object(Map::new());
    for (key, value) in leaves(entry).into_iter().filter(|(key, _)| is_ours(key)) {
        *key.splitn(2, '.').fold(&mut kept, |data, part| {
            *data = if data.is_object() {
                data.take()
            } else {
                Map::new().into()
            };
            &mut data[part]
        }) = value.clone();
    }
    kept
}

/// Whether the key is one that agentlay could write for this host.
pub fn is_among(known: &[&str], key: &str) -> bool {
    key.split('.')
        .next()
        .is_some_and(|first| known.contains(&first))
}

/// Returns a text that is the same for equal entries, whatever their key order and file format. It has one value on
/// each line, so that it can be merged by line.
pub fn canonical(entry: &Value) -> String {
    let mut sorted = entry.clone();
    sorted.sort_all_objects();
    format!("{sorted:#}\n")
}

/// Merges three `canonical` texts key by key, so that edits of neighbouring keys do not collide. Returns `None` for other
/// texts, and for a collision that `prefer` does not settle.
pub fn merged(base: &str, source: &str, copy: &str, prefer: Option<Side>) -> Option<String> {
    let parse = |text: &str| {
        let entry: Value = text
            .starts_with("{\n")
            .then(|| serde_json::from_str(text).ok())??;
        (canonical(&entry) == text).then_some(entry)
    };
    let entry = merged_value(&parse(base)?, &parse(source)?, &parse(copy)?, prefer)?;
    Some(canonical(&entry))
}

/// A missing key is `Null`, in the arguments and in the result.
fn merged_value(base: &Value, source: &Value, copy: &Value, prefer: Option<Side>) -> Option<Value> {
    match (source, copy, prefer) {
        _ if copy == base || copy == source => Some(source.clone()),
        _ if source == base => Some(copy.clone()),
        (Value::Object(ours), Value::Object(theirs), _) => {
            let mut members = Map::new();
            for key in ours
                .keys()
                .chain(theirs.keys().filter(|key| !ours.contains_key(*key)))
            {
                let value = merged_value(&base[key], &source[key], &copy[key], prefer)?;
                if !value.is_null() || ours.get(key).or(theirs.get(key)) == Some(&Value::Null) {
                    members.insert(key.clone(), value);
                }
            }
            Some(members.into())
        }
        (Value::Array(_), Value::Array(_), _) => {
            let [base, source, copy] = [base, source, copy].map(canonical);
            serde_json::from_str(&three_way(&base, &source, &copy, prefer).ok()?).ok()
        }
        (.., Some(Side::Source)) => Some(source.clone()),
        (.., Some(Side::Copy)) => Some(copy.clone()),
        _ => None,
    }
}
