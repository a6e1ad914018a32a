//! Byte-identical copies of each skill, in every folder that a chosen host needs.

mod pairs;

use super::privacy::{may_be_elsewhere, was_deleted, was_never_here};
use super::{Carry, Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Wanted};
use crate::disk::{Node, Order, ReadError};
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Bytes, Claim, Code, Content, Finding, Owned, Part, RelPath};
use crate::project::{Files, Inputs};
use crate::text::{Text, normalized_text};
use pairs::SkillCopy;
use std::collections::{BTreeSet, HashMap};

pub struct Skills;

enum SkillFile {
    Present(Content),
    Missing,
    /// Neither copied nor overwritten.
    Skipped,
}

fn read_skill_file(
    inputs: &Inputs,
    path: &RelPath,
    skill: &RelPath,
) -> Result<SkillFile, ReadError> {
    let (draft, tree) = (&inputs.draft, &inputs.project.tree);
    if inputs.is_excluded(path) && !inputs.is_excluded(&skill.child(SKILL_FILE)) {
        return Ok(SkillFile::Skipped);
    }
    let real = draft.resolve(path)?;
    let is_linked = draft
        .resolve(skill)
        .is_ok_and(|skill| real.inside(skill.as_str()).is_none());
    // In a skill that is ignored as a whole, only the name tells a private file.
    let is_private = || {
        tree.is_private(&real)
            && (real != *path || real.is_personal() || !tree.is_ignored(&skill.child(SKILL_FILE)))
    };
    Ok(match draft.read(&real)? {
        None if !is_linked => SkillFile::Missing,
        Some(content) if !(is_private() || is_linked && inputs.lock.files.contains_key(path)) => {
            SkillFile::Present(content)
        }
        _ => SkillFile::Skipped,
    })
}

/// Encodes the executable bit as text, so that it can have a merge base.
fn run_bit(executable: bool) -> String {
    format!("{executable}\n")
}

/// One file of one copy.
struct CopiedFile<'a> {
    inputs: &'a Inputs<'a>,
    skill: &'a SkillCopy,
    source: RelPath,
    path: RelPath,
    is_locked: bool,
}

