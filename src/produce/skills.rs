//! Byte-identical copies of each skill, in every folder that a chosen host needs.

use super::{Carry, OnEdit, Output, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::Body;
use crate::catalog::Entry;
use crate::catalog::skill_folders::takes_the_switch;
use crate::catalog::skills::{self, SkillCopy, is_cache};
use crate::disk::{Node, Order, ReadError};
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::skills::{SWITCH, SWITCH_FILE, with_switch};
use crate::model::Callers;
use crate::model::{Bytes, Code, Content, Finding, Part, Provenance, RelPath, Target, words};
use crate::project::{Files, Inputs};
use crate::text::{Text, normalized_text};
use std::collections::HashSet;
use std::collections::{BTreeSet, HashMap};

pub struct Skills;

enum SkillFile {
    Present(Content),
    Missing,
    /// The file is neither copied nor overwritten.
    Skipped,
}

fn read_skill_file(
    inputs: &Inputs,
    path: &RelPath,
    skill: &RelPath,
) -> Result<SkillFile, ReadError> {
    let draft = &inputs.draft;
    let tree = &inputs.project.tree;
    if inputs.is_excluded(path) && !inputs.is_excluded(&skill.child(SKILL_FILE)) {
        return Ok(SkillFile::Skipped);
    }
    let real = draft.resolve(path)?;
    let is_linked = draft
        .resolve(skill)
        .is_ok_and(|skill| real.inside(skill.as_str()).is_none());
    // If git ignores the whole skill, a file in it counts as private only if its name marks it as personal.
    let is_private = || {
        tree.is_private(&real)
            && (real != *path || real.is_personal() || !tree.is_ignored(&skill.child(SKILL_FILE)))
    };
    Ok(match draft.read(&real)? {
        None if !is_linked => SkillFile::Missing,
        Some(content) if !(is_private() || is_linked && inputs.is_derived(path)) => {
            SkillFile::Present(content)
        }
        _ => SkillFile::Skipped,
    })
}

/// Encodes the executable bit as text, so that it can have a merge base.
pub fn run_bit(executable: bool) -> String {
    format!("{executable}\n")
}

/// One file in one copy of a skill.
struct CopiedFile<'a> {
    inputs: &'a Inputs<'a>,
    skill: &'a SkillCopy,
    source: RelPath,
    path: RelPath,
}

/// Whether a copy of this skill needs `SWITCH`, the setting that stops the baseline host's model from starting it.
fn needs_switch(inputs: &Inputs, skill: &SkillCopy, person_only: &HashSet<RelPath>) -> bool {
    !skill.adopted && person_only.contains(&skill.source) && takes_the_switch(inputs, &skill.copy)
}

