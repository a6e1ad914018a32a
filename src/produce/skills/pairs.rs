//! Which folder of a skill is its source, and which are copies of it.

use crate::disk::{Node, ReadError};
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Code, Finding, Kind, Owned, Part, RelPath};
use crate::produce::privacy::leak;
use crate::produce::{Output, Production};
use crate::project::Inputs;
use crate::text::front_matter::Page;
use crate::text::normalized_text;
use std::collections::BTreeSet;

/// A folder in which some host looks for skills.
struct SkillsFolder {
    path: RelPath,
    is_wanted: bool,
}

/// A skill's folder and one copy of it.
pub struct SkillCopy {
    pub source: RelPath,
    pub copy: RelPath,
    /// The copy's files in the lock, relative to its folder.
    pub locked: Vec<String>,
    pub has_source: bool,
    /// Whether the copy was there before agentlay.
    pub adopted: bool,
    /// False for a copy that is on its way out.
    pub is_wanted: bool,
    /// Whether a chosen host reads the folder that the source is in.
    pub is_source_wanted: bool,
}

/// Whether a file of a skill is what running or opening it leaves behind.
pub fn is_cache(inputs: &Inputs, folder: &RelPath, file: &str) -> bool {
    const CACHES: [&str; 7] = [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".DS_Store",
        "Thumbs.db",
        ".ipynb_checkpoints",
    ];
    // A skill may also ship its dependencies, and then they are committed.
    const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];
    let has = |names: &[&str]| file.split('/').any(|part| names.contains(&part));
    has(&CACHES)
        || [".pyc", ".swp", "~"].iter().any(|end| file.ends_with(end))
        || has(&INSTALLED) && !inputs.project.tree.git.tracks(&folder.child(file))
}

pub fn find(inputs: &Inputs, production: &mut Production) -> Result<Vec<SkillCopy>, Finding> {
    let mut folders = vec![SkillsFolder {
        path: RelPath::from_trusted(BASELINE_SKILLS),
        is_wanted: inputs.wants_core,
    }];
    let is_in_the_lock = |own: &str| {
        inputs
            .lock
            .files
            .values()
            .any(|owned| matches!(owned, Owned::Copy { of, .. } if of.inside(own).is_some()))
            || inputs
                .lock
                .files
                .keys()
                .any(|path| path.inside(own).is_some())
    };
    let mut hosts = inputs.project.world.hosts.to_vec();
    hosts.sort_by_key(|host| host.facts().skill_copies().is_none());
    for host in hosts {
        let copies = host.facts().skill_copies();
        let own = host
            .facts()
            .own_skill_folders()
            .filter(|own| Some(*own) != copies);
        for own in copies.into_iter().chain(own) {
            let (path, is_wanted) = (
                RelPath::from_trusted(own),
                Some(own) == copies && inputs.is_chosen(host),
            );
            if is_wanted || inputs.is_source(host) || is_in_the_lock(own) {
                folders.push(SkillsFolder { path, is_wanted });
            }
        }
    }
    let mut names = BTreeSet::new();
    for SkillsFolder { path, is_wanted } in &mut folders {
        if let (Err(error), true) = (inputs.draft.resolve(&path.child("-")), *is_wanted) {
            let code = if error == ReadError::Outside {
                Code::LinkOutside
            } else {
                Code::LinkAsText
            };
            let message = format!("{path} gets no skills: a file in it {error}");
            production.findings.push(Finding::new(
                code,
                &path,
                message,
                "make it a folder, or a link to one in the project",
            ));
            *is_wanted = false;
        }
        let listed = inputs.draft.list(path)?;
        let skills = listed
            .iter()
            .filter(|(name, node)| *node != Node::File && !name.starts_with('.'));
        names.extend(skills.map(|(name, _)| name.clone()));
        let locked = inputs
            .lock
            .files
            .keys()
            .filter_map(|file| file.inside(path.as_str())?.split_once('/'));
        names.extend(locked.map(|(name, _)| name.to_owned()));
    }
    let mut copies = Vec::new();
    for name in &names {
        match copies_of(inputs, &folders, name, production) {
            Ok(found) => copies.extend(found),
            Err(finding) => production.findings.push(finding),
        }
    }
    Ok(copies)
}

/// The lock's copies below `folder`: each one's name there, its source, and whether it was adopted.
fn locked<'a>(
    inputs: &'a Inputs,
    folder: &'a RelPath,
) -> impl Iterator<Item = (&'a str, &'a RelPath, bool)> {
    let after = inputs
        .lock
        .files
        .range(folder.clone()..)
        .take_while(|(path, _)| path.as_str().starts_with(folder.as_str()));
    after.filter_map(|(path, owned)| match owned {
        Owned::Copy { of, adopted } => Some((path.inside(folder.as_str())?, of, *adopted)),
        _ => None,
    })
}