impl CopiedFile<'_> {
    fn output(&self, wanted: Wanted, actual: Option<&Content>, on_edit: OnEdit) -> Output {
        let actual = actual.map(|content| content.bytes.clone());
        Output {
            sources: vec![self.source.clone()],
            claim: Claim::File(Owned::Copy {
                of: self.source.clone(),
                adopted: self.skill.adopted,
            }),
            folder: self.skill.copy.clone(),
            ..Output::new(
                self.inputs.target(&self.path, Part::File),
                wanted,
                actual,
                on_edit,
            )
        }
    }

    fn released(&self, reason: Option<&'static str>) -> Option<Output> {
        self.is_locked
            .then(|| Output::released(self.inputs.target(&self.path, Part::File), reason))
    }

    fn produce(&self, renamed_from: Option<&RelPath>, production: &mut Production) {
        let Self {
            inputs,
            skill,
            source,
            path,
            ..
        } = self;
        // The usual case needs no look at the ignore rules.
        if let (Some(wanted), Some(copy)) = (inputs.draft.get(source), inputs.draft.get(path))
            && self.is_locked
            && skill.is_wanted
            && wanted == copy
        {
            return self.copy_of(&wanted, Some(&copy), production);
        }
        let read =
            |path, folder| read_skill_file(inputs, path, folder).map_err(|error| (path, error));
        let sides = match (read(source, &skill.source), read(path, &skill.copy)) {
            // A folder has taken the file's place, or a file its folder's.
            (Err((_, ReadError::Blocked(_) | ReadError::NotAFile)), copy)
                if self.is_displaced() =>
            {
                (Ok(SkillFile::Missing), copy)
            }
            // A copy whose name makes it private still goes with its source.
            (Ok(SkillFile::Missing), Ok(SkillFile::Skipped))
                if self.is_locked && !inputs.is_excluded(path) && !inputs.draft.is_link(path) =>
            {
                (
                    Ok(SkillFile::Missing),
                    Ok(inputs
                        .draft
                        .get(path)
                        .map_or(SkillFile::Skipped, SkillFile::Present)),
                )
            }
            sides => sides,
        };
        match sides {
            (Err((path, error)), _) | (_, Err((path, error))) if error.may_hide_a_file() => {
                production.findings.push(error.finding(path));
                let is_dropped = !skill.is_wanted && matches!(error, ReadError::NotCheckedOut(_));
                production.outputs.extend(
                    self.released(Some("its source is not checked out"))
                        .filter(|_| is_dropped),
                );
            }
            (Err((path, error)), _) | (_, Err((path, error))) => {
                let code = if error == ReadError::Outside {
                    Code::LinkOutside
                } else {
                    Code::EntryBroken
                };
                let fix = "put a regular file there, or add it to `exclude`";
                production.findings.push(Finding::new(
                    code,
                    path,
                    format!("{path} {error}, so it is not copied"),
                    fix,
                ));
                production.outputs.extend(self.released(None));
            }
            (Ok(SkillFile::Skipped), _) | (_, Ok(SkillFile::Skipped)) => {
                production.outputs.extend(self.released(None))
            }
            (_, Ok(SkillFile::Present(copy))) if !skill.is_wanted => {
                production.outputs.extend(self.unwanted(&copy))
            }
            _ if !skill.is_wanted => production.outputs.extend(self.released(None)),
            (Ok(SkillFile::Present(wanted)), Ok(SkillFile::Present(copy))) => {
                self.copy_of(&wanted, Some(&copy), production)
            }
            (Ok(SkillFile::Present(wanted)), Ok(SkillFile::Missing)) => {
                self.copy_of(&wanted, None, production)
            }
            (Ok(SkillFile::Missing), Ok(SkillFile::Present(copy))) => production
                .outputs
                .extend(self.without_source(&copy, renamed_from)),
            (Ok(SkillFile::Missing), Ok(SkillFile::Missing)) => {
                let released = self.released(None);
                production.outputs.extend(
                    released.filter(|output| {
                        !was_never_here(inputs, &output.target, OnEdit::CarryBack)
                    }),
                );
            }
        }
    }

    fn copy_of(&self, wanted: &Content, copy: Option<&Content>, production: &mut Production) {
        let Self {
            inputs,
            source,
            path,
            ..
        } = self;
        let is_spreading = || {
            copy.is_some_and(|copy| copy.bytes != wanted.bytes)
                || inputs.project.tree.git.is_unmerged(source)
        };
        if let Some(line) = inputs
            .files()
            .conflict_line(source, &wanted.bytes)
            .filter(|_| is_spreading())
        {
            production
                .outputs
                .push(self.output(Wanted::Unknown, copy, OnEdit::CarryBack));
            return production
                .findings
                .push(Finding::merge_conflict(source, line));
        }
        production.outputs.push(self.output(
            Wanted::Content(wanted.bytes.clone()),
            copy,
            OnEdit::CarryBack,
        ));
        let Some(copy) = copy else { return };
        // Editors drop the bit by accident, so one that the copy lost is missing rather than edited.
        let actual = (copy.executable || !wanted.executable)
            .then(|| run_bit(copy.executable).as_bytes().into());
        production.outputs.push(Output {
            sources: vec![source.clone()],
            folder: self.skill.copy.clone(),
            ..Output::new(
                inputs.target(path, Part::RunBit),
                Wanted::text(&run_bit(wanted.executable)),
                actual,
                OnEdit::CarryBack,
            )
        });
    }

    fn is_displaced(&self) -> bool {
        let draft = &self.inputs.draft;
        self.is_locked
            && self.skill.has_source
            && matches!(draft.node(&self.source), None | Some(Node::Folder))
    }

    /// Whether the source is missing along with all of its folder, so that the copy may be the only one.
    fn is_stranded(&self) -> bool {
        let source = &self.skill.source;
        !self.skill.has_source
            && !self.inputs.project.lock.files.contains_key(&self.source)
            && may_be_elsewhere(self.inputs, &source.parent(), &source.child(SKILL_FILE))
    }

    fn unwanted(&self, copy: &Content) -> Option<Output> {
        let tree = &self.inputs.project.tree;
        if !self.is_locked || self.skill.adopted {
            self.released(None)
        } else if self.is_stranded()
            || tree.is_private(&self.source) && !tree.is_private(&self.path)
        {
            self.released(Some("its source is not under version control here"))
        } else {
            Some(self.output(Wanted::Absent, Some(copy), OnEdit::Refuse))
        }
    }

    fn without_source(&self, copy: &Content, renamed_from: Option<&RelPath>) -> Option<Output> {
        let (inputs, is_stranded) = (self.inputs, self.is_stranded());
        if is_stranded && !self.skill.is_source_wanted || !self.is_locked && !self.skill.has_source
        {
            return None;
        }
        let left_the_payload = inputs.project.lock.files.contains_key(&self.source)
            && !inputs.lock.files.contains_key(&self.source);
        let mut output = self.output(Wanted::Absent, Some(copy), OnEdit::CarryBack);
        if is_stranded || !self.is_locked {
            output.ownership = Ownership::NotOurs;
            output.sources.extend(renamed_from.cloned());
        } else if left_the_payload {
            output.on_edit = OnEdit::Refuse;
        }
        Some(output)
    }
}

