//! An entry's files, each with its place in the project. No link or name leads out of the pack or the entry's folder.

use super::Offered;
use crate::disk::{Mode, Snapshot};
use crate::document::json::Json;
use crate::document::keys::canonical;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host, Hosts};
use crate::model::pack::LICENCES;
use crate::model::{Bytes, Code, Content, Error, ErrorCode, Finding, Kind, Part, RelPath, Target};
use crate::text::Text;
use serde_json::{Map, Value};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 100 << 20;
const MAX_LINK_HOPS: usize = 8;

#[derive(Clone, Default)]
pub struct Contents {
    pub files: BTreeMap<Target, Content>,
    /// The licence of an entry that has no folder of its own, which it may share with others.
    pub licences: BTreeMap<Target, Content>,
    pub findings: Vec<Finding>,
    /// Why it cannot be installed.
    pub defect: Option<String>,
}

pub struct Reader<'a> {
    pub snapshot: &'a Snapshot,
    /// The pack's folder in the snapshot.
    pub base: RelPath,
    hosts: &'a Hosts,
    /// How many files and bytes the entries so far would install.
    taken: Cell<(usize, u64)>,
}

pub fn is_a_licence(name: &str) -> bool {
    let lower = name.to_lowercase();
    let (stem, extension) = lower.rsplit_once('.').unwrap_or((&lower, "txt"));
    ["license", "licence", "copying", "notice"]
        .contains(&stem.split(['-', '_']).next().unwrap_or(stem))
        && ["txt", "md", "rst"].contains(&extension)
}

impl<'a> Reader<'a> {
    pub fn new(snapshot: &'a Snapshot, hosts: &'a Hosts, path: &str) -> Result<Self, Error> {
        let base = RelPath::parse(path)
            .filter(|base| base.is_root() || snapshot.below(base).next().is_some());
        let base = base.ok_or_else(|| {
            let message = format!("the pack has no folder {path}");
            Error::new(ErrorCode::PackUnavailable, message)
        })?;
        Ok(Self {
            snapshot,
            base,
            hosts,
            taken: Cell::default(),
        })
    }

