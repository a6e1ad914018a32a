//! What one folder's mirrors should hold, taking it that nobody edited them.

use super::adopt::{self, Shared};
use super::folder::{Folder, Slot};
use super::holder::{Holder, holders};
use super::layout::Layout;
use super::render::{Parts, Rendered, Renderer, Rules};
use super::source::{self, Source};
use super::{remarks, stale};
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath};
use crate::patch::blocks::{self, Document, Kind, Label};
use crate::patch::text::{Encoding, Text, encoding_of};
use crate::plan::past::Snapshot;
use crate::plan::{Goal, Planner, lint};
use std::borrow::Cow;

struct Write {
    path: RelPath,
    bytes: Option<Vec<u8>>,
    why: String,
    order: Order,
    body: Option<String>,
    /// The file's bytes before, and its text after, where taking the mirror out would not give them back.
    original: Option<(Vec<u8>, String)>,
}

#[derive(Default)]
pub struct Outcome {
    writes: Vec<Write>,
    pub findings: Vec<Finding>,
    /// Whether a mirror differs from its source or is no longer wanted, and so may hold an edit.
    pub needs_reconciling: bool,
    pub imported: Vec<RelPath>,
    /// The source, where it gets its first mirror.
    pub new_source: Option<RelPath>,
    drift: Vec<Finding>,
}

impl Outcome {
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(|finding| finding.code.refuses())
    }

    /// Puts the writes into the draft, and returns their paths.
    pub fn commit(&mut self, planner: &mut Planner) -> Result<Vec<RelPath>, Finding> {
        let mut written = Vec::new();
        for Write { path, bytes, why, order, body, original } in self.writes.drain(..) {
            if order == Order::Source && planner.goal == Goal::Follow {
                planner.report(stale(
                    &path,
                    format!("the rules in {path} are out of date, and a watcher does not write a source"),
                ));
                continue;
            }
            if let Some((bytes, replacement)) = original {
                planner.remember_original(&path, &bytes, &replacement);
            }
            if let Some(body) = body {
                planner.remember(&path, &body);
            }
            match bytes {
                Some(bytes) => planner.draft.write(&path, bytes, order, why)?,
                None => planner.draft.remove(&path, why)?,
            };
            written.push(path);
        }
        planner.plan.findings.extend(self.drift.drain(..).filter(|_| planner.goal == Goal::Check));
        Ok(written)
    }

    pub fn with_source_of(self, earlier: Self) -> Self {
        Self { new_source: earlier.new_source.or(self.new_source), ..self }
    }
}

pub fn plan_folder(planner: &Planner, layout: &Layout, path: &RelPath) -> Outcome {
    let mut outcome = Outcome::default();
    let planned = Folder::read(planner, layout, path).and_then(|mut folder| {
        outcome.findings = std::mem::take(&mut folder.findings);
        plan_files(planner, layout, &folder, &mut outcome)
    });
    if let Err(refusal) = planned {
        outcome = Outcome { findings: vec![refusal], ..Outcome::default() };
    }
    outcome
}

fn plan_files(planner: &Planner, layout: &Layout, folder: &Folder, outcome: &mut Outcome) -> Result<(), Finding> {
    let snapshot = Snapshot::now(&planner.draft);
    for slot in folder.files() {
        let in_mirror = |at: &usize| slot.mirror().is_some_and(|block| block.inner.contains(at));
        if let Some(start) = snapshot.conflict_starts(&slot.real, &slot.document).into_iter().find(|at| !in_mirror(at))
        {
            return Err(Finding::merge_conflict(&slot.real, slot.document.line_at(start)));
        }
        if planner.lints() && slot.is_writable {
            outcome.findings.extend(lint::stale_references(&planner.draft, &slot.real, &slot.document));
        }
    }
    let source = source::choose(planner, layout, folder);
    outcome.findings.extend(remarks::on_source(planner, folder, &source));
    if let Source::Slot(source) = source {
        plan_mirrors(planner, layout, folder, source, outcome)?;
    }
    let files = folder.files().map(|slot| &slot.real).chain(&outcome.imported);
    let is_utf16 = |path: &&RelPath| snapshot.get(path).is_some_and(|bytes| encoding_of(&bytes) != Encoding::Utf8);
    for path in files.filter(is_utf16).cloned().collect::<Vec<_>>() {
        convert_encoding(planner, path, outcome)?;
    }
    Ok(())
}