/// The source files that left the copy, by their bytes. Where those come back under a new name, it is a rename.
fn gone_from_copy(
    inputs: &Inputs,
    skill: &SkillCopy,
    in_copy: &[String],
) -> HashMap<Bytes, RelPath> {
    let gone = skill
        .locked
        .iter()
        .filter(|file| *file != SKILL_FILE && in_copy.binary_search(file).is_err());
    let with_bytes = |source: RelPath| Some((inputs.draft.get(&source)?.bytes, source));
    gone.filter_map(|file| with_bytes(skill.source.child(file)))
        .filter(|(bytes, _)| !bytes.is_empty())
        .collect()
}

fn produce_copy(
    inputs: &Inputs,
    skill: &SkillCopy,
    production: &mut Production,
) -> Result<(), Finding> {
    let in_copy = inputs.draft.files_below(&skill.copy)?;
    let gone = gone_from_copy(inputs, skill, &in_copy);
    let names: BTreeSet<String> = inputs
        .draft
        .files_below(&skill.source)?
        .into_iter()
        .chain(in_copy)
        .chain(skill.locked.iter().cloned())
        .collect();
    for name in names {
        let (source, path) = (skill.source.child(&name), skill.copy.child(&name));
        let is_locked = matches!(inputs.lock.files.get(&path), Some(Owned::Copy { .. }));
        if pairs::is_cache(inputs, &skill.source, &name) {
            // Release 0.1 copied caches. Such a copy stays in step until either side changes.
            let is_as_copied = is_locked
                && (!skill.is_wanted || inputs.draft.get(&source) == inputs.draft.get(&path));
            if !is_as_copied {
                production.outputs.extend(
                    is_locked.then(|| Output::released(inputs.target(&path, Part::File), None)),
                );
                continue;
            }
        }
        let may_be_renamed = !gone.is_empty()
            && !is_locked
            && !inputs.draft.is_link(&path)
            && !inputs.project.tree.is_private(&source);
        let renamed_from = may_be_renamed
            .then(|| gone.get(&inputs.draft.get(&path)?.bytes))
            .flatten();
        CopiedFile {
            inputs,
            skill,
            source,
            path,
            is_locked,
        }
        .produce(renamed_from, production);
    }
    Ok(())
}