impl CopiedFile<'_> {
    fn output(&self, wanted: Wanted) -> Output {
        let provenance = Provenance::Copy {
            of: self.source.clone(),
        };
        Output {
            folder: self.skill.copy.clone(),
            is_adopted: self.skill.adopted,
            is_withdrawn: self.skill.is_withdrawn,
            ..Output::made_from(
                provenance,
                Target::file(&self.path),
                wanted,
                OnEdit::CarryBack,
            )
        }
    }

    fn produce(&self, renamed_from: Option<&RelPath>, production: &mut Production) {
        let Self {
            inputs,
            skill,
            source,
            path,
        } = self;
        // The usual case is a copy that is in step, and it does not need the ignore rules to be checked.
        if let Some(wanted) = inputs.draft.get(source)
            && inputs.draft.get(path).as_ref() == Some(&wanted)
            && inputs.is_derived(path)
        {
            return self.copy_of(&wanted, production);
        }
        let read =
            |path, folder| read_skill_file(inputs, path, folder).map_err(|error| (path, error));
        let is_displaced =
            |error: &ReadError| matches!(error, ReadError::Blocked(_) | ReadError::NotAFile);
        let released = || Output::released(Target::file(path), None);
        match (read(source, &skill.source), read(path, &skill.copy)) {
            // In the source, a file was replaced by a folder of the same name, or a folder by a file.
            (Err((_, error)), Ok(SkillFile::Present(_)))
                if is_displaced(&error) && self.is_displaced() =>
            {
                production.outputs.push(self.output(Wanted::Absent));
            }
            // The same replacement was made in the copy. Its new files are carried back, and the files that they
            // displace are left as they are until then.
            (Err((_, error)), Ok(SkillFile::Present(_)))
                if is_displaced(&error) && self.has_displaced_a_copy() =>
            {
                production.outputs.push(self.output(Wanted::Absent));
            }
            (Ok(SkillFile::Present(_)), Err((_, error)))
                if is_displaced(&error)
                    && inputs.is_derived(path)
                    && self.has_new_files_in_its_place() =>
            {
                production.outputs.push(self.output(Wanted::Unknown));
            }
            // A copied file is removed with its source even if its name makes it private.
            (Ok(SkillFile::Missing), Ok(SkillFile::Skipped))
                if inputs.is_derived(path)
                    && !inputs.is_excluded(path)
                    && !inputs.draft.is_link(path) =>
            {
                production.outputs.push(self.output(Wanted::Absent));
            }
            (Err((path, error)), _) | (_, Err((path, error))) if error.may_hide_a_file() => {
                production.findings.push(error.finding(path));
                production.outputs.push(self.output(Wanted::Unknown));
            }
            (Err((path, error)), _) | (_, Err((path, error))) => {
                let code = match error {
                    ReadError::Outside => Code::LinkOutside,
                    _ => Code::EntryBroken,
                };
                let message = format!("{path} {error}, so it is not copied");
                let fix = "put a regular file there, or add it to `exclude`";
                production
                    .findings
                    .push(Finding::new(code, path, message, fix));
                production.outputs.push(released());
            }
            (Ok(SkillFile::Skipped), _) | (_, Ok(SkillFile::Skipped)) => {
                production.outputs.push(released())
            }
            (Ok(SkillFile::Present(wanted)), _) => self.copy_of(&wanted, production),
            (Ok(SkillFile::Missing), Ok(SkillFile::Present(_))) => {
                let wanted = match skill.is_restored {
                    true => Wanted::InSource,
                    false if skill.has_source => Wanted::Absent,
                    false => return,
                };
                let mut output = self.output(wanted);
                output.sources.extend(renamed_from.cloned());
                production.outputs.push(output);
            }
            (Ok(SkillFile::Missing), Ok(SkillFile::Missing)) => {}
        }
    }

    /// Returns the output for `SWITCH_FILE` with `SWITCH` added, unless the source already sets a policy.
    fn switched(&self) -> Option<Output> {
        let own = match read_skill_file(self.inputs, &self.source, &self.skill.source).ok()? {
            SkillFile::Present(content) => Text::lf_of(&content.bytes)?,
            SkillFile::Missing | SkillFile::Skipped => String::new(),
        };
        Some(self.output(Wanted::text(&with_switch(&own)?)))
    }

    fn copy_of(&self, wanted: &Content, production: &mut Production) {
        let Self {
            inputs,
            source,
            path,
            ..
        } = self;
        let copy = inputs.draft.get(path);
        if let Some(line) = inputs.files().conflict_line(source, &wanted.bytes)
            && (copy.as_ref().is_some_and(|copy| copy.bytes != wanted.bytes)
                || inputs.project.tree.git.is_unmerged(source))
        {
            production.outputs.push(self.output(Wanted::Unknown));
            return production
                .findings
                .push(Finding::merge_conflict(source, line));
        }
        production
            .outputs
            .push(self.output(Wanted::Content(wanted.bytes.clone())));
        if copy.is_some() {
            let target = Target::new(path, Part::RunBit);
            production.outputs.push(Output {
                sources: vec![source.clone()],
                folder: self.skill.copy.clone(),
                ..Output::new(
                    target,
                    Wanted::text(&run_bit(wanted.executable)),
                    OnEdit::CarryBack,
                )
            });
        }
    }

    fn has_displaced_a_copy(&self) -> bool {
        let blockers = in_the_way_of(self.inputs, &self.source);
        let was_copied = |file: &RelPath| {
            let name = file.inside(self.skill.source.as_str());
            name.is_some_and(|name| self.inputs.is_derived(&self.skill.copy.child(name)))
        };
        !self.inputs.is_derived(&self.path)
            && !blockers.is_empty()
            && blockers.iter().all(was_copied)
    }

    fn has_new_files_in_its_place(&self) -> bool {
        let blockers = in_the_way_of(self.inputs, &self.path);
        blockers.iter().any(|file| {
            !self.inputs.is_derived(file) && !is_cache(self.inputs, &RelPath::ROOT, file.as_str())
        })
    }

    fn is_displaced(&self) -> bool {
        self.inputs.is_derived(&self.path)
            && self.skill.has_source
            && matches!(
                self.inputs.draft.node(&self.source),
                None | Some(Node::Folder)
            )
    }
}

