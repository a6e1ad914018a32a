//! Rewriting a rule's links and imports so that they work from the folder of its translation.

use crate::catalog::place_of;
use crate::document::blocks::Markdown;
use crate::hosts::Hosts;
use crate::model::{Kind, RelPath};
use crate::produce::instructions::relinks;
use crate::project::Inputs;
use crate::text::imports::{self, Syntax};
use crate::text::splice;
use std::borrow::Cow;

pub fn moved<'t>(
    inputs: &Inputs,
    hosts: &Hosts,
    source: &RelPath,
    target: &RelPath,
    text: &'t str,
) -> Cow<'t, str> {
    let is_a_rule = place_of(hosts, source).is_some_and(|(_, kind, _)| kind == Kind::Rule);
    if !is_a_rule
        || inputs.root != crate::model::Root::Project
        || !["](", "]:", "@", "#file:"]
            .iter()
            .any(|sign| text.contains(sign))
    {
        return text.into();
    }
    // The paths in a linked file count from where it really is, as they do for a mirror.
    let source = &inputs
        .draft
        .resolve(source)
        .unwrap_or_else(|_| source.clone());
    let folder = target.parent();
    let mut edits = relinks::into_mirror(
        inputs,
        &Markdown::plain(text.to_owned()),
        &source.parent(),
        &folder,
    );
    // In Cursor's rules and in skills, the path of an included file is relative to the project's root.
    let counts_from_root = target.extension() == Some("mdc") || place_of(hosts, target).is_none();
    for import in imports::find_in(text, Syntax::Prose) {
        let Some(file) = relinks::included(inputs, source, &import.path)
            .filter(|file| inputs.draft.is_file(file) && !inputs.is_private(file))
        else {
            continue;
        };
        let spelled = imports::spell(&if counts_from_root {
            file.to_string()
        } else {
            file.seen_from(&folder)
        });
        if text[import.range.clone()] == imports::spell(&import.path) {
            edits.push((import.range, spelled));
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    edits.dedup_by(|next, kept| next.0.start < kept.0.end);
    splice(text, edits).into()
}