    pub(super) fn host(&self, id: &str) -> Option<&'static dyn Host> {
        let mut hosts = self.hosts.iter().copied();
        hosts.find(|host| host.facts().id == id)
    }

    fn mode(&self, path: &RelPath) -> Option<Mode> {
        self.snapshot.files.get(path).map(|blob| blob.mode)
    }

    /// Where links lead, within the snapshot. The result need not exist.
    fn resolve(&self, path: &RelPath) -> Result<Option<RelPath>, Error> {
        let mut path = path.clone();
        for _ in 0..MAX_LINK_HOPS {
            let is_a_link = |outer: &RelPath| self.mode(outer) == Some(Mode::Link);
            let Some(link) = path.ancestors().into_iter().find(is_a_link) else {
                return Ok(Some(path));
            };
            let bytes = self.snapshot.read(&link)?;
            let Some(target) = link.parent().join(&String::from_utf8_lossy(&bytes)) else {
                break;
            };
            path = target.child(path.inside(link.as_str()).unwrap_or_default());
        }
        Ok(None)
    }

    pub(super) fn file(&self, path: &RelPath) -> Result<Option<Bytes>, Error> {
        let is_a_file =
            |real: &RelPath| self.mode(real).is_some_and(|mode| mode != Mode::Submodule);
        let real = self.resolve(path)?.filter(is_a_file);
        real.map(|real| self.snapshot.read(&real)).transpose()
    }

    /// Null for a file that is missing, or that gets a finding.
    pub(super) fn json(&self, path: &RelPath, findings: &mut Vec<Finding>) -> Result<Value, Error> {
        let Some(bytes) = self.file(path)? else {
            return Ok(Value::Null);
        };
        match Text::decode(&bytes).and_then(|text| Json::parse(&text.lf)) {
            Ok(json) => return Ok(json.value),
            Err(problem) => findings.push(problem.in_file(Code::PackIncomplete, path)),
        }
        Ok(Value::Null)
    }

    /// A plugin's `.mcp.json` may leave out the key above its servers.
    pub(super) fn servers(
        &self,
        path: &RelPath,
        findings: &mut Vec<Finding>,
    ) -> Result<Map<String, Value>, Error> {
        let data = self.json(path, findings)?;
        let servers = data.get("mcpServers").unwrap_or(&data);
        let mut servers = servers.as_object().cloned().unwrap_or_default();
        servers.retain(|_, entry| {
            entry.get("command").is_some()
                || entry.get("url").is_some() && entry.get("type").is_some_and(|kind| kind != "git")
        });
        Ok(servers)
    }

    /// Counts a file against the limits, before it is read.
    fn count(&self, size: u64) -> Result<(), Error> {
        let (files, bytes) = self.taken.get();
        self.taken.set((files + 1, bytes + size));
        if files < MAX_FILES && bytes + size <= MAX_BYTES {
            return Ok(());
        }
        let message = format!(
            "the chosen entries pass the limit of {MAX_FILES} files or {} MiB; choose fewer with --only",
            MAX_BYTES >> 20
        );
        Err(Error::new(ErrorCode::PackUnavailable, message))
    }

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

    /// Whether a file in a skill's folder would set up git or a host, or is for the repository's own contributors.
    fn stays_behind(&self, skill: &RelPath, file: &str) -> bool {
        let first = file.split('/').next().unwrap_or(file).to_lowercase();
        let name = RelPath::split(file).1.to_lowercase();
        let mut own_paths = self.hosts.iter().flat_map(|host| host.facts().own_paths);
        let is_a_hosts = own_paths.any(|own| own.eq_ignore_ascii_case(&first));
        let is_a_skill = |inner: &RelPath| self.mode(&inner.child(SKILL_FILE)).is_some();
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
            || skill.is_root() && (is_a_hosts || first == "agents.md" || is_in_another_skill())
    }

    /// Each file of a skill by its name in the folder, with the file that it really is.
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
                    "tell the pack's maintainers",
                ));
            }
        }
        Ok(files)
    }

    pub fn contents(&self, pack: &str, entry: &Offered) -> Result<Contents, Error> {
        let (mut contents, folder) = (Contents::default(), entry.path.parent());
        let facts = entry.host.map(|host| host.facts());
        let entries = facts.and_then(|facts| facts.entry_folder(entry.kind));
        let settings = facts.and_then(|facts| facts.settings?.files.first());
        let files = &mut contents.files;
        match (entry.kind, entries, settings) {
            (Kind::Skill, ..) => {
                let target = RelPath::from_trusted(BASELINE_SKILLS).child(&entry.name);
                for (path, content) in self.licences(&folder)? {
                    files.insert(Target::file(&target.child(path.name())), content);
                }
                for (name, real) in self.skill_files(&folder, &target, &mut contents.findings)? {
                    let mut content = self.content(&real)?;
                    // Most hosts drop a skill that starts with a byte order mark.
                    if name == SKILL_FILE
                        && let Ok(text) = Text::decode(&content.bytes)
                    {
                        content.bytes = text.as_plain_utf8().bytes().into();
                    }
                    files.insert(Target::file(&target.child(&name)), content);
                }
            }
            (Kind::Mcp, _, Some(file)) => {
                let place = Target {
                    path: RelPath::from_trusted(file),
                    part: Part::Server(entry.name.clone()),
                };
                let mut servers = self.servers(&entry.path, &mut contents.findings)?;
                let server = servers.remove(&entry.name).unwrap_or_default();
                files.insert(place, Content::plain(canonical(&server)));
            }
            (_, Some(entries), _) => {
                let name = format!("{}.{}", entry.name, entries.extension);
                let path = RelPath::from_trusted(entries.folder).child(&name);
                let bytes = self.file(&entry.path)?.unwrap_or_default();
                self.count(bytes.len() as u64)?;
                files.insert(Target::file(&path), Content::plain(bytes));
                let kept = RelPath::from_trusted(LICENCES).child(pack);
                for (path, content) in self.licences(&folder)? {
                    let target = Target::file(&kept.child(path.as_str()));
                    contents.licences.insert(target, content);
                }
            }
            _ => contents.defect = Some("there is no place for it here".into()),
        }
        if contents.defect.is_none() {
            contents.defect = unportable(contents.files.keys().chain(contents.licences.keys()));
        }
        Ok(contents)
    }
}

/// Why some checkout could not hold these files.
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
