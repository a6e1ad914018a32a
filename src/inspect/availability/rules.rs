//! Whether a rule reaches a host through the instructions that it loads at startup.

use super::Reader;
use crate::catalog::Entry;
use crate::document::blocks::{self, Markdown};
use crate::hosts::BASELINE_FILE;
use crate::hosts::context::{Context, Start};
use crate::inspect::listing::{Reason, Unavailable, because};
use crate::model::{Kind, RelPath, Rule, Trigger};
use crate::text::{normalized_text, splice};

/// Returns a rule's text without its `unshared` blocks, which a mirror leaves out.
fn shared_text(text: &str) -> String {
    let Ok(document) = Markdown::parse(text.to_owned()) else {
        return text.to_owned();
    };
    let blocks = document
        .blocks
        .iter()
        .filter(|block| block.kind == blocks::Kind::Unshared);
    splice(
        text,
        blocks
            .map(|block| (block.range.clone(), String::new()))
            .collect(),
    )
}

/// Returns the start of a line that a mirror holds word for word. A mirror rewrites links and imports, and drops
/// comments.
fn before_any_reference(line: &str) -> &str {
    line.split("#file:")
        .flat_map(|start| start.split(['@', '<', ']']))
        .next()
        .unwrap_or_default()
        .trim()
        .trim_end_matches('\\')
}

impl Reader<'_> {
    fn instructions(&self) -> &str {
        let load = || {
            let env = Some(&self.inputs.project.world.env)
                .filter(|_| self.inputs.root == crate::model::Root::Home);
            let mut context = Context::new(Start {
                files: &self.inputs.draft,
                folder: RelPath::ROOT,
                repository: Some(RelPath::ROOT),
                ceiling: RelPath::ROOT,
                env,
            });
            self.host.load(&mut context);
            let texts = context
                .files
                .iter()
                .map(|file| normalized_text(&file.bytes[..file.loaded_bytes]).into_owned());
            texts.collect()
        };
        self.instructions.get_or_init(load)
    }

    /// Whether the host's instructions contain the rule's text, or refer to its file.
    pub(super) fn is_told_of(&self, entry: &Entry, rule: &Rule) -> bool {
        // At home, a host with a folder of rules gets them only there.
        if self.inputs.root == crate::model::Root::Home && self.host.facts().takes(Kind::Rule) {
            return false;
        }
        self.is_in(self.instructions(), entry, rule)
    }

    /// Returns why a host lacks a rule that its instructions do not hold.
    pub(super) fn lacks_rule(&self, entry: &Entry, rule: &Rule) -> Option<Unavailable> {
        let (facts, path) = (self.host.facts(), RelPath::from_trusted(BASELINE_FILE));
        let mirror = self
            .inputs
            .draft
            .get(&path)
            .filter(|_| facts.instructions.own.is_empty() && self.inputs.is_chosen(self.host));
        match mirror {
            Some(file) if self.is_in(&normalized_text(&file.bytes), entry, rule) => because(
                Reason::Shadowed,
                format!(
                    "{path} has it, but this host does not load that text; `agentlay explain {}` says why",
                    facts.id
                ),
            ),
            Some(_) if self.inputs.is_off_limits(&path) => because(
                Reason::NotTranslatable,
                format!("git tracks {path}, so a local set-up cannot add it there"),
            ),
            _ => self.not_there(),
        }
    }

    fn is_in(&self, text: &str, entry: &Entry, rule: &Rule) -> bool {
        match rule.trigger {
            Trigger::Always => shared_text(&rule.text)
                .lines()
                .map(before_any_reference)
                .filter(|words| !words.is_empty())
                .max_by_key(|words| words.len())
                .map_or(text.contains("agentlay:begin mirror"), |words| {
                    text.contains(words)
                }),
            _ => text.contains(&self.inputs.project.tree.show(&entry.path)),
        }
    }
}