/// Returns the files that prevent creating a file at `path`: a file in place of one of its parent folders, or the files
/// in a folder at `path`.
fn in_the_way_of(inputs: &Inputs, path: &RelPath) -> Vec<RelPath> {
    let draft = &inputs.draft;
    let mut above = path.parent().ancestors().into_iter();
    if let Some(file) = above.find(|folder| draft.node(folder) == Some(Node::File)) {
        return vec![file];
    }
    let below = draft.files_below(path).unwrap_or_default();
    below.iter().map(|name| path.child(name)).collect()
}

/// Returns the source files that are missing from the copy, keyed by their bytes. A new file in the copy with the same
/// bytes counts as a rename.
fn gone_from_copy(
    inputs: &Inputs,
    skill: &SkillCopy,
    in_source: &[String],
    in_copy: &[String],
) -> HashMap<Bytes, RelPath> {
    let has_left = |file: &&String| {
        *file != SKILL_FILE
            && in_copy.binary_search(file).is_err()
            && inputs.is_derived(&skill.copy.child(file))
    };
    let sources = in_source
        .iter()
        .filter(has_left)
        .map(|file| skill.source.child(file));
    sources
        .filter_map(|source| Some((inputs.draft.get(&source)?.bytes, source)))
        .filter(|(bytes, _)| !bytes.is_empty())
        .collect()
}

fn produce_copy(
    inputs: &Inputs,
    skill: &SkillCopy,
    needs_switch: bool,
    production: &mut Production,
) -> Result<(), Finding> {
    let in_copy = inputs.draft.files_below(&skill.copy)?;
    let in_source = inputs.draft.files_below(&skill.source)?;
    let gone = gone_from_copy(inputs, skill, &in_source, &in_copy);
    let names: BTreeSet<&str> = in_source
        .iter()
        .chain(&in_copy)
        .map(String::as_str)
        .chain(needs_switch.then_some(SWITCH_FILE))
        .collect();
    for name in names {
        let source = skill.source.child(name);
        let path = skill.copy.child(name);
        if is_cache(inputs, &skill.source, name) {
            production
                .outputs
                .push(Output::released(Target::file(&path), None));
            continue;
        }
        let may_be_renamed = !gone.is_empty()
            && !inputs.is_derived(&path)
            && !inputs.draft.is_link(&path)
            && !inputs.project.tree.is_private(&source);
        let new_file = inputs.draft.get(&path).filter(|_| may_be_renamed);
        let renamed_from = new_file.and_then(|file| gone.get(&file.bytes));
        let file = CopiedFile {
            inputs,
            skill,
            source,
            path,
        };
        match (needs_switch && name == SWITCH_FILE)
            .then(|| file.switched())
            .flatten()
        {
            Some(output) => production.outputs.push(output),
            None => file.produce(renamed_from, production),
        }
    }
    Ok(())
}

/// Carries back an edit in `SWITCH_FILE`, leaving out the `SWITCH` lines that agentlay added. An edit of those lines
/// cannot be carried back.
fn carry_beside_switch(
    inputs: &Inputs,
    source: &RelPath,
    copy: &RelPath,
    merged: &str,
) -> Result<Option<Carry>, Finding> {
    let Some((above, below)) = merged
        .split_once(SWITCH)
        .filter(|(_, below)| !below.starts_with([' ', '\t']))
    else {
        return Ok(None);
    };
    let bytes = inputs
        .text(source)?
        .unwrap_or_default()
        .encode(&format!("{above}{below}"));
    Ok(Some(Carry {
        rewrites: vec![Rewrite::new(
            source,
            bytes,
            Order::Source,
            format!("carried back from {copy}"),
        )],
        messages: vec![format!("The change in {copy} is carried back to {source}.")],
        ..Carry::default()
    }))
}

