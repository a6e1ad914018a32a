//! The embedded payload, and keeping a project's copy of it.

use super::catalog::Entry;
use super::past::comparable;
use super::{Goal, Planner};
use crate::disk::Order;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host};
use crate::model::{Ability, Code, Command, Finding, Kind, LOCK_PATH, Owned, RelPath, Release, Subagent, Tool, digest};
use crate::patch::front_matter::Page;
use crate::patch::merge;
use crate::patch::text::trim_blank_lines;
use include_dir::{Dir, include_dir};
use std::collections::BTreeMap;
use std::sync::OnceLock;

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/payload");
/// The one skill that is installed without the phases.
const OWN_SKILL: &str = "agentlay";

pub struct Payload {
    version: String,
    /// By path below `payload/`.
    pub files: BTreeMap<&'static str, &'static str>,
    release: OnceLock<Release>,
}

/// A skill, subagent or command of the payload, with its files for the chosen hosts.
pub struct Item {
    pub kind: Kind,
    pub name: &'static str,
    pub description: Option<String>,
    pub files: Vec<(RelPath, String)>,
}

impl Payload {
    pub fn embedded() -> Self {
        let mut files = BTreeMap::new();
        let mut folders = vec![&EMBEDDED];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            files.extend(folder.files().filter_map(|file| file.path().to_str().zip(file.contents_utf8())));
        }
        Self::new(env!("CARGO_PKG_VERSION"), files)
    }

    pub fn new(version: &str, files: BTreeMap<&'static str, &'static str>) -> Self {
        Self { version: version.to_owned(), files, release: OnceLock::new() }
    }

    pub fn release(&self) -> &Release {
        self.release.get_or_init(|| {
            let all: String = self.files.iter().flat_map(|(path, text)| [*path, *text]).collect();
            Release { version: self.version.clone(), digest: digest(all.as_bytes()) }
        })
    }

    pub fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'static str, &'static str)> + 'a {
        self.files.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
    }

    pub fn skill_names(&self) -> Vec<&'static str> {
        self.below("skills").filter_map(|(path, _)| path.strip_suffix(SKILL_FILE)?.strip_suffix('/')).collect()
    }

    /// The guide, without the lines that name a skill which is not among `skills`.
    pub fn guide(&self, skills: &[&str]) -> String {
        let absent: Vec<String> =
            self.skill_names().iter().filter(|name| !skills.contains(name)).map(|name| format!("`{name}`")).collect();
        let has_phases = skills.iter().any(|name| *name != OWN_SKILL);
        let parts = [Some("guide.md"), has_phases.then_some("guide-phases.md")];
        let text =
            parts.iter().flatten().filter_map(|part| self.files.get(part).copied()).collect::<Vec<_>>().join("\n");
        trim_blank_lines(
            &text
                .split_inclusive('\n')
                .filter(|line| !absent.iter().any(|name| line.contains(name)))
                .collect::<String>(),
        )
    }

    pub fn items(&self, hosts: &[&dyn Host], phases: bool) -> Vec<Item> {
        let page = |text: &str| Page::parse(text.as_bytes());
        let skill = |name: &'static str| {
            let folder = format!("skills/{name}");
            let files = self
                .below(&folder)
                .map(|(file, text)| (RelPath::known(BASELINE_SKILLS).child(name).child(file), text.to_owned()));
            let description = self
                .below(&folder)
                .find(|(file, _)| *file == SKILL_FILE)
                .and_then(|(_, text)| page(text).string("description"));
            Item { kind: Kind::Skill, name, description, files: files.collect() }
        };
        let shelved = |kind: Kind, (file, text): (&'static str, &str)| {
            let (name, page) = (file.trim_end_matches(".md"), page(text));
            let (description, prompt) = (page.string("description"), page.body().to_owned());
            let write = |host: &&dyn Host| {
                let written = match kind {
                    Kind::Subagent => {
                        host.write_subagent(&read_only_subagent(name, description.clone(), prompt.clone()))?
                    }
                    _ => host.write_command(&Command {
                        name: name.into(),
                        description: description.clone(),
                        prompt: prompt.clone(),
                        ..Command::default()
                    })?,
                };
                Some((RelPath::known(host.facts().shelf(kind)?.folder).child(&written.file), written.text))
            };
            Item { kind, name, files: hosts.iter().filter_map(write).collect(), description }
        };
        let skills = self.skill_names().into_iter().filter(|name| phases || *name == OWN_SKILL).map(skill);
        let subagents = self.below("subagents").map(|file| (Kind::Subagent, file));
        let others = subagents.chain(self.below("commands").map(|file| (Kind::Command, file))).filter(|_| phases);
        skills.chain(others.map(|(kind, file)| shelved(kind, file)).filter(|item| !item.files.is_empty())).collect()
    }
}

fn read_only_subagent(name: &str, description: Option<String>, prompt: String) -> Subagent {
    let allowed = Some([Ability::Read, Ability::Glob, Ability::Search].map(Tool::Whole).into());
    Subagent { name: name.into(), description: description.unwrap_or_default(), prompt, allowed, ..Subagent::default() }
}

