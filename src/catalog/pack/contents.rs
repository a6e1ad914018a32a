//! Collecting an entry's files, each with its destination in the project. No symlink or file name can escape from the
//! pack or from the entry's folder.

use super::reader::MAX_LINK_HOPS;
use super::skills::is_a_hub;
use super::{Form, HOOKS_FILE, Offered, Reader, TELL_MAINTAINERS, hooks, needs};
use crate::catalog::server_secrets::spells_out_a_secret;
use crate::disk::Mode;
use crate::document::blocks::Markdown;
use crate::document::keys::canonical;
use crate::document::toml;
use crate::hosts::Manual;
use crate::hosts::skills::{SKILL_FILE, SWITCH_FILE, with_switch};
use crate::model::pack::{GUARDS, HOOKS, LICENCES};
use crate::model::{
    Bytes, Code, Content, Error, Finding, Kind, Part, Pins, RelPath, Target, digest,
};
use crate::text::front_matter::{Page, scalar};
use crate::text::{Text, conflict, secrets, splice, within};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Default)]
pub struct Contents {
    pub files: BTreeMap<Target, Content>,
    /// The licence files of an entry that has no folder of its own. Several entries may share them.
    pub licences: BTreeMap<Target, Content>,
    pub findings: Vec<Finding>,
    /// Why the entry cannot be installed.
    pub defect: Option<String>,
}

impl Contents {
    /// Whether this version of an installed hook changes its commands and drops a file, which a command that is already
    /// wired may need.
    pub fn breaks_wired_hook(&self, entry: &Offered, pins: &Pins, pack: &str) -> bool {
        if entry.kind != Kind::Hook {
            return false;
        }
        let id = entry.id();
        let mut installed = pins
            .of_pack(pack)
            .filter(|(_, pin)| pin.entry() == Some(&id));
        let mut declarations = self
            .files
            .iter()
            .filter(|(target, _)| target.path.name() == HOOKS_FILE);
        installed.any(|(target, _)| !self.files.contains_key(target))
            && declarations.any(|(target, new)| {
                pins.files
                    .get(target)
                    .is_some_and(|pin| pin.digest != digest(&new.bytes))
            })
    }
}

pub fn is_a_licence(name: &str) -> bool {
    let lower = name.to_lowercase();
    let (stem, extension) = lower.rsplit_once('.').unwrap_or((&lower, "txt"));
    ["license", "licence", "copying", "notice"]
        .contains(&stem.split(['-', '_']).next().unwrap_or(stem))
        && ["txt", "md", "rst"].contains(&extension)
}

/// Returns an entry's main file with the `name` in its front matter or TOML replaced.
fn renamed(bytes: Bytes, name: &str) -> Bytes {
    let Ok(text) = Text::decode(&bytes) else {
        return bytes;
    };
    let edited = match Page::parse(&bytes).field("name") {
        Some((range, _)) => Some(splice(
            &text.lf,
            vec![(range, format!("name: {}\n", scalar(name)))],
        )),
        None => toml::parse(&text.lf)
            .ok()
            .filter(|data| data["name"].is_string())
            .and_then(|_| toml::set_key(&text.lf, &["name"], Some(&name.into())).ok()),
    };
    edited.map_or(bytes, |edited| text.encode(&edited).into())
}

fn as_file(data: &Value) -> Content {
    Content::plain(crate::document::json::file_of(data))
}