impl Producer for Skills {
    fn stale_code(&self) -> Code {
        Code::CopyStale
    }

    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Copy { .. })
    }

    fn produce(&self, inputs: &Inputs, entries: &[Entry]) -> Result<Production, Finding> {
        let is_person_only = |entry: &&Entry| matches!(entry.body, Body::Skill(Callers::Person));
        let person_only = HashSet::from_iter(
            entries
                .iter()
                .filter(is_person_only)
                .map(|entry| entry.path.parent()),
        );
        let found = skills::find(inputs)?;
        let mut production = Production {
            findings: found.findings,
            unknown: found.unknown,
            ..Production::default()
        };
        for path in &found.linked {
            production
                .outputs
                .push(Output::released(Target::file(path), None));
        }
        for skill in found.copies {
            if let Err(finding) = produce_copy(
                inputs,
                &skill,
                needs_switch(inputs, &skill, &person_only),
                &mut production,
            ) {
                production.findings.push(finding);
                production.unknown.insert(skill.source);
            }
            production.served.insert(skill.copy);
        }
        Ok(production)
    }

    fn recall(&self, _inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let side = |path: &RelPath| match output.target.part {
            Part::RunBit => files.is_executable(path).ok()?.map(run_bit),
            _ => Some(normalized_text(&files.read(path).ok()??).into_owned()),
        };
        let copy = side(&output.target.path);
        let own = output.sources.first().and_then(side);
        let switched = output
            .target
            .path
            .as_str()
            .ends_with(SWITCH_FILE)
            .then(|| with_switch(own.as_deref().unwrap_or_default()))
            .flatten();
        Pair {
            expected: switched.filter(|text| copy.as_ref() == Some(text)).or(own),
            copy,
        }
    }

    fn carry_back(
        &self,
        inputs: &Inputs,
        output: &Output,
        merged: &str,
    ) -> Result<Option<Carry>, Finding> {
        let path = &output.target.path;
        let (Some((source, renamed)), Some(copy)) =
            (output.sources.split_first(), inputs.draft.get(path))
        else {
            return Ok(None);
        };
        let own = inputs
            .draft
            .get(source)
            .map(|file| normalized_text(&file.bytes).into_owned())
            .unwrap_or_default();
        if matches!(&output.wanted, Wanted::Content(wanted) if with_switch(&own).is_some_and(|text| text.as_bytes() == &**wanted))
        {
            return carry_beside_switch(inputs, source, path, merged);
        }
        let mut drastic = None;
        let mut rewrites = Vec::new();
        let (bytes, executable) = match inputs.draft.read(source) {
            Err(ReadError::Blocked(_) | ReadError::NotAFile) => {
                let displaced = in_the_way_of(inputs, source);
                drastic = Some(format!(
                    "delete {}",
                    words::some_of(displaced.iter().map(RelPath::to_string))
                ));
                let why = format!("{path} took its place");
                rewrites.extend(displaced.iter().map(|file| Rewrite::removal(file, &why)));
                (copy.bytes, Some(copy.executable))
            }
            Err(_) => return Ok(None),
            Ok(None) => (copy.bytes, Some(copy.executable)),
            Ok(Some(old)) if output.target.part == Part::RunBit => {
                (old.bytes, Some(copy.executable))
            }
            Ok(Some(_)) if merged == normalized_text(&copy.bytes) => (copy.bytes, None),
            Ok(Some(old)) => match Text::decode(&old.bytes) {
                Ok(text) if !merged.contains('\0') => (
                    text.encode(merged.trim_start_matches('\u{feff}')).into(),
                    None,
                ),
                _ => {
                    drastic = Some(format!("replace all of {source}"));
                    (copy.bytes, None)
                }
            },
        };
        let copy_folder = skills::folder_of(path);
        rewrites.push(Rewrite {
            executable,
            ..Rewrite::new(
                source,
                bytes,
                Order::Source,
                format!("carried back from {path}"),
            )
        });
        // Any source after the first is the file that this one was renamed from.
        for old in renamed.iter().filter(|old| inputs.draft.is_file(old)) {
            let new_name = path.inside(copy_folder.as_str()).unwrap_or_default();
            rewrites.push(Rewrite::removal(
                old,
                format!("renamed to {new_name} in {copy_folder}"),
            ));
        }
        let source_folder = skills::folder_of(source);
        Ok(Some(Carry {
            rewrites,
            patch: None,
            drastic,
            messages: vec![format!(
                "The change in {copy_folder} is carried back to {source_folder}."
            )],
        }))
    }
}