fn copies_of(
    inputs: &Inputs,
    folders: &[SkillsFolder],
    name: &str,
    production: &mut Production,
) -> Result<Vec<SkillCopy>, Finding> {
    let draft = &inputs.draft;
    let has_skill = |folder: &SkillsFolder| {
        matches!(
            draft.node(&folder.path.child(name).child(SKILL_FILE)),
            Some(Node::File | Node::Unreadable)
        )
    };
    let recorded = folders
        .iter()
        .find_map(|folder| Some(locked(inputs, &folder.path.child(name)).next()?.1.clone()));
    let recorded = recorded.and_then(|of| {
        folders
            .iter()
            .find(|folder| of.inside(folder.path.child(name).as_str()).is_some())
    });
    let Some(home) = recorded.or_else(|| folders.iter().find(|folder| has_skill(folder))) else {
        return Ok(Vec::new());
    };
    let source = home.path.child(name);
    if matches!(
        inputs.lock.files.get(&source.child(SKILL_FILE)),
        Some(Owned::Translation { .. })
    ) {
        return Ok(Vec::new());
    }
    let is_excluded = |folder: &RelPath| {
        inputs.excludes_entry(Kind::Skill, name) || inputs.is_excluded(&folder.child(SKILL_FILE))
    };
    let mut copies = Vec::new();
    for folder in folders.iter().filter(|folder| folder.path != home.path) {
        let copy = folder.path.child(name);
        let files: Vec<String> = locked(inputs, &copy)
            .map(|(file, ..)| file.to_owned())
            .collect();
        let is_same_folder = draft
            .resolve(&copy)
            .ok()
            .is_none_or(|real| draft.resolve(&source) == Ok(real));
        if is_same_folder || draft.is_link(&copy) && !has_skill(folder) {
            let released = |file: &String| {
                Output::released(inputs.target(&copy.child(file), Part::File), None)
            };
            production.outputs.extend(files.iter().map(released));
            continue;
        }
        let is_left_out = is_excluded(&source) || is_excluded(&copy) || !inputs.wants_core;
        let adopted = locked(inputs, &copy).any(|(.., adopted)| adopted);
        let mut skill = SkillCopy {
            source: source.clone(),
            copy,
            locked: files,
            has_source: has_skill(home),
            adopted,
            is_wanted: folder.is_wanted && !is_left_out,
            is_source_wanted: home.is_wanted,
        };
        if !skill.locked.is_empty()
            || !is_left_out
                && skill.has_source
                && can_start(inputs, &mut skill, &mut production.findings)?
        {
            skill.is_wanted |= skill.adopted && !is_left_out;
            copies.push(skill);
        }
    }
    Ok(copies)
}

/// Whether a pair that the lock does not know becomes one: a new copy, or two folders that are identical already.
fn can_start(
    inputs: &Inputs,
    skill: &mut SkillCopy,
    findings: &mut Vec<Finding>,
) -> Result<bool, Finding> {
    let (draft, tree) = (&inputs.draft, &inputs.project.tree);
    let (main, copy_main) = (skill.source.child(SKILL_FILE), skill.copy.child(SKILL_FILE));
    let contents = |folder: &RelPath| {
        let is_litter = |file: &String| {
            file != SKILL_FILE
                && tree.is_ignored(&folder.child(file))
                && !tree.is_ignored(&folder.child(SKILL_FILE))
        };
        let text = |file: &str| {
            draft
                .get(&folder.child(file))
                .map(|content| normalized_text(&content.bytes).into_owned())
        };
        let files = draft
            .files_below(folder)?
            .into_iter()
            .filter(|file| !is_litter(file) && !is_cache(inputs, folder, file));
        Ok::<Vec<_>, Finding>(files.map(|file| (text(&file), file)).collect())
    };
    let there = contents(&skill.copy)?;
    if there.is_empty()
        && draft
            .node(&skill.copy)
            .is_none_or(|node| node == Node::Folder)
    {
        if !skill.is_wanted {
            return Ok(false);
        }
        let bytes = match draft.read(&main) {
            Err(error) if error.may_hide_a_file() => return Err(error.finding(&main)),
            content => content.ok().flatten().map(|content| content.bytes),
        };
        // A skill that most hosts drop would only spread its errors. `check` reports it.
        let page = Page::parse(&bytes.unwrap_or_default());
        let is_sound = !page.bom && page.defect().is_none();
        let leak = leak(inputs, &main, &copy_main, false).filter(|_| is_sound);
        let starts = is_sound && leak.is_none();
        findings.extend(leak);
        return Ok(starts);
    }
    let is_payload = matches!(inputs.lock.files.get(&main), Some(Owned::Payload(_)));
    let here = contents(&skill.source)?;
    if here == there || is_payload && there.iter().all(|file| here.contains(file)) {
        skill.adopted = !is_payload;
        return Ok(!draft.is_link(&skill.copy));
    }
    let message = format!(
        "{} and {} are different skills with one name, so both are left alone",
        skill.source, skill.copy
    );
    findings.push(Finding::new(
        Code::NameClash,
        copy_main,
        message,
        "delete or rename one, or make them identical",
    ));
    Ok(false)
}