/// The project's entry that takes the place of a payload item. Skills and commands share their names in some hosts.
pub fn rival_of<'a>(planner: &Planner, item: &Item, entries: &'a [Entry]) -> Option<&'a Entry> {
    let is_callable = |kind| matches!(kind, Kind::Skill | Kind::Command);
    // A file that is word for word ours is ours, even where the lock was lost.
    let is_ours = |entry: &Entry| {
        let content = planner.draft.get(&entry.path).map(|content| comparable(&content.bytes));
        let world = planner.project.world;
        let twins = world.payload.items(&world.hosts, true).into_iter().filter(|twin| twin.name == item.name);
        twins.flat_map(|twin| twin.files).any(|(_, text)| Some(text) == content)
    };
    let is_same_name = |entry: &&Entry| {
        entry.name == item.name && (entry.kind == item.kind || is_callable(entry.kind) && is_callable(item.kind))
    };
    entries.iter().filter(is_same_name).find(|entry| !is_ours(entry))
}

/// The payload's items that the config leaves in.
pub fn offered(planner: &Planner) -> Vec<Item> {
    let mut items = planner.project.world.payload.items(&planner.chosen, planner.config.phases);
    let is_out = |item: &Item| {
        let main = RelPath::known(BASELINE_SKILLS).child(item.name).child(SKILL_FILE);
        // A command only starts the skill of its name.
        let lacks_skill = item.kind != Kind::Subagent
            && (planner.excludes_entry(Kind::Skill, item.name) || planner.is_excluded(&main));
        planner.goal == Goal::Uninstall || planner.excludes_entry(item.kind, item.name) || lacks_skill
    };
    items.retain(|item| !is_out(item));
    items.iter_mut().for_each(|item| item.files.retain(|(path, _)| !planner.is_excluded(path)));
    items
}

/// Plans the payload's files. Returns the names of the skills that are part of the project.
pub(super) fn install(planner: &mut Planner, entries: &[Entry]) -> Result<Vec<&'static str>, Finding> {
    let payload = &planner.project.world.payload;
    let (ours, theirs) = (payload.release(), planner.lock.release.clone());
    let is_newer = theirs.as_ref().is_some_and(|theirs| theirs.is_newer_than(ours));
    let is_current = theirs.as_ref().is_none_or(|theirs| theirs == ours) || planner.goal == Goal::Update;
    let version = theirs.map_or_else(String::new, |theirs| theirs.version);
    if is_newer && planner.goal == Goal::Update {
        let message = format!("the project has the payload of agentlay {version}, and this is {}", ours.version);
        return Err(Finding::new(Code::Downgrade, LOCK_PATH, message, format!("install agentlay {version} or later")));
    }
    if is_current {
        planner.lock.release = Some(ours.clone());
    } else if !is_newer && planner.goal != Goal::Uninstall {
        let message = format!("the project has the payload of agentlay {version}, and this agentlay has a newer one");
        planner.report(Finding::new(Code::PayloadOutdated, LOCK_PATH, message, "agentlay update"));
    }
    let (mut wanted, mut skills) = (BTreeMap::new(), Vec::new());
    for item in offered(planner) {
        if let Some(rival) = rival_of(planner, &item, entries) {
            let message = format!(
                "your {} takes the place of agentlay's {} \"{}\"",
                rival.kind.name(),
                item.kind.name(),
                item.name
            );
            planner.report(Finding::new(Code::Shadowed, &rival.path, message, "rename yours to have both"));
            continue;
        }
        skills.extend((item.kind == Kind::Skill).then_some(item.name));
        wanted.extend(item.files);
    }
    let installed = planner.lock.files.iter().filter_map(|(path, owned)| match owned {
        Owned::Payload(digest) => Some((path.clone(), digest.clone())),
        _ => None,
    });
    let installed: BTreeMap<RelPath, String> = installed.collect();
    for (path, digest) in installed.iter().filter(|(path, _)| !wanted.contains_key(*path)) {
        if is_current || is_unchosen(planner, path) {
            remove(planner, path, digest)?;
        }
    }
    for (path, text) in &wanted {
        match installed.get(path) {
            Some(digest) => maintain(planner, path, text, digest)?,
            // With another release's payload, only a newly chosen profile adds files.
            None if is_current || planner.goal == Goal::Init && is_newly_chosen(planner, path) => {
                add(planner, path, text)?
            }
            None => {}
        }
    }
    Ok(skills)
}

fn is_in_profile(host: &dyn Host, path: &RelPath) -> bool {
    [Kind::Subagent, Kind::Command]
        .iter()
        .filter_map(|kind| host.facts().shelf(*kind))
        .any(|shelf| path.inside(shelf.folder).is_some())
}

