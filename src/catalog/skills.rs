//! Which folder of a skill is its source, and which are copies of it.

use super::presence::{Elsewhere, elsewhere, leak};
use super::skill_folders;
use crate::disk::{Node, ReadError};
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::Facts;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::skills::{SWITCH, SWITCH_FILE};
use crate::model::{Code, Finding, Kind, Provenance, Receipt, RelPath, Root, Target};
use crate::project::Inputs;
use crate::text::front_matter::Page;
use crate::text::normalized_text;
use std::collections::{BTreeSet, HashSet};

/// A folder in which some host looks for skills.
struct SkillsFolder {
    path: RelPath,
    is_wanted: bool,
    /// Whether a skill in this folder is shared with other hosts.
    is_a_source: bool,
}

/// A skill's folder, and one copy of it that is to be kept in step.
pub struct SkillCopy {
    pub source: RelPath,
    pub copy: RelPath,
    pub has_source: bool,
    /// Whether the copy was there before agentlay.
    pub adopted: bool,
    /// Whether the source is to be made from the copy, because a chosen host needs it and this checkout lacks it.
    pub is_restored: bool,
    /// Whether the copy is to be removed, once its edits are carried back to the source.
    pub is_withdrawn: bool,
}

#[derive(Default)]
pub struct SkillPairs {
    pub copies: Vec<SkillCopy>,
    /// The files of former copies whose folder has since become a symlink, usually to the source.
    pub linked: Vec<RelPath>,
    /// The skills that could not be read.
    pub unknown: HashSet<RelPath>,
    pub findings: Vec<Finding>,
}

/// The folder of the skill that a file is part of.
pub fn folder_of(file: &RelPath) -> RelPath {
    let is_a_skill = |folder: &RelPath| matches!(folder.parent().name(), "skills" | "skill");
    file.ancestors()
        .into_iter()
        .find(is_a_skill)
        .unwrap_or_else(|| file.parent())
}

/// These folders count as caches only if git does not track them, since a skill may ship its dependencies.
pub const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];

/// Whether a file in a skill is a by-product of running or editing it, such as a cache.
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
    let has = |names: &[&str]| file.split('/').any(|part| names.contains(&part));
    has(&CACHES)
        || [".pyc", ".swp", "~"].iter().any(|end| file.ends_with(end))
        || has(&INSTALLED) && !inputs.project.tree.git.tracks(&folder.child(file))
}

fn skills_folders(inputs: &Inputs) -> Vec<SkillsFolder> {
    let mut folders = vec![SkillsFolder {
        path: RelPath::from_trusted(BASELINE_SKILLS),
        is_wanted: inputs.wants_core,
        is_a_source: true,
    }];
    let has_a_pair = |own: &str| {
        let mut copies = inputs.ledger.copies();
        copies.any(|(copy, source, _)| copy.inside(own).or(source.inside(own)).is_some())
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
            let is_wanted = Some(own) == copies && inputs.is_chosen(host);
            let is_a_source = is_wanted || inputs.is_source(host);
            if is_a_source
                || has_a_pair(own)
                || inputs.is_chosen(host) && skill_folders::may_be_unusual(inputs)
            {
                let path = RelPath::from_trusted(own);
                folders.push(SkillsFolder {
                    path,
                    is_wanted,
                    is_a_source,
                });
            }
        }
    }
    // A host file may stop naming the folder of a skill that is shared, or may be deleted.
    let pages = inputs
        .ledger
        .copies()
        .filter(|(_, source, _)| source.name() == SKILL_FILE);
    for (_, source, _) in pages {
        let path = source.parent().parent();
        if folders.iter().all(|folder| folder.path != path)
            && inputs
                .project
                .world
                .hosts
                .iter()
                .any(|host| host.facts().has_custom_folder_with(source))
        {
            folders.push(SkillsFolder {
                path,
                is_wanted: false,
                is_a_source: false,
            });
        }
    }
    folders
}

