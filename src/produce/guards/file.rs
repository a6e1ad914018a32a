//! One config file: putting a guard in, and taking it out with all that was made for it.

use crate::disk::Order;
use crate::document::slots::{Change, SlotFile, paragraphs};
use crate::hosts::guards::GuardDialect;
use crate::model::guard::Slot;
use crate::model::{Claim, Code, Finding, Part, Privacy, Problem, RelPath};
use crate::produce::{Edit, Output, Rewrite, Together};
use crate::project::Inputs;
use crate::text::Text;
use serde_json::Value;

const WHY: &str = "deny and ask rules";

pub fn open(inputs: &Inputs, path: &RelPath) -> Result<Option<(Text, SlotFile)>, Finding> {
    let Some(text) = inputs.text(path)? else {
        return Ok(None);
    };
    let file = SlotFile::parse(path.extension(), text.lf.clone());
    Ok(Some((
        text,
        file.map_err(|problem| problem.in_file(Code::FileRefused, path))?,
    )))
}

/// One host's broken file holds up no other host's guards.
pub fn left_alone(finding: Finding) -> Finding {
    Finding {
        code: Code::RestrictionLost,
        message: format!(
            "its deny and ask rules cannot be kept in step: {}",
            finding.message
        ),
        ..finding
    }
}

/// The name under which the write record keeps a file as it was before its guards. Its servers have their own.
pub fn original_of(path: &RelPath) -> RelPath {
    path.child("guards")
}

pub fn dialect_of(inputs: &Inputs, path: &RelPath) -> Option<&'static dyn GuardDialect> {
    let hosts = inputs.project.world.hosts.iter().copied();
    hosts
        .filter_map(|host| host.guards())
        .find(|dialect| dialect.has_file(path))
}

fn value_of(slot: &Slot, bytes: &[u8]) -> Value {
    match (bytes, slot) {
        (b"false", Slot::Key(_)) => Value::Bool(false),
        _ => String::from_utf8_lossy(bytes).into(),
    }
}

fn holding(path: &RelPath, format: &Text, text: &str) -> Rewrite {
    Rewrite {
        privacy: Privacy::MayHoldSecrets,
        ..Rewrite::new(path, format.encode(text), Order::Derived, WHY)
    }
}

pub fn rewrite_together(inputs: &Inputs, edits: &[(&Output, Edit)]) -> Option<Together> {
    let path = &edits.first()?.0.target.path;
    let (format, file) = open(inputs, path).ok()??;
    let edits =
        edits.iter().map(
            |(output, edit)| match (&output.target.part, &output.claim, edit) {
                (Part::Guard(slot), _, Edit::Put(bytes)) => {
                    Some((slot.clone(), Change::Fill(value_of(slot, bytes))))
                }
                (Part::Guard(slot), Claim::Guard(owned), Edit::TakeOut) => {
                    Some((slot.clone(), Change::Empty(owned.found.saturating_sub(1))))
                }
                _ => None,
            },
        );
    let (file, made) = file.with_many(&edits.collect::<Option<Vec<_>>>()?).ok()?;
    Some(Together {
        rewrite: holding(path, &format, &file.text),
        made,
        messages: Vec::new(),
        alerts: Vec::new(),
    })
}

pub fn rewrite(inputs: &Inputs, output: &Output, edit: Edit) -> Result<Option<Rewrite>, Finding> {
    let (Part::Guard(slot), Claim::Guard(owned)) = (&output.target.part, &output.claim) else {
        return Ok(None);
    };
    let path = &output.target.path;
    let skeleton = dialect_of(inputs, path).map_or("", |dialect| dialect.skeleton(path));
    let refuse = |problem: Problem| problem.in_file(Code::FileRefused, path);
    let (format, file) = match (open(inputs, path)?, edit) {
        (Some(found), _) => found,
        (None, Edit::Put(_)) => (
            Text::default(),
            SlotFile::parse(path.extension(), skeleton.into()).map_err(refuse)?,
        ),
        (None, _) => return Ok(None),
    };
    let holding = |text: &str| holding(path, &format, text);
    match (edit, slot) {
        (Edit::Put(bytes), _) => {
            let value = value_of(slot, bytes);
            let was_changed = output.actual.as_ref().is_some_and(|actual| {
                let written = inputs.lock.guards.get(path).and_then(|ours| ours.get(slot));
                written.is_some_and(|written| written.digest != crate::model::digest(actual))
            });
            Ok(Some(Rewrite {
                alert: was_changed.then(|| format!("A guard in {path} was changed, so it is written again; to change it, edit {}.", owned.from)),
                ..holding(&file.with(slot, &value).map_err(refuse)?.text)
            }))
        }
        (Edit::Unwrap, Slot::Paragraph(name)) if output.actual.is_some() => {
            Ok(Some(holding(&paragraphs::unmark(&file.text, name))))
        }
        (Edit::Unwrap, _) if output.actual.is_some() => Ok(None),
        _ => {
            let left = file
                .without(slot, owned.found.saturating_sub(1))
                .map_err(refuse)?;
            let is_last = inputs
                .lock
                .guards
                .get(path)
                .is_some_and(|ours| ours.len() == 1);
            let before = inputs.project.text(path).filter(|_| is_last);
            let original = before.and_then(|before| {
                inputs
                    .project
                    .record()
                    .original(&original_of(path), &before)
            });
            let rewrite = holding(&left.text);
            Ok(Some(match original {
                _ if is_last
                    && owned.found == 0
                    && left.is_bare(skeleton)
                    && !inputs.draft.is_link(path) =>
                {
                    Rewrite {
                        privacy: Privacy::MayHoldSecrets,
                        ..Rewrite::removal(path, WHY)
                    }
                }
                Some(bytes) if says_the_same(path, &bytes, &left) => Rewrite {
                    bytes: Some(bytes),
                    ..rewrite
                },
                _ => rewrite,
            }))
        }
    }
}

/// An original is only for the layout: it must bring back no setting that this run has changed.
fn says_the_same(path: &RelPath, original: &[u8], left: &SlotFile) -> bool {
    let original =
        Text::lf_of(original).and_then(|text| SlotFile::parse(path.extension(), text).ok());
    original.is_some_and(|original| original.data == left.data)
}