impl Reader<'_> {
    fn content(&self, real: &RelPath) -> Result<Content, Error> {
        Ok(Content {
            bytes: self.snapshot.read(real)?,
            executable: self.mode(real) == Some(Mode::Executable),
        })
    }

    /// The licence files of the nearest folder that has any.
    fn licences(&self, folder: &RelPath) -> Result<Vec<(RelPath, Content)>, Error> {
        for outer in folder.ancestors().into_iter().rev() {
            let mut found = Vec::new();
            for (name, path) in self.snapshot.below(&outer) {
                if !name.contains('/')
                    && is_a_licence(name)
                    && let Some(bytes) = self.file(path)?
                {
                    found.push((path.clone(), Content::plain(bytes)));
                }
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// Whether a file in a skill's folder is not installed, because it would configure git or a host, or is meant for
    /// contributors to the pack's repository.
    fn stays_behind(&self, skill: &RelPath, file: &str) -> bool {
        let first = file.split('/').next().unwrap_or(file).to_lowercase();
        let name = RelPath::split(file).1.to_lowercase();
        let mut own_paths = self.hosts.iter().flat_map(|host| host.facts().own_paths);
        let is_a_hosts = own_paths.any(|own| own.eq_ignore_ascii_case(&first));
        let is_a_skill =
            |inner: &RelPath| self.has_file(&skill.child(inner.as_str()).child(SKILL_FILE));
        let is_in_another_skill = || {
            let folders = RelPath::from_trusted(file).parent().ancestors();
            folders.iter().skip(1).any(is_a_skill)
        };
        name.starts_with(".git")
            || [".mcp.json", "hooks.json"].contains(&name.as_str())
            || first.starts_with('.')
                && (is_a_hosts
                    || first.ends_with("-plugin")
                    || [".agents", ".github"].contains(&first.as_str()))
            || skill.is_root() && (is_a_hosts || first == "agents.md")
            || is_a_hub(skill) && is_in_another_skill()
    }

    /// Maps each file name in a skill's folder to the real file in the pack, with symlinks resolved.
    fn skill_files(
        &self,
        skill: &RelPath,
        target: &RelPath,
        findings: &mut Vec<Finding>,
    ) -> Result<BTreeMap<String, RelPath>, Error> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![(String::new(), skill.clone(), 0)]);
        while let Some((prefix, folder, hops)) = folders.pop() {
            for (name, path) in self.snapshot.below(&folder) {
                let name = format!("{prefix}{name}");
                if self.stays_behind(skill, &name) {
                    if !is_a_hub(skill) && [".mcp.json", "hooks.json"].contains(&path.name()) {
                        let message = "this is left out, because a pack's skill cannot bring servers or hooks in its folder";
                        findings.push(Finding::new(
                            Code::NotShared,
                            target.child(&name),
                            message,
                            "if you need them, install the plugin in its own host",
                        ));
                    }
                    continue;
                }
                let real = self.resolve(path)?;
                let blob = real.as_ref().and_then(|real| self.snapshot.files.get(real));
                self.count(blob.map_or(0, |blob| blob.size))?;
                let is_a_folder = |real: &RelPath| {
                    hops < MAX_LINK_HOPS
                        && path.inside(real.as_str()).is_none()
                        && self.snapshot.below(real).next().is_some()
                };
                let cause = match (real, blob.map(|blob| blob.mode)) {
                    (_, Some(Mode::Submodule)) => "a submodule",
                    (Some(real), Some(_)) => {
                        files.insert(name, real);
                        continue;
                    }
                    (Some(real), None) if is_a_folder(&real) => {
                        folders.push((format!("{name}/"), real, hops + 1));
                        continue;
                    }
                    _ => "a link that leads to no other file of the pack",
                };
                findings.push(Finding::new(
                    Code::PackIncomplete,
                    target.child(&name),
                    format!("this is left out: in the pack it is {cause}"),
                    TELL_MAINTAINERS,
                ));
            }
        }
        Ok(files)
    }

    fn add_skill(&self, entry: &Offered, contents: &mut Contents) -> Result<(), Error> {
        let (folder, target) = (entry.path.parent(), self.skills.child(&entry.name));
        for (path, content) in self.licences(&folder)? {
            contents
                .files
                .insert(Target::file(&target.child(path.name())), content);
        }
        for (name, real) in self.skill_files(&folder, &target, &mut contents.findings)? {
            let (path, mut content) = (target.child(&name), self.content(&real)?);
            // Most hosts drop a skill that starts with a byte order mark.
            if name == SKILL_FILE
                && let Ok(text) = Text::decode(&content.bytes)
            {
                content.bytes = entry.renames.in_file(text.as_plain_utf8().bytes().into());
            }
            if name == SKILL_FILE && matches!(entry.form, Form::Renamed) {
                content.bytes = renamed(content.bytes, &entry.name);
            }
            if let Some(file) = needs::of_script(self, entry, &real, &content.bytes) {
                let message = format!(
                    "this script refers to {file} in the pack, which is not installed with it"
                );
                contents.findings.push(Finding::new(
                    Code::PackIncomplete,
                    &path,
                    message,
                    TELL_MAINTAINERS,
                ));
            }
            if name != SKILL_FILE && path.name() == SKILL_FILE {
                let message = format!(
                    "Codex offers this part of {} as a skill of its own, and other hosts do not",
                    entry.id()
                );
                contents.findings.push(Finding::new(
                    Code::NotShared,
                    &path,
                    message,
                    "if you do not want that, put the file in `exclude`",
                ));
            }
            contents.files.insert(Target::file(&path), content);
        }
        self.reserve_for_people(&target, contents);
        Ok(())
    }

    /// Adds the baseline host's switch to a skill whose front matter lets only a person start it. That host reads the
    /// installed skill itself, and ignores the front matter.
    fn reserve_for_people(&self, folder: &RelPath, contents: &mut Contents) -> Option<()> {
        let page = Page::parse(
            &contents
                .files
                .get(&Target::file(&folder.child(SKILL_FILE)))?
                .bytes,
        );
        let mut switches = self
            .hosts
            .iter()
            .filter_map(|host| host.facts().skills.manual.filter(|_| host.facts().is_main));
        switches.find(|manual| matches!(manual, Manual::Key(key) if page.is_on(key)))?;
        let file = Target::file(&folder.child(SWITCH_FILE));
        let own = contents
            .files
            .get(&file)
            .map_or(Some(String::new()), |own| Text::lf_of(&own.bytes))?;
        contents
            .files
            .insert(file, Content::plain(with_switch(&own)?));
        None
    }

    fn add_hooks(
        &self,
        folder: &RelPath,
        entry: &Offered,
        data: &Value,
        contents: &mut Contents,
    ) -> Result<(), Error> {
        let is_instructions = |name: &str| ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].contains(&name);
        let needed = hooks::needed_files(self, &entry.plugin, data)?;
        for path in &needed {
            let name = path.inside(entry.plugin.as_str()).unwrap_or_default();
            if path.name().starts_with(".git")
                || name == HOOKS_FILE
                || *path == entry.path
                || is_instructions(path.name())
            {
                continue;
            }
            match self
                .resolve(path)?
                .filter(|real| self.mode(real).is_some_and(|mode| mode != Mode::Submodule))
            {
                Some(real) => {
                    let mut content = self.content(&real)?;
                    content.bytes = hooks::script_in(folder, content.bytes, &entry.plugin, &needed);
                    contents
                        .files
                        .insert(Target::file(&folder.child(name)), content);
                }
                None => {
                    contents.defect =
                        Some(format!("it needs {path}, which is not a file in the pack"))
                }
            }
        }
        contents.files.insert(
            Target::file(&folder.child(HOOKS_FILE)),
            as_file(&hooks::installed_in(folder, data)),
        );
        Ok(())
    }

    pub fn contents(&self, pack: &str, entry: &Offered) -> Result<Contents, Error> {
        let mut contents = Contents::default();
        let facts = entry.host.map(|host| host.facts());
        let entries = facts.and_then(|facts| facts.entry_folder(entry.kind));
        let settings = facts.and_then(|facts| facts.settings?.files.first());
        let own = |folder: &str| RelPath::from_trusted(folder).child(pack);
        match (entry.kind, &entry.form, entries, settings) {
            (Kind::Skill, ..) => self.add_skill(entry, &mut contents)?,
            (Kind::Guard, Form::Data(rules), ..) => {
                let path = own(GUARDS).child(&format!("{}.json", entry.name));
                contents.files.insert(Target::file(&path), as_file(rules));
            }
            (Kind::Hook, Form::Data(data), ..) => {
                self.add_hooks(&own(HOOKS).child(&entry.name), entry, data, &mut contents)?
            }
            (Kind::Mcp, Form::Data(server), _, Some(file)) => {
                let place = Target::new(
                    &RelPath::from_trusted(file),
                    Part::Server(entry.name.clone()),
                );
                contents
                    .files
                    .insert(place, Content::plain(canonical(server)));
            }
            (_, form, Some(entries), _) => {
                // Copilot in VS Code reads a subagent only if its name ends in `.agent.md`.
                let is_copilots = entry.kind == Kind::Subagent
                    && facts.is_some_and(|facts| facts.id == "copilot");
                let name = format!(
                    "{}.{}",
                    entry.name,
                    if is_copilots {
                        "agent.md"
                    } else {
                        entries.extension
                    }
                );
                let mut bytes = entry
                    .renames
                    .in_file(self.file(&entry.path)?.unwrap_or_default());
                self.count(bytes.len() as u64)?;
                if matches!(form, Form::Renamed) {
                    bytes = renamed(bytes, &entry.name);
                }
                let usual = RelPath::from_trusted(entries.folder).child(&name);
                let apart = self
                    .project
                    .and_then(|project| project.pack_path_apart(entry.kind, &usual));
                contents
                    .files
                    .insert(Target::file(&apart.unwrap_or(usual)), Content::plain(bytes));
            }
            _ => contents.defect = Some("no host here has a place to install it".into()),
        }
        if matches!(
            entry.kind,
            Kind::Subagent | Kind::Command | Kind::Rule | Kind::Hook
        ) {
            for (path, content) in self.licences(&entry.path.parent())? {
                contents
                    .licences
                    .insert(Target::file(&own(LICENCES).child(path.as_str())), content);
            }
        }
        if contents.defect.is_none() {
            contents.defect = unportable(contents.files.keys().chain(contents.licences.keys()))
                .or_else(|| secret_in(entry, &contents))
                .or_else(|| conflict_in(&contents));
        }
        Ok(contents)
    }
}

