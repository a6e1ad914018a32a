//! What one folder's mirrors should hold, taking it that nobody edited them.

use super::adopt::{self, Shared};
use super::folder::{Folder, Slot, conflict_finding, conflict_starts};
use super::layout::{Audience, Layout};
use super::render::{Parts, Rendered, Renderer, Rules};
use super::source::{self, Source};
use super::stale;
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath, words};
use crate::patch::blocks::{self, Document, Kind, Label};
use crate::patch::imports::{self, Syntax};
use crate::patch::text::{Encoding, Text, encoding_of};
use crate::plan::past::Snapshot;
use crate::plan::{Goal, Planner, lint};
use std::borrow::Cow;

/// A file that holds a mirror, and who reads it.
pub struct Holder<'a> {
    pub slot: &'a Slot,
    pub parts: Parts,
    /// The import syntaxes of its readers, which the mirror must not set off.
    pub syntaxes: Vec<Syntax>,
}

impl<'a> Holder<'a> {
    pub fn new(planner: &Planner, layout: &Layout, folder: &Folder, slot: &'a Slot, source: &Slot) -> Self {
        let reads = |audience: &&Audience| reach_of(planner, folder, audience).contains(&slot.real);
        let readers: Vec<&Audience> = layout.audiences.iter().filter(reads).collect();
        let rules = match readers.iter().filter(|audience| audience.loads_rules).count() {
            _ if !folder.path.is_root() => Rules::Omitted,
            all if all == readers.len() => Rules::Omitted,
            0 => Rules::Inlined,
            _ => Rules::Indexed,
        };
        Self {
            slot,
            parts: Parts { text: slot.real != source.real, rules },
            syntaxes: readers.iter().map(|a| a.syntax).collect(),
        }
    }

    /// The rendered text that this file needs, and that text as its readers must get it.
    pub fn body<'r>(&self, rendered: &'r Rendered, document: &Document) -> (Cow<'r, Rendered>, String) {
        let rendered = adopt::without_foreign(rendered, document).map_or(Cow::Borrowed(rendered), Cow::Owned);
        let is_inlined =
            |path: &str| self.slot.real.parent().join(path).is_some_and(|path| rendered.named.contains(&path));
        let escape = |text: String, syntax: &Syntax| {
            let mut found = imports::find_in(&text, *syntax);
            found.retain(|import| *syntax == Syntax::Bare || is_inlined(&import.path));
            if found.is_empty() { text } else { imports::escape(&text, &found) }
        };
        let body = self.syntaxes.iter().fold(rendered.text.clone(), escape);
        (rendered, body)
    }
}

/// The real files that an audience gets in this folder. One that does not exist yet counts under its first name.
pub fn reach_of(planner: &Planner, folder: &Folder, audience: &Audience) -> Vec<RelPath> {
    let slots = audience.names.iter().filter_map(|name| folder.slot(name));
    slots.flat_map(|slot| folder.reach(planner, slot, audience.syntax)).collect()
}

/// The file to write in for an audience that nothing reaches yet.
pub fn target_of<'a>(folder: &'a Folder, audience: &Audience) -> Option<&'a Slot> {
    let slots = || audience.names.iter().filter_map(|name| folder.slot(name));
    let slot = slots().find(|slot| slot.exists).or_else(|| folder.slot(audience.names.first()?))?;
    folder.main_slot(&slot.real).filter(|slot| slot.is_writable)
}

/// The files that need a mirror: one for each chosen audience that gets the text in no other way.
pub fn holders<'a>(planner: &Planner, layout: &Layout, folder: &'a Folder, source: &'a Slot) -> Vec<Holder<'a>> {
    let mut slots: Vec<&Slot> = Vec::new();
    for audience in layout.chosen() {
        let reached = reach_of(planner, folder, audience);
        let through = slots.iter().copied().chain([source]).find(|slot| reached.contains(&slot.real));
        let needs_rules = |slot: &&Slot| {
            slot.real == source.real && folder.path.is_root() && slot.is_writable && !audience.loads_rules
        };
        let slot = through.map_or_else(|| target_of(folder, audience), |slot| Some(slot).filter(needs_rules));
        slots.extend(slot.filter(|slot| slots.iter().all(|other| other.real != slot.real)));
    }
    slots.into_iter().map(|slot| Holder::new(planner, layout, folder, slot, source)).collect()
}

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
        if let Some(start) = conflict_starts(snapshot, &slot.real, &slot.document).into_iter().find(|at| !in_mirror(at))
        {
            return Err(conflict_finding(&slot.real, slot.document.line_at(start)));
        }
        if planner.lints() && slot.is_writable {
            outcome.findings.extend(lint::stale_references(&planner.draft, &slot.real, &slot.document));
        }
    }
    let source = source::choose(planner, layout, folder);
    outcome.findings.extend(remarks_on_source(planner, folder, &source));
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