pub fn find(inputs: &Inputs) -> Result<SkillPairs, Finding> {
    let mut pairs = SkillPairs::default();
    let mut folders = skills_folders(inputs);
    let mut names = BTreeSet::new();
    for SkillsFolder {
        path, is_wanted, ..
    } in &mut folders
    {
        if *is_wanted && let Err(error) = inputs.draft.resolve(&path.child("-")) {
            let code = match error {
                ReadError::Outside => Code::LinkOutside,
                _ => Code::LinkAsText,
            };
            let message = format!("{path} gets no skills: a file in it {error}");
            let fix = "make it a folder, or a link to one in the project";
            pairs.findings.push(Finding::new(code, &path, message, fix));
            *is_wanted = false;
        }
        let listed = inputs.draft.list(path)?;
        let skills = listed
            .iter()
            .filter(|(name, node)| *node != Node::File && !name.starts_with('.'));
        names.extend(skills.map(|(name, _)| name.clone()));
        let copied = copied_into(inputs, path)
            .filter_map(|(file, ..)| file.inside(path.as_str())?.split_once('/'));
        names.extend(copied.map(|(name, _)| name.to_owned()));
    }
    for name in &names {
        if let Err(finding) = pairs.add_skill(inputs, &folders, name) {
            pairs.findings.push(finding);
            pairs
                .unknown
                .extend(folders.iter().map(|folder| folder.path.child(name)));
        }
    }
    Ok(pairs)
}

/// The copied files below `folder`, each with its source and its receipt.
fn copied_into<'a>(
    inputs: &'a Inputs,
    folder: &RelPath,
) -> impl Iterator<Item = (&'a RelPath, &'a RelPath, &'a Receipt)> {
    inputs
        .ledger
        .below(folder)
        .filter_map(|(target, receipt)| match &receipt.provenance {
            Provenance::Copy { of } => Some((&target.path, of, receipt)),
            _ => None,
        })
}

