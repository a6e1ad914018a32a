//! The keys of front matter: those that set a limit, and those that a host ignores because they are misspelt.

use super::Remark;
use super::verdict::{mistyped, respelled};
use crate::text::front_matter::Page;

/// The keys of a skill or a command in Claude Code. Other hosts know some of them, and spell them alike.
pub const SKILL_KEYS: &[&str] = &[
    "name",
    "description",
    "disable-model-invocation",
    "user-invocable",
    "allowed-tools",
    "disallowed-tools",
    "argument-hint",
    "arguments",
    "when_to_use",
    "model",
    "effort",
    "context",
    "agent",
    "hooks",
    "paths",
    "shell",
    "license",
    "compatibility",
    "metadata",
    "version",
];

/// Returns the keys with which a skill or a command of Claude Code limits its tools.
pub fn limits_of_a_skill(page: &Page) -> Vec<&'static str> {
    let mut keys = vec!["disallowed-tools", "hooks"];
    // A skill that runs in a subagent has only that subagent's tools.
    if page.string("context").as_deref() == Some("fork")
        && page.string("agent").as_deref() != Some("general-purpose")
    {
        keys.push("agent");
    }
    keys.retain(|key| page.fields.contains_key(*key));
    keys
}

/// Reports keys that look like misspellings of `known` keys. Other unknown keys are left alone, since they may belong
/// to a newer version of the host or to another tool. `synonyms` are in lower case, without separators.
pub fn misspelt(
    host: &str,
    page: &Page,
    known: &[&'static str],
    synonyms: &[(&str, &'static str)],
) -> Vec<Remark> {
    let remark = |key: &String| {
        let synonym = synonyms
            .iter()
            .find(|(other, _)| respelled(key, [*other]).is_some())
            .map(|(_, own)| *own);
        // A short key is one letter away from many words, as `model` is from `mode`. So only long keys, and short ones
        // that set a limit, are checked for typos.
        let long = known
            .iter()
            .copied()
            .filter(|name| name.len() > 10 || ["tools", "paths"].contains(name));
        let meant = synonym
            .or_else(|| respelled(key, known.iter().copied()))
            .or_else(|| mistyped(key, long))
            .filter(|meant| !page.fields.contains_key(*meant))?;
        let remark = Remark::new(
            page.line_of(key),
            format!("{host} ignores `{key}` here"),
            format!("write it as `{meant}`"),
        );
        // These keys grant permissions or run code, so `repair` never activates them by fixing their spelling.
        let place = page.field(key).filter(|_| {
            !["allowed-tools", "permissionMode", "hooks", "mcpServers"].contains(&meant)
        });
        Some(remark.mended_by(
            place.map(|(range, _)| range.start..range.start + key.len()),
            meant,
        ))
    };
    page.fields
        .keys()
        .filter(|key| !known.contains(&key.as_str()))
        .filter_map(remark)
        .collect()
}
