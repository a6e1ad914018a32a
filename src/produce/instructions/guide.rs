//! The guide block: when to use which skill, and to run `check`.

use super::folder::{Folder, InstructionFile};
use super::layout::Layout;
use super::retire;
use super::source::{self, Source};
use super::target::{reach_of, target_of};
use crate::disk::Order;
use crate::document::blocks::{self, Kind, Markdown};
use crate::model::{Claim, Code, Edition, Finding, Original, Part, RelPath, digest};
use crate::produce::output::record_key;
use crate::produce::{Edit, OnEdit, Output, Ownership, Producer, Production, Rewrite, Wanted};
use crate::project::Inputs;
use crate::text::{normalized_text, splice};

pub struct Guide<'a> {
    layout: &'a Layout,
    folders: &'a [RelPath],
    /// `None` where the project has another release's payload, and no copy of its guide is left.
    wanted: Option<String>,
    /// Texts that hold every line that a guide of ours could have here.
    known: Vec<String>,
}

/// The same however a formatter wraps the lines.
fn fingerprint(body: &str) -> String {
    digest(
        body.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .as_bytes(),
    )
}

fn body_in(file: &InstructionFile) -> Option<String> {
    Some(file.document.body(file.document.block(Kind::Guide)?))
}

impl<'a> Guide<'a> {
    /// The guide is part of the payload, so it takes this binary's text only where the payload `is_current`.
    pub fn new(
        inputs: &Inputs,
        layout: &'a Layout,
        folders: &'a [RelPath],
        skills: &[&str],
        is_current: bool,
    ) -> Result<Self, Finding> {
        let (project, root) = (
            inputs.project,
            Folder::read(inputs, layout, &RelPath::ROOT)?,
        );
        let (payload, locked) = (&project.world.payload, project.lock.guide.as_ref());
        let current = payload.guide(skills);
        let recorded = std::iter::once_with(|| {
            let last = project.record().last_write(&record_key(
                &inputs.target(&RelPath::ROOT, Part::Guide),
                OnEdit::MoveOut,
            ))?;
            Some(normalized_text(&last.bytes).into_owned())
        });
        let is_installed = |body: &String| locked == Some(&fingerprint(body));
        let mut known: Vec<String> = root
            .files()
            .filter_map(body_in)
            .filter(is_installed)
            .collect();
        if known.is_empty() {
            known.extend(
                [current.clone()]
                    .into_iter()
                    .chain(recorded.flatten())
                    .find(is_installed),
            );
        }
        let wanted = if is_current || locked.is_none() {
            Some(current)
        } else {
            known.first().cloned()
        };
        known.extend(
            wanted
                .is_some()
                .then(|| payload.guide(&payload.skill_names())),
        );
        Ok(Self {
            layout,
            folders,
            wanted,
            known,
        })
    }

    /// A note, if the guide in this file would push text of the user's past a host's budget.
    fn crowds_out(&self, inputs: &Inputs, file: &InstructionFile) -> Option<Finding> {
        let guide = blocks::guide(
            self.wanted
                .as_ref()
                .filter(|_| inputs.lock.edition() == Edition::Current)?,
        );
        let mut hosts = inputs.project.world.hosts.iter().map(|host| host.facts());
        let facts =
            hosts.find(|facts| facts.is_baseline && facts.reads().contains(&file.name.as_str()))?;
        let (budget, document) = (facts.instructions.budget?, &file.document);
        let size = |text: &str| file.format.encode(text).len();
        let (before, after) =
            document
                .block(Kind::Guide)
                .map_or((document.text.as_str(), ""), |block| {
                    let before = &document.text[..block.range.start];
                    (
                        before.strip_suffix('\n').unwrap_or(before),
                        document.text[block.range.end..].trim(),
                    )
                });
        let size_in = |folder: RelPath| {
            inputs
                .draft
                .get(&folder.child(&file.name))
                .map_or(0, |content| content.bytes.len())
        };
        let nested = |folder: &RelPath| {
            folder
                .ancestors()
                .into_iter()
                .filter(|above| !above.is_root())
                .map(size_in)
                .sum::<usize>()
        };
        let follows = after.len() + self.folders.iter().map(nested).max().unwrap_or(0);
        let is_crowded = size(before) < budget
            && follows > 0
            && size(&format!("{before}\n{guide}")) + follows > budget;
        is_crowded.then(|| {
            let message = format!("{} has no guide block, which would push your text past the {budget} bytes that {} reads", file.path, facts.name);
            Finding::new(Code::GuideOmitted, &file.path, message, "shorten the text to get the guide, or run `agentlay init --no-guide`")
        })
    }