/// Whether the choices leave a file out, rather than this release merely lacking it.
fn is_unchosen(planner: &Planner, path: &RelPath) -> bool {
    let skill = path.inside(BASELINE_SKILLS).and_then(|rest| rest.split('/').next());
    planner.goal == Goal::Uninstall
        || planner.is_excluded(path)
        || !planner.config.phases && skill != Some(OWN_SKILL)
        || skill.map_or_else(
            || !planner.chosen.iter().any(|host| is_in_profile(*host, path)),
            |name| planner.excludes_entry(Kind::Skill, name),
        )
}

fn is_newly_chosen(planner: &Planner, path: &RelPath) -> bool {
    let stored = &planner.project.config;
    !stored.phases
        || path.inside(BASELINE_SKILLS).is_none()
            && !planner.project.hosts_of(stored).iter().any(|host| is_in_profile(*host, path))
}

fn key(path: &RelPath) -> String {
    format!("\0payload {path}")
}

fn claim(planner: &mut Planner, path: &RelPath, text: &str) {
    planner.lock.files.insert(path.clone(), Owned::Payload(digest(text.as_bytes())));
    planner.remember(key(path), text);
}

fn add(planner: &mut Planner, path: &RelPath, text: &str) -> Result<(), Finding> {
    let existing = match planner.draft.read(path) {
        Err(fault) if path.inside(BASELINE_SKILLS).is_none() => {
            planner.report(Finding { code: Code::TargetTaken, ..fault.refuse(path) });
            return Ok(());
        }
        read => read.map_err(|fault| fault.refuse(path))?,
    };
    match existing {
        // Still a translation of an entry that is gone; the next stage takes that away.
        _ if planner.lock.files.contains_key(path) => return Ok(()),
        Some(content) if comparable(&content.bytes) != text => return Ok(()),
        Some(_) => {}
        None if planner.draft.is_link(path) => return Ok(()),
        None => {
            planner.draft.write(path, text, Order::Derived, "payload")?;
            planner.drift(Code::OutOfDate, path, format!("{path} is not installed yet"));
        }
    }
    claim(planner, path, text);
    Ok(())
}

fn has_a_copy(planner: &Planner, path: &RelPath) -> bool {
    let mut files = planner.lock.files.iter();
    files.any(|(copy, owned)| matches!(owned, Owned::Copy { of, .. } if of == path) && planner.draft.is_file(copy))
}

fn maintain(planner: &mut Planner, path: &RelPath, text: &str, installed: &str) -> Result<(), Finding> {
    let is_same = installed == digest(text.as_bytes());
    if planner.draft.node(path).is_none() {
        let version = if is_same { Some(text.to_owned()) } else { None };
        match planner.goal {
            Goal::Repair => match version.or_else(|| planner.past.version(&key(path), path, installed)) {
                Some(version) => _ = planner.draft.write(path, version, Order::Derived, "payload, restored")?,
                None => {
                    planner.draft.write(path, text, Order::Derived, "payload, restored from this release")?;
                    claim(planner, path, text);
                }
            },
            // A copy may hold edits, and brings the file back itself.
            _ if is_same && planner.was_never_here(path, &key(path)) && !has_a_copy(planner, path) => {
                planner.draft.write(path, text, Order::Derived, "payload")?;
                claim(planner, path, text);
            }
            Goal::Update => claim(planner, path, text),
            _ => planner.report(Finding::new(
                Code::PayloadMissing,
                path,
                format!("{path} was deleted"),
                "`agentlay repair` restores it; `exclude` makes that final",
            )),
        }
        return Ok(());
    }
    if is_same || planner.goal != Goal::Update {
        return Ok(());
    }
    let file = planner.text(path)?.unwrap_or_default();
    let is_untouched = digest(file.lf.as_bytes()) == installed || file.lf == text;
    let ancestor = if is_untouched { Some(file.lf.clone()) } else { planner.past.version(&key(path), path, installed) };
    match ancestor.as_ref().map(|ancestor| merge::three_way(ancestor, text, &file.lf, None)) {
        Some(Ok(merged)) => {
            planner.draft.write(
                path,
                file.encode(&merged),
                Order::Derived,
                if is_untouched { "payload" } else { "payload, merged with your edits" },
            )?;
            claim(planner, path, text);
        }
        unmerged => {
            let cause = match unmerged {
                Some(Err(collision)) => {
                    format!("your edit collides with the new version{}", collision.show("the new version", "your file"))
                }
                _ => "you edited it, and the version that was installed is in neither git history nor the local state"
                    .into(),
            };
            let fix = "to take the new version, delete the file and run `agentlay repair`, then `agentlay update`";
            planner.report(Finding::new(Code::PayloadEdited, path, format!("kept {path}: {cause}"), fix));
        }
    }
    Ok(())
}

fn remove(planner: &mut Planner, path: &RelPath, installed: &str) -> Result<(), Finding> {
    planner.lock.files.remove(path);
    match planner.draft.get(path) {
        Some(content) if digest(&content.bytes) == installed => {
            planner.draft.remove(path, "payload")?;
            planner.drift(Code::OutOfDate, path, format!("{path} is no longer wanted"));
        }
        Some(_) => planner.keep(path, "it was edited"),
        None => {}
    }
    Ok(())
}
