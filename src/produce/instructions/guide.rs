//! The guide block, which tells agents when to use which skill, and to run `check`.

use super::folder::{Folder, InstructionFile};
use super::layout::Layout;
use super::retire;
use super::source::{self, Source};
use super::target::{reach_of, target_of};
use crate::catalog::Entry;
use crate::disk::Order;
use crate::document::blocks::{self, Kind, Markdown};
use crate::model::{Bytes, Code, Finding, Original, Part, RelPath, Target, digest};
use crate::produce::pinned::Pinned;
use crate::produce::{
    BlockState, Edit, OnEdit, Output, Producer, ProducerRole, Production, Rewrite, Wanted,
};
use crate::project::Inputs;
use crate::text::is_blank;
use crate::text::{normalized_text, splice};

pub struct Guide<'a> {
    layout: &'a Layout,
    folders: &'a [RelPath],
    /// The guide's text. `None` if the project has another release's payload, and no copy of that
    /// release's guide is left.
    wanted: Option<String>,
    /// Known versions of the guide. Together they have every line that agentlay could have written in this
    /// project's guide.
    known: Vec<Bytes>,
}

/// Returns a digest of the guide that does not depend on how a formatter wraps the lines.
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

/// The guide that the project has pinned.
pub struct Installed<'a> {
    pub fingerprint: Option<&'a String>,
    /// Returns the text that agentlay last wrote. It is used if the guide has been edited in every file.
    pub last_written: &'a dyn Fn() -> Option<String>,
}

impl<'a> Guide<'a> {
    /// The guide is part of the payload, so it gets this binary's text only if the project has this binary's payload.
    pub fn new(
        inputs: &Inputs,
        layout: &'a Layout,
        folders: &'a [RelPath],
        pinned: &Pinned,
        installed: &Installed,
    ) -> Self {
        let payload = &inputs.project.world.payload;
        let current = payload.guide(&pinned.skills);
        // A root folder that cannot be read is reported when the guide is produced.
        let root = Folder::read(inputs, layout, &RelPath::ROOT).ok();
        let in_files = root.iter().flat_map(Folder::files).filter_map(body_in);
        let is_installed = |body: &String| installed.fingerprint == Some(&fingerprint(body));
        let mut known: Vec<String> = in_files.filter(is_installed).collect();
        if known.is_empty() && installed.fingerprint.is_some() {
            let recorded = std::iter::once_with(installed.last_written).flatten();
            known.extend(
                [current.clone()]
                    .into_iter()
                    .chain(recorded)
                    .find(is_installed),
            );
        }
        let wanted = if pinned.is_current || installed.fingerprint.is_none() {
            Some(current)
        } else {
            known.first().cloned()
        };
        if wanted.is_some() {
            known.push(payload.guide(&payload.skill_names()));
        }
        let known = known.into_iter().map(|text| text.into_bytes().into());
        Self {
            layout,
            folders,
            wanted,
            known: known.collect(),
        }
    }

    /// Returns the fingerprint that pins this guide.
    pub fn pin(&self) -> Option<String> {
        self.wanted.as_deref().map(fingerprint)
    }

    /// Returns a note if a guide in this file would push the user's text past the number of bytes that a host reads.
    fn crowds_out(&self, inputs: &Inputs, file: &InstructionFile) -> Option<Finding> {
        let guide = blocks::guide(self.wanted.as_ref()?);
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
            let message = format!("{} gets no guide block, because that would push your text past the {budget} bytes that {} reads", file.path, facts.name);
            Finding::new(Code::GuideOmitted, &file.path, message, "shorten the text to get the guide, or run `agentlay init --no-guide`")
        })
    }

    fn output(&self, file: &InstructionFile, wanted: Option<&str>) -> Output {
        let body = body_in(file);
        // A formatter that wraps the lines has not edited the guide.
        let rewrapped =
            wanted.filter(|text| body.as_deref().map(fingerprint) == Some(fingerprint(text)));
        let block = BlockState {
            text: rewrapped
                .or(body.as_deref())
                .map(|body| body.as_bytes().into()),
            is_in_source: file.document.has_text_outside_blocks(),
            ..BlockState::default()
        };
        let wanted = wanted.map_or(Wanted::Absent, Wanted::text);
        Output {
            versions: self.known.clone(),
            block: Some(block),
            ..Output::new(
                Target::new(&file.real, Part::Guide),
                wanted,
                OnEdit::MoveOut,
            )
        }
    }
}

impl Producer for Guide<'_> {
    fn stale_code(&self) -> Code {
        Code::GuideStale
    }

    fn role(&self) -> ProducerRole {
        ProducerRole::Follows
    }

    fn produce(&self, inputs: &Inputs, _entries: &[Entry]) -> Result<Production, Finding> {
        let root = Folder::read(inputs, self.layout, &RelPath::ROOT)?;
        // If the source is missing or empty, it must not become a file that holds only the guide.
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
                    target_of(inputs, &root, group)
                        .filter(|file| !is_blank(&file.document.text) || !*is_source_lost),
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
            .map(|file| self.output(file, None));
        let wanted = self
            .wanted
            .iter()
            .flat_map(|text| wanted_in.iter().map(|file| self.output(file, Some(text))));
        Ok(Production {
            outputs: unwanted.chain(wanted).collect(),
            findings,
            ..Production::default()
        })
    }

    fn place(
        &self,
        inputs: &Inputs,
        edits: &[(&Output, Edit)],
    ) -> Result<Option<Rewrite>, Finding> {
        let &[(output, edit)] = edits else {
            return Ok(None);
        };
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
                let rest = document.unwrapped(old, own);
                let why = if rest.is_empty() {
                    "no text is left in it"
                } else {
                    "guide block removed"
                };
                retire::rewrite(file, &rest, why)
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
                "the guide block is not written, because agentlay could not parse it in this file",
                fix,
            ));
        }
        Ok(Some(Rewrite {
            original: (file.exists && document.text.is_empty())
                .then(|| Original::new(&file.format.encode(""), "")),
            message: moved.map(|_| {
                format!(
                    "Your lines in the guide block of {} are moved above the block.",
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