impl SkillPairs {
    fn add_skill(
        &mut self,
        inputs: &Inputs,
        folders: &[SkillsFolder],
        name: &str,
    ) -> Result<(), Finding> {
        let draft = &inputs.draft;
        let has_skill = |folder: &SkillsFolder| {
            let main = folder.path.child(name).child(SKILL_FILE);
            matches!(draft.node(&main), Some(Node::File | Node::Unreadable))
        };
        let recorded = folders.iter().find_map(|folder| {
            let (_, of, _) = copied_into(inputs, &folder.path.child(name)).next()?;
            folders
                .iter()
                .find(|folder| of.inside(folder.path.child(name).as_str()).is_some())
        });
        let first = || {
            let mut present = folders
                .iter()
                .filter(|folder| folder.is_a_source && has_skill(folder));
            let first = present.next()?;
            let is_private = |folder: &SkillsFolder| {
                inputs.is_private(&folder.path.child(name).child(SKILL_FILE))
            };
            // Prefer a skill that git does not ignore, so that every clone has the same source.
            let shown = present.find(|other| is_private(first) && !is_private(other));
            shown.or(Some(first))
        };
        // A pack's skill may not be installed here yet, although its copy has come from another machine.
        let pinned = || {
            let is_of_a_pack = |folder: &&SkillsFolder| {
                let main = Target::file(&folder.path.child(name).child(SKILL_FILE));
                inputs
                    .ledger
                    .pins
                    .files
                    .get(&main)
                    .is_some_and(|pin| pin.pack().is_some())
            };
            folders.iter().find(is_of_a_pack)
        };
        let Some(home) = recorded.or_else(pinned).or_else(first) else {
            return Ok(());
        };
        let source = home.path.child(name);
        let main = source.child(SKILL_FILE);
        let provenance = inputs.ledger.of_file(&main);
        if matches!(provenance, Some(Provenance::Translation { .. })) {
            return Ok(());
        }
        let is_excluded = |folder: &RelPath| {
            inputs.excludes_entry(Kind::Skill, name)
                || inputs.is_excluded(&folder.child(SKILL_FILE))
        };
        let has_source = has_skill(home);
        let is_restored = !has_source
            && home.is_wanted
            && provenance.is_none()
            && !draft.is_removed(&main)
            && !inputs.project.tree.git.tracks(&main)
            // A link into a dotfiles repository leads nowhere once git has removed the folder's last skill.
            && elsewhere(inputs, &home.path, &main).is_some_and(|why| why != Elsewhere::Unlinked || inputs.root == Root::Project);
        let reads_the_source = |facts: &Facts| facts.skills.folders.contains(&home.path.as_str());
        let unusual = skill_folders::unusual(inputs, Kind::Skill, name, &reads_the_source);
        for folder in folders.iter().filter(|folder| folder.path != home.path) {
            let is_wanted = unusual.as_ref().map_or(folder.is_wanted, |wanted| {
                wanted.contains(&folder.path.as_str())
            });
            let copy = folder.path.child(name);
            let copied: Vec<_> = copied_into(inputs, &copy).collect();
            let is_same_folder = draft
                .resolve(&copy)
                .ok()
                .is_none_or(|real| draft.resolve(&source) == Ok(real));
            if is_same_folder || draft.is_link(&copy) && !has_skill(folder) {
                if !is_same_folder && is_wanted && has_source && !is_excluded(&copy) {
                    let message = format!(
                        "{copy} is a link that leads to no skill, so the hosts that read this folder lack \"{name}\""
                    );
                    self.findings.push(Finding::new(
                        Code::TargetTaken,
                        &copy,
                        message,
                        "delete the link to get a copy, or correct it",
                    ));
                }
                self.linked
                    .extend(copied.iter().map(|(file, ..)| (*file).clone()));
                continue;
            }
            if is_excluded(&source) || is_excluded(&copy) || !inputs.wants_core {
                continue;
            }
            let is_known = !copied.is_empty();
            let mut skill = SkillCopy {
                source: source.clone(),
                adopted: copied.iter().any(|(.., receipt)| receipt.is_adopted()),
                copy: copy.clone(),
                is_withdrawn: false,
                has_source,
                // An ignored copy that another branch left behind must not become a file that git shows.
                is_restored: is_restored && leak(inputs, &copy.child(SKILL_FILE), &main).is_none(),
            };
            let is_paired = is_known
                || has_source
                    && (is_wanted || folder.is_a_source)
                    && can_start(inputs, &mut skill, is_wanted, &mut self.findings)?;
            skill.is_withdrawn =
                is_known && has_source && unusual.is_some() && !is_wanted && !skill.adopted;
            if is_paired && (is_wanted || skill.adopted || skill.is_withdrawn) {
                self.copies.push(skill);
            }
        }
        Ok(())
    }
}

/// Whether to start syncing two folders that have no receipts. That requires a copy that does not exist yet, or two
/// folders that are already identical.
fn can_start(
    inputs: &Inputs,
    skill: &mut SkillCopy,
    is_wanted: bool,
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
        if !is_wanted {
            return Ok(false);
        }
        let bytes = match draft.read(&main) {
            Err(error) if error.may_hide_a_file() => return Err(error.finding(&main)),
            content => content.ok().flatten().map(|content| content.bytes),
        };
        // Do not copy a skill that most hosts would drop, since that only spreads its errors. `check` reports it.
        let page = Page::parse(&bytes.unwrap_or_default());
        let is_sound = !page.bom && page.defect().is_none();
        // The text of the payload or a pack is public, wherever it is stored.
        let leak = leak(inputs, &main, &copy_main).filter(|_| is_sound && !inputs.is_pinned(&main));
        let starts = is_sound && leak.is_none();
        findings.extend(leak);
        return Ok(starts);
    }
    let is_payload = inputs.is_derived(&main);
    let here = contents(&skill.source)?;
    // If the lock was lost, the copy still has the file that agentlay added to hide the skill from the model.
    let is_switch = |(text, file): &(Option<String>, String)| {
        file == SWITCH_FILE && text.as_deref() == Some(SWITCH)
    };
    let has_switch = here != there && here.iter().eq(there.iter().filter(|file| !is_switch(file)));
    if has_switch {
        return Ok(!draft.is_link(&skill.copy));
    }
    if here == there || is_payload && there.iter().all(|file| here.contains(file)) {
        skill.adopted = !(is_payload || inputs.root == Root::Home && inputs.is_pinned(&main));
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