fn remarks_on_source(planner: &Planner, folder: &Folder, source: &Source) -> Vec<Finding> {
    let chosen = match source {
        Source::Lost(finding) => return vec![finding.clone()],
        Source::Slot(slot) => Some(&slot.real),
        Source::None => None,
    };
    let is_passed_over = |slot: &&Slot| {
        Some(&slot.real) != chosen && source::has_text(folder, slot) && planner.project.tree.is_private(&slot.real)
    };
    let private = folder.files().filter(|_| folder.path.is_root()).filter(is_passed_over).map(|slot| {
        let message = format!("{} is not under version control, so its text stays out of the other files", slot.path);
        Finding::new(Code::PrivateSkipped, &slot.path, message, "commit it to share it")
    });
    let configured = planner.config.source.as_ref().filter(|_| folder.path.is_root() && chosen.is_some());
    let unmoved = configured
        .filter(|name| folder.slot(name.as_str()).is_none_or(|slot| Some(&slot.real) != chosen))
        .map(|name| {
            let fix = format!("agentlay init --source {}", words::shell_path(name.as_str()));
            Finding::new(
                Code::SourceNotMoved,
                crate::model::CONFIG_PATH,
                format!("`source` names {name}, but the text is not there"),
                fix,
            )
        });
    private.chain(unmoved).collect()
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
    for slot in folder.files().filter(|slot| slot.real != source.real && slot.document.has_text_outside_blocks()) {
        let document = leftovers
            .iter()
            .find(|(changed, _)| changed.real == slot.real)
            .map_or(&*slot.document, |(_, document)| document);
        if !tree.is_private(&slot.real) && !source::only_points_at(document, source) && slot.is_writable {
            outcome
                .findings
                .extend(is_holder(slot).then(|| adopt::disagreements(slot, document, source, &shared)).flatten());
            outcome.findings.extend(
                text_outside(planner, layout, folder, slot, source)
                    .zip(adopt::first_unshared_line(document, &text, source))
                    .map(|(note, line)| note.at(line)),
            );
        }
    }
    let blind = layout
        .chosen()
        .find(|audience| audience.syntax == Syntax::None && reach_of(planner, folder, audience).contains(&source.real));
    let direct = text.files.iter().filter_map(|file| Some((file, file.import.filter(|(spot, _)| spot.file == 0)?.0)));
    outcome.findings.extend(blind.into_iter().flat_map(|audience| {
        direct.clone().map(move |(file, spot)| {
            let message =
                format!("{} cannot expand this import, and never sees {}", words::list(&audience.hosts), file.path);
            Finding::new(
                Code::ImportUnexpanded,
                &source.real,
                message,
                "put the text here, or tell the agent to read that file",
            )
            .at(spot.line + 1)
        })
    }));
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
        original: is_irreversible.then(|| (format.encode(&without_guide(document)), without_guide(&written))),
        body: Some(body),
    });
    Ok(Some(written))
}

fn text_outside(planner: &Planner, layout: &Layout, folder: &Folder, slot: &Slot, source: &Slot) -> Option<Finding> {
    let is_in_use = |audience: &&Audience| audience.is_chosen || audience.names.contains(&source.name.as_str());
    let missing = layout
        .audiences
        .iter()
        .filter(is_in_use)
        .filter(|audience| !reach_of(planner, folder, audience).contains(&slot.real));
    let hosts = words::list(missing.flat_map(|audience| &audience.hosts));
    let message = format!("{} has text that the source {} lacks, so it does not reach {hosts}", slot.path, source.path);
    (!hosts.is_empty()).then(|| {
        Finding::new(Code::TextOutsideSource, &slot.path, message, format!("to share it, move it into {}", source.path))
    })
}