impl Producer for Skills {
    fn stale_code(&self) -> Code {
        Code::CopyStale
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let mut production = Production::default();
        for skill in pairs::find(inputs, &mut production)? {
            if let Err(finding) = produce_copy(inputs, &skill, &mut production) {
                production.findings.push(finding);
            }
        }
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let (path, Some(source)) = (&output.target.path, output.sources.first()) else {
            return Ok(None);
        };
        let skill = source_folder(output, source);
        let (copy, why) = (
            inputs.draft.get(path),
            format!("copy of {}", skill.parent()),
        );
        let source_bit = inputs.draft.get(source).map(|content| content.executable);
        Ok(match (edit, copy) {
            (Edit::Put(_), Some(copy)) if output.target.part == Part::RunBit => Some(Rewrite {
                executable: source_bit,
                ..Rewrite::new(path, copy.bytes, Order::Derived, why)
            }),
            (Edit::Put(bytes), copy) => Some(Rewrite {
                executable: source_bit.filter(|_| copy.is_none()),
                message: copy
                    .filter(|copy| normalized_text(&copy.bytes) == normalized_text(bytes))
                    .map(|_| {
                        format!(
                            "Line endings are never carried back, so {path} gets those of {source}."
                        )
                    }),
                ..Rewrite::new(path, bytes, Order::Derived, why)
            }),
            (Edit::TakeOut, _) if output.on_edit == OnEdit::CarryBack => {
                let way_back =
                    "to keep it, run `agentlay undo`, then `agentlay sync --prefer copy`";
                let is_the_users = *source == skill.child(SKILL_FILE)
                    && !inputs.project.lock.files.contains_key(source)
                    && was_deleted(inputs, source);
                let message = is_the_users
                    .then(|| format!("{skill} was deleted, so its copy goes too; {way_back}."));
                Some(Rewrite {
                    message,
                    ..Rewrite::removal(path, format!("its source {source} is gone"))
                })
            }
            (Edit::TakeOut, _) => Some(Rewrite::removal(path, why)),
            _ => None,
        })
    }

    fn recall(&self, _inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let side = |path: &RelPath| match output.target.part {
            Part::RunBit => files.is_executable(path).ok()?.map(run_bit),
            _ => Some(normalized_text(&files.read(path).ok()??).into_owned()),
        };
        Pair {
            copy: side(&output.target.path),
            expected: output.sources.first().and_then(side),
            as_released: None,
        }
    }

    fn carry_back(&self, inputs: &Inputs, output: &Output, merged: &str) -> Result<Carry, Finding> {
        let path = &output.target.path;
        let (Some((source, renamed)), Some(copy)) =
            (output.sources.split_first(), inputs.draft.get(path))
        else {
            return Ok(Carry::default());
        };
        let rewrite = |bytes: &[u8]| {
            Rewrite::new(
                source,
                bytes,
                Order::Source,
                format!("carried back from {path}"),
            )
        };
        let mut doubt = None;
        let edited = match inputs.draft.get(source) {
            None => Rewrite {
                executable: Some(copy.executable),
                ..rewrite(&copy.bytes)
            },
            Some(old) if output.target.part == Part::RunBit => Rewrite {
                executable: Some(copy.executable),
                ..rewrite(&old.bytes)
            },
            Some(_) if merged == normalized_text(&copy.bytes) => rewrite(&copy.bytes),
            Some(old) => match Text::decode(&old.bytes) {
                Ok(text) if !merged.contains('\0') => {
                    rewrite(&text.encode(merged.trim_start_matches('\u{feff}')))
                }
                _ => {
                    doubt = Some(format!("replace all of {source}"));
                    rewrite(&copy.bytes)
                }
            },
        };
        let new_name = path.inside(output.folder.as_str()).unwrap_or_default();
        let removals = renamed.iter().map(|old| {
            Rewrite::removal(old, format!("renamed to {new_name} in {}", output.folder))
        });
        let message = format!(
            "The change in {} is carried back to {}.",
            output.folder,
            source_folder(output, source)
        );
        Ok(Carry {
            rewrites: [edited].into_iter().chain(removals).collect(),
            doubt,
            messages: vec![message],
            is_impossible: false,
        })
    }
}

/// The folder of the skill that `source` is part of.
fn source_folder(output: &Output, source: &RelPath) -> RelPath {
    let depth = output.target.path.parts().count() - output.folder.parts().count();
    (0..depth).fold(source.clone(), |path, _| path.parent())
}