fn convert_encoding(planner: &Planner, path: RelPath, outcome: &mut Outcome) -> Result<(), Finding> {
    if planner.goal != Goal::Repair {
        let message = format!("{path} is UTF-16, which hosts cannot read");
        outcome.findings.push(Finding::new(Code::EncodingUnreadable, &path, message, "agentlay repair"));
        return Ok(());
    }
    let convert = |bytes: &[u8]| Text::decode(bytes).ok().map(|text| text.as_plain_utf8().bytes());
    match outcome.writes.iter_mut().find(|write| write.path == path) {
        Some(write) => write.bytes = write.bytes.as_deref().and_then(convert),
        None => {
            let bytes = planner.text(&path)?.map(|text| text.as_plain_utf8().bytes());
            outcome.writes.push(Write {
                path,
                bytes,
                why: "converted to UTF-8".into(),
                order: Order::Source,
                body: None,
                original: None,
            });
        }
    }
    Ok(())
}

fn plan_mirrors(
    planner: &Planner,
    layout: &Layout,
    folder: &Folder,
    source: &Slot,
    outcome: &mut Outcome,
) -> Result<(), Finding> {
    let renderer = Renderer { planner, layout, snapshot: Snapshot::now(&planner.draft), folder: &folder.path };
    let plain = Parts { text: true, rules: Rules::Omitted };
    let text = renderer.render(&source.real, &source.document, plain)?;
    let holders = holders(planner, layout, folder, source);
    let tree = &planner.project.tree;
    let is_private = tree.is_private(&source.real);
    let shared = std::cell::LazyCell::new(|| Shared::of(&text));
    let has_rules =
        folder.path.is_root() && layout.rules.as_ref().is_some_and(|rules| planner.draft.node(rules).is_some());
    let mut leftovers: Vec<(&Slot, Document)> = Vec::new();
    for holder in &holders {
        let slot = holder.slot;
        if is_private && !tree.is_private(&slot.real) {
            let message =
                format!("{} is not under version control, so its text stays out of {}", source.path, slot.path);
            outcome.findings.push(Finding::new(Code::PrivateSkipped, &source.path, message, "commit it to share it"));
            continue;
        }
        let rendered = match holder.parts {
            Parts { text: true, rules } if rules == Rules::Omitted || !has_rules => Cow::Borrowed(&text),
            Parts { text: false, .. } if !has_rules => Cow::Owned(Rendered::default()),
            parts => Cow::Owned(renderer.render(&source.real, &source.document, parts)?),
        };
        outcome.findings.extend(rendered.findings.iter().cloned());
        outcome.imported.extend(rendered.files.iter().skip(1).map(|file| file.path.clone()));
        let from = if holder.parts.text {
            source.path.seen_from(&folder.path)
        } else {
            layout.rules.clone().unwrap_or_default().to_string()
        };
        let body = holder.body(&rendered, &slot.document).1;
        if let Some(document) = plan_mirror(holder, source, from, body, &shared, outcome)? {
            leftovers.push((slot, document));
        }
    }
    let is_holder = |slot: &Slot| holders.iter().any(|holder| holder.slot.real == slot.real);
    outcome.needs_reconciling |= folder.files().any(|slot| slot.mirror().is_some() && !is_holder(slot));
    for slot in folder.files().filter(|slot| slot.real != source.real && source::has_text(folder, slot)) {
        let document = leftovers
            .iter()
            .find(|(changed, _)| changed.real == slot.real)
            .map_or(&slot.document, |(_, document)| document);
        if !tree.is_private(&slot.real) && !source::only_points_at(document, source) && slot.is_writable {
            outcome
                .findings
                .extend(is_holder(slot).then(|| adopt::disagreements(slot, document, source, &shared)).flatten());
            outcome.findings.extend(
                remarks::text_outside(planner, layout, folder, slot, source)
                    .zip(adopt::first_unshared_line(document, &text, source))
                    .map(|(note, line)| note.at(line)),
            );
        }
    }
    outcome.findings.extend(remarks::unexpanded_imports(planner, layout, folder, source, &text));
    // A missing import may be a file that this very plan creates.
    outcome.imported.extend(
        text.named
            .iter()
            .filter(|path| **path != source.real && layout.owner_of(path).is_none_or(|owner| owner != folder.path))
            .cloned(),
    );
    outcome.findings.extend(text.findings.iter().cloned());
    if planner.lints() {
        for file in text.files.iter().skip(1).filter(|file| file.path.extension() == Some("md")) {
            let document = super::folder::read_file(renderer.snapshot, &file.path)?
                .map(|(_, document)| document)
                .unwrap_or_default();
            outcome.findings.extend(lint::stale_references(&planner.draft, &file.path, &document));
        }
    }
    Ok(())
}