/// Says where an entry holds a secret. A pack may have fewer readers than the project, so the secret must stay in it.
fn secret_in(entry: &Offered, contents: &Contents) -> Option<String> {
    if let (Kind::Mcp, Form::Data(data)) = (entry.kind, &entry.form)
        && let Ok(server) = entry.host?.dialect()?.read_server(&entry.name, data)
        && spells_out_a_secret(&server)
    {
        return Some("it spells out a secret, which should be a variable".into());
    }
    contents.files.iter().find_map(|(target, content)| {
        let name = target.path.name();
        let start = secrets::in_file(name, &content.bytes).first()?.start;
        let line = memchr::memchr_iter(b'\n', &content.bytes[..start]).count() + 1;
        Some(format!(
            "line {line} of its {name} holds what looks like a real token, key or password"
        ))
    })
}

/// Says where git left a merge conflict in an entry. Markers in a code block are an example.
fn conflict_in(contents: &Contents) -> Option<String> {
    contents.files.iter().find_map(|(target, content)| {
        memchr::memmem::find(&content.bytes, b"<<<<<<< ")?;
        let page = Markdown::plain(Text::lf_of(&content.bytes)?);
        let mut found = conflict::find(&page.text)
            .into_iter()
            .map(|conflict| conflict.range.start);
        let start = found.find(|start| !within(&page.outline().code_blocks, *start))?;
        Some(format!(
            "line {} of its {} starts a merge conflict",
            page.line_at(start),
            target.path.name()
        ))
    })
}

/// Returns why these paths could not be checked out on some file system.
fn unportable<'p>(mut places: impl Iterator<Item = &'p Target>) -> Option<String> {
    let mut spellings = HashMap::new();
    places.find_map(|Target { path, .. }| {
        let twin = path.ancestors().into_iter().find(|outer| {
            let spelling = spellings.entry(outer.as_str().to_lowercase());
            spelling.or_insert_with(|| outer.clone()) != outer
        });
        let cause = path
            .unportable()
            .or(twin.map(|_| "differs from another name only in its letter case"))?;
        Some(format!("{path} {cause}"))
    })
}