    fn output(&self, inputs: &Inputs, file: &InstructionFile, wanted: Option<&str>) -> Output {
        let actual = body_in(file);
        let actual = wanted
            .filter(|text| actual.as_deref().map(fingerprint) == Some(fingerprint(text)))
            .or(actual.as_deref());
        let (target, actual) = (
            inputs.target(&file.real, Part::Guide),
            actual.map(|body| body.as_bytes().into()),
        );
        Output {
            ownership: Ownership::Pinned(self.known.clone()),
            claim: wanted.map_or(Claim::Nothing, |text| Claim::Guide(fingerprint(text))),
            is_in_source: file.document.has_text_outside_blocks(),
            ..Output::new(
                target,
                wanted.map_or(Wanted::Absent, Wanted::text),
                actual,
                OnEdit::MoveOut,
            )
        }
    }
}

impl Producer for Guide<'_> {
    fn stale_code(&self) -> Code {
        Code::GuideStale
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let root = Folder::read(inputs, self.layout, &RelPath::ROOT)?;
        // A missing source is not brought back as a file with nothing but a guide.
        let is_source_lost = std::cell::LazyCell::new(|| {
            matches!(source::choose(inputs, self.layout, &root), Source::Lost(_))
        });
        let mut wanted_in: Vec<&InstructionFile> = Vec::new();
        for group in self
            .layout
            .chosen()
            .filter(|_| inputs.wants_core && inputs.config.guide)
        {
            let reached = reach_of(inputs, &root, group);
            if !wanted_in.iter().any(|file| reached.contains(&file.real)) {
                wanted_in.extend(
                    target_of(inputs, &root, group).filter(|file| file.exists || !*is_source_lost),
                );
            }
        }
        let omitted = wanted_in
            .iter()
            .enumerate()
            .find_map(|(index, file)| Some((index, self.crowds_out(inputs, file)?)));
        let findings = Vec::from_iter(omitted.map(|(index, note)| {
            wanted_in.remove(index);
            note
        }));
        let is_unwanted = |file: &&InstructionFile| {
            file.is_writable
                && file.document.block(Kind::Guide).is_some()
                && !wanted_in.iter().any(|wanted| wanted.real == file.real)
        };
        let unwanted = root
            .files()
            .filter(is_unwanted)
            .map(|file| self.output(inputs, file, None));
        let wanted = self.wanted.iter().flat_map(|text| {
            wanted_in
                .iter()
                .map(|file| self.output(inputs, file, Some(text)))
        });
        Ok(Production {
            outputs: unwanted.chain(wanted).collect(),
            findings,
            ..Production::default()
        })
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let root = Folder::read(inputs, self.layout, &RelPath::ROOT)?;
        let Some(file) = root.main_file(&output.target.path) else {
            return Ok(None);
        };
        let (document, own) = (
            &file.document,
            if let Edit::MoveOut(own) = edit {
                own
            } else {
                ""
            },
        );
        let old = document.block(Kind::Guide);
        let Wanted::Content(text) = &output.wanted else {
            return Ok(old.map(|old| {
                retire::rewrite(
                    inputs,
                    file,
                    &document.unwrapped(old, own),
                    "guide block removed",
                )
            }));
        };
        let (block, moved) = (
            blocks::guide(&normalized_text(text)),
            old.filter(|_| !own.is_empty()),
        );
        let edited = match moved {
            Some(old) => splice(
                &document.text,
                vec![(old.range.clone(), format!("{own}\n{block}"))],
            ),
            None => document.with_block(Kind::Guide, &block),
        };
        if Markdown::parse(edited.clone())
            .ok()
            .is_none_or(|new| new.block(Kind::Guide).is_none())
        {
            let fix = "close the code fence or HTML block that is open at the end of the file";
            return Err(Finding::new(
                Code::FileRefused,
                &file.path,
                "the guide block would not read back from this file",
                fix,
            ));
        }
        Ok(Some(Rewrite {
            original: (file.exists && document.text.is_empty())
                .then(|| Original::new(&file.format.encode(""), "")),
            message: moved.map(|_| {
                format!(
                    "Your lines in the guide block of {} now stand above it.",
                    file.path
                )
            }),
            ..Rewrite::new(
                &file.real,
                file.format.encode(&edited),
                Order::Derived,
                "guide block",
            )
        }))
    }
}