/// Plans one file's mirror. Returns the file as it will be, if it changes.
fn plan_mirror(
    holder: &Holder,
    source: &Slot,
    from: String,
    body: String,
    shared: &impl std::ops::Deref<Target = Shared>,
    outcome: &mut Outcome,
) -> Result<Option<Document>, Finding> {
    let Holder { slot, parts, .. } = holder;
    let (document, old) = (&slot.document, slot.mirror());
    let is_current = |block: &blocks::Block| block.label.from == from && document.body(block) == body;
    if old.map_or(body.is_empty(), is_current) {
        return Ok(None);
    }
    let is_first = old.is_none() && parts.text && document.has_text_outside_blocks();
    let adopted = if is_first { adopt::adoptable(document, &source.document, shared) } else { Vec::new() };
    let label = Label { from, adopted: old.map_or(!adopted.is_empty(), |block| block.label.adopted) };
    let text = match old {
        Some(block) if body.is_empty() => document.without(block),
        None if label.adopted => adopt::replace_sections(&document.text, &adopted, &blocks::mirror(&label, &body)),
        _ => document.with_block(Kind::Mirror, &blocks::mirror(&label, &body)),
    };
    let written = Document::parse(text)
        .ok()
        .filter(|new| new.block(Kind::Mirror).map(|block| new.body(block)).unwrap_or_default() == body);
    let written = written.ok_or_else(|| {
        let message = format!("a mirror of {} would not read back from this file", label.from);
        Finding::new(
            Code::FileRefused,
            &slot.path,
            message,
            "look for an unclosed code fence or HTML block in either file",
        )
    })?;
    let format = if slot.exists { Cow::Borrowed(&slot.format) } else { Cow::Owned(source.format.sibling()) };
    let without_guide = |document: &Document| {
        document.block(Kind::Guide).map_or_else(|| document.text.clone(), |guide| document.without(guide))
    };
    let is_irreversible = old.is_none() && (label.adopted || slot.exists && document.text.is_empty());
    outcome.needs_reconciling |= old.is_some();
    if old.is_none_or(|block| block.label.from != label.from) && parts.text {
        outcome.new_source = Some(source.path.clone());
    }
    outcome.drift.push(match old {
        Some(block) => {
            stale(&slot.path, format!("the mirror differs from {}", label.from)).at(document.line_at(block.range.start))
        }
        None => stale(&slot.path, format!("{} has no mirror of {} yet", slot.path, label.from)),
    });
    outcome.writes.push(Write {
        path: slot.real.clone(),
        bytes: (!written.text.is_empty()).then(|| format.encode(&written.text)),
        why: format!("mirror of {}{}", label.from, if adopted.is_empty() { "" } else { ", in place of the same text" }),
        order: if parts.text { Order::Derived } else { Order::Source },
        original: is_irreversible.then(|| {
            (
                format.encode(&without_guide(document)),
                if label.adopted { without_guide(&written) } else { String::new() },
            )
        }),
        body: Some(body),
    });
    Ok(Some(written))
}
