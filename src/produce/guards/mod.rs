//! The project's deny and ask rules in each chosen host's own config, one slot at a time.

mod file;
mod scene;

pub use file::{open, original_of};
pub use scene::scene;

use super::privacy::leak;
use super::{Edit, OnEdit, Output, Ownership, Producer, Production, Rewrite, Together, Wanted};
use crate::catalog::Entry;
use crate::catalog::guards::Rules;
use crate::document::slots::SlotFile;
use crate::model::guard::{OwnedGuard, Slot};
use crate::model::{Claim, Code, Finding, Part, RelPath, digest};
use crate::project::Inputs;
use crate::text::normalized_text;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet};

pub struct Guards<'a> {
    /// The catalog, which says what servers there will be.
    pub entries: &'a [Entry],
    /// Whether it only takes out what is no longer wanted.
    pub only_retracts: bool,
}

struct WantedSlot {
    slot: Slot,
    value: Value,
    source: RelPath,
}

/// A slot's value as the engine compares it.
fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

impl Guards<'_> {
    fn wanted(
        &self,
        inputs: &Inputs,
        rules: &Rules,
        findings: &mut Vec<Finding>,
    ) -> BTreeMap<RelPath, Vec<WantedSlot>> {
        let (mut wanted, mut seen) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        for host in &inputs.chosen {
            let Some(dialect) = host.guards() else {
                continue;
            };
            let scene = scene(inputs, *host, self.entries);
            let spell = dialect.speller(&scene);
            for rule in rules
                .distinct_for(*host)
                .into_iter()
                .filter(|rule| !rule.is_of(*host))
            {
                for setting in spell(&rule.guard).settings {
                    let (path, slot) = (setting.path, setting.slot);
                    if inputs.is_excluded(&path) || !seen.insert((path.clone(), slot.clone())) {
                        continue;
                    }
                    let is_shared = inputs
                        .lock
                        .guards
                        .get(&path)
                        .is_some_and(|ours| ours.contains_key(&slot));
                    match leak(inputs, &rule.path, &path, is_shared) {
                        Some(leak) => findings.push(leak),
                        None => wanted.entry(path).or_default().push(WantedSlot {
                            slot,
                            value: setting.value,
                            source: rule.path.clone(),
                        }),
                    }
                }
            }
        }
        wanted
    }

    fn produce_file(
        &self,
        inputs: &Inputs,
        rules: &Rules,
        (path, wanted): (&RelPath, &[WantedSlot]),
        outputs: &mut Vec<Output>,
    ) -> Result<(), Finding> {
        let (file, none) = (open(inputs, path)?.map(|(_, file)| file), BTreeMap::new());
        let ours = inputs.lock.guards.get(path).unwrap_or(&none);
        let actual = |slot: &Slot| file.as_ref()?.get(slot).as_ref().map(text_of);
        let output = |slot: &Slot, wanted, known: Option<&String>, owned: OwnedGuard| Output {
            sources: RelPath::parse(&owned.from).into_iter().collect(),
            ownership: Ownership::Pinned(
                known
                    .map(|text| normalized_text(text.as_bytes()).into())
                    .into_iter()
                    .collect(),
            ),
            claim: Claim::Guard(owned),
            ..Output::new(
                inputs.target(path, Part::Guard(slot.clone())),
                wanted,
                actual(slot).map(|text| text.as_bytes().into()),
                OnEdit::Refuse,
            )
        };
        let is_as_written = |slot: &Slot, text: &str| {
            ours.get(slot)
                .is_some_and(|owned| owned.digest == digest(text.as_bytes()))
        };
        let dialect = file::dialect_of(inputs, path);
        let made: BTreeSet<(&[String], usize)> = ours
            .iter()
            .map(|(slot, owned)| {
                (
                    &slot.holders()[..owned.found.min(slot.holders().len())],
                    owned.found,
                )
            })
            .collect();
        let slots: HashSet<&Slot> = wanted.iter().map(|wanted| &wanted.slot).collect();
        for (slot, owned) in ours.iter().rev().filter(|(slot, _)| !slots.contains(slot)) {
            if !is_source_unknown(inputs, rules, &owned.from) {
                let unedited =
                    actual(slot).filter(|text| is_as_written(slot, text) || text.is_empty());
                let is_our_list = owned.found <= slot.holders().len();
                let stays = file
                    .as_ref()
                    .filter(|_| is_our_list)
                    .and_then(|file| dialect?.must_stay(slot, &file.data));
                outputs.push(output(
                    slot,
                    stays.map_or(Wanted::Absent, |why| Wanted::Released(Some(why))),
                    unedited.as_ref(),
                    owned.clone(),
                ));
            }
        }
        for WantedSlot {
            slot,
            value,
            source,
        } in wanted.iter().filter(|_| !self.only_retracts)
        {
            let (text, actual) = (text_of(value), actual(slot));
            if actual.is_some() && !ours.contains_key(slot) && !matches!(slot, Slot::Paragraph(_)) {
                continue;
            }
            // A rule that was loosened is as good as deleted, and is written again. Only an addition is an edit.
            let stale = actual.filter(|actual| {
                let has_more = |sign| actual.matches(sign).count() > text.matches(sign).count();
                is_as_written(slot, actual) || !['\n', '=', '#'].into_iter().any(has_more)
            });
            let owned = OwnedGuard {
                from: source.to_string(),
                digest: digest(text.as_bytes()),
                found: found(file.as_ref(), &made, slot),
            };
            outputs.push(output(
                slot,
                Wanted::text(&text),
                stale.as_ref().or(Some(&text)),
                owned,
            ));
        }
        Ok(())
    }
}

/// A source that is broken, or that git keeps out of this clone, has not dropped its rules.
fn is_source_unknown(inputs: &Inputs, rules: &Rules, source: &str) -> bool {
    let Some(source) = RelPath::parse(source).filter(|_| inputs.wants_core && inputs.config.guards)
    else {
        return false;
    };
    let tree = &inputs.project.tree;
    rules
        .unknown
        .iter()
        .any(|path| *path == source || source.parent() == *path)
        || !inputs.draft.is_file(&source)
            && (tree.is_ignored(&source) || inputs.files().is_left_out(&source))
}

/// How many of the file and the slot's holders are there without any guard of ours. `made` has that number for each
/// slot of ours, with its holders down to the first that agentlay made.
fn found(file: Option<&SlotFile>, made: &BTreeSet<(&[String], usize)>, slot: &Slot) -> usize {
    let (holders, there) = (
        slot.holders(),
        file.map_or(0, |file| 1 + file.holders_of(slot)),
    );
    (0..there.min(holders.len() + 1))
        .find(|depth| made.contains(&(&holders[..*depth], *depth)))
        .unwrap_or(there)
}

impl Producer for Guards<'_> {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let mut production = Production::default();
        let rules = if inputs.config.guards && inputs.wants_core {
            Rules::shared(inputs)
        } else {
            Rules::default()
        };
        let mut wanted = self.wanted(inputs, &rules, &mut production.findings);
        for path in inputs.lock.guards.keys() {
            wanted.entry(path.clone()).or_default();
        }
        for (path, slots) in &wanted {
            let produced =
                self.produce_file(inputs, &rules, (path, slots), &mut production.outputs);
            production
                .findings
                .extend(produced.err().map(file::left_alone));
        }
        production.findings.extend(rules.findings);
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        file::rewrite(inputs, output, edit).map_err(file::left_alone)
    }

    fn rewrite_together(&self, inputs: &Inputs, edits: &[(&Output, Edit)]) -> Option<Together> {
        file::rewrite_together(inputs, edits)
    }
}
