//! Finding the entries in a pack, among its templates, fixtures and copies for single hosts.

use super::contents::Reader;
use super::manifests::{self, Plugin};
use super::{Offer, Offered};
use crate::disk::Mode;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host};
use crate::model::{Code, Definition, Error, Finding, Kind, RelPath, digest};
use crate::text::front_matter::Page;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet};

const ASIDES: [&str; 5] = ["test", "tests", "fixtures", "templates", "node_modules"];
const MAX_NAME_BYTES: usize = 64;

/// A name as the Agent Skills specification wants it.
fn plain_name(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    Some(words.join("-")).filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()))
}

fn powers_of(page: &Page) -> Vec<&'static str> {
    let power =
        |(key, value): (&String, &Value)| match key.to_lowercase().replace(['-', '_'], "").as_str()
        {
            _ if value.is_null() => None,
            "hooks" => Some("hooks"),
            "mcpservers" | "mcp" => Some("servers"),
            "permissionmode" if value != "default" => Some("permission mode"),
            _ => None,
        };
    page.fields.iter().filter_map(power).collect()
}

fn offered(kind: Kind, name: String, path: &RelPath, host: Option<&'static dyn Host>) -> Offered {
    Offered {
        kind,
        name,
        description: None,
        path: path.clone(),
        host,
        powers: Vec::new(),
        is_internal: false,
    }
}

struct Search<'a> {
    reader: &'a Reader<'a>,
    /// Each entry with the digest of its main file.
    found: BTreeMap<(Kind, String), (Offered, String)>,
    seen: HashSet<RelPath>,
    findings: Vec<Finding>,
}

pub fn offer(reader: &Reader) -> Result<Offer, Error> {
    let mut search = Search {
        reader,
        found: BTreeMap::new(),
        seen: HashSet::new(),
        findings: Vec::new(),
    };
    let plugins = manifests::plugins(reader, &reader.base, &mut search.findings)?;
    for folder in search.skill_folders(&plugins)? {
        search.add_skill(&folder)?;
    }
    for plugin in &plugins {
        for kind in [Kind::Subagent, Kind::Command, Kind::Rule] {
            for place in plugin.places(kind) {
                search.add_files(plugin, kind, &place)?;
            }
        }
        for file in plugin.places(Kind::Mcp) {
            search.add_servers(&file)?;
        }
    }
    Ok(Offer {
        entries: search.found.into_values().map(|(entry, _)| entry).collect(),
        findings: search.findings,
    })
}

impl Search<'_> {
    fn skip(&mut self, path: &RelPath, line: usize, cause: &str) {
        let message = format!("this file of the pack is not offered: {cause}");
        let fix = "tell the pack's maintainers";
        let finding = Finding::new(Code::EntryBroken, path, message, fix);
        self.findings.push(finding.at(line));
    }

    /// The first entry of a kind and name stays.
    fn add(&mut self, entry: Offered, digest: String) {
        let key = (entry.kind, entry.name.clone());
        self.found.entry(key).or_insert((entry, digest));
    }

    /// Best first.
    fn skill_folders(&mut self, plugins: &[Plugin]) -> Result<Vec<RelPath>, Error> {
        let (snapshot, base) = (self.reader.snapshot, &self.reader.base);
        let main_files = snapshot.below(base).filter(|(_, path)| {
            path.name() == SKILL_FILE && snapshot.files[*path].mode != Mode::Submodule
        });
        let all: BTreeSet<RelPath> = main_files.map(|(_, path)| path.parent()).collect();
        let names = |folder: &RelPath| {
            RelPath::from_trusted(folder.inside(base.as_str()).unwrap_or_default())
        };
        let is_aside = |folder: &RelPath| {
            let own = names(folder);
            let is_a_skill =
                |outer: &RelPath| outer != base && outer != folder && all.contains(outer);
            own.parent().parts().any(|part| ASIDES.contains(&part))
                || ["template", "templates"].contains(&own.as_str())
                || folder.parent().ancestors().iter().any(is_a_skill)
        };
        let places: HashSet<RelPath> = plugins
            .iter()
            .flat_map(|plugin| plugin.places(Kind::Skill))
            .collect();
        let is_published = |folder: &RelPath| {
            let own = names(folder);
            own.parts().count() <= 1 && !own.as_str().starts_with('.')
                || folder.ancestors().iter().any(|up| places.contains(up))
                || plugins.iter().any(|plugin| plugin.folder == *folder)
        };
        let lock = base.child("skills-lock.json");
        let used = self.reader.json(&lock, &mut self.findings)?;
        let rank = |folder: &RelPath| match names(folder) {
            _ if is_published(folder) => Some(0),
            // The repository merely uses these.
            _ if used["skills"].get(folder.name()).is_some() => None,
            own if own.as_str().starts_with('.') => Some(1),
            _ => Some(2),
        };
        let ranked: Vec<(usize, &RelPath)> = all
            .iter()
            .filter(|folder| !is_aside(folder))
            .filter_map(|folder| Some((rank(folder)?, folder)))
            .collect();
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        let of_best_rank = ranked.into_iter().filter(|(rank, _)| Some(*rank) == best);
        let mut folders = Vec::from_iter(of_best_rank.map(|(_, folder)| folder.clone()));
        folders.sort_by_key(|folder| {
            let is_elsewhere = names(folder).inside(BASELINE_SKILLS).is_none();
            (is_elsewhere, folder.parts().count())
        });
        Ok(folders)
    }

    fn add_skill(&mut self, folder: &RelPath) -> Result<(), Error> {
        let path = folder.child(SKILL_FILE);
        let Some(bytes) = self.reader.file(&path)? else {
            return Ok(());
        };
        let page = Page::parse(&bytes);
        let (name, description) = (page.string("name"), page.string("description"));
        let name = plain_name(name.as_deref().unwrap_or(folder.name()));
        match (page.defect(), name) {
            (Some((line, cause)), _) => self.skip(&path, line, &cause),
            (_, None) => {
                let cause = "its name is not 1 to 64 letters, digits and hyphens";
                self.skip(&path, page.line_of("name"), cause);
            }
            _ if description.is_none() => self.skip(&path, 1, "it has no description"),
            (_, Some(name)) => {
                let metadata = page.fields.get("metadata");
                let entry = Offered {
                    description,
                    powers: powers_of(&page),
                    is_internal: metadata.is_some_and(|metadata| metadata["internal"] == true),
                    ..offered(Kind::Skill, name, &path, None)
                };
                self.add(entry, String::new());
            }
        }
        Ok(())
    }

    fn add_files(&mut self, plugin: &Plugin, kind: Kind, place: &RelPath) -> Result<(), Error> {
        let snapshot = self.reader.snapshot;
        let alone = snapshot.files.get_key_value(place);
        let alone = alone.map(|(path, _)| (path.name(), path));
        for (file, path) in alone.into_iter().chain(snapshot.below(place)) {
            let (stem, id) = match file.rsplit_once('.') {
                Some((stem, "md")) if kind == Kind::Subagent => {
                    (stem.trim_end_matches(".agent"), plugin.dialect)
                }
                Some((stem, "md")) if kind == Kind::Rule && stem.ends_with(".instructions") => {
                    (stem.trim_end_matches(".instructions"), "copilot")
                }
                Some((stem, "md")) => (stem, "claude"),
                Some((stem, "toml")) if kind == Kind::Command => (stem, "gemini"),
                Some((stem, "mdc")) if kind == Kind::Rule => (stem, "cursor"),
                _ => continue,
            };
            let is_about_the_pack = [
                "README.md",
                "AGENTS.md",
                "CLAUDE.md",
                "GEMINI.md",
                "LICENSE.md",
                SKILL_FILE,
            ]
            .iter()
            .any(|name| path.name().eq_ignore_ascii_case(name));
            if !is_about_the_pack && self.seen.insert(path.clone()) {
                self.add_file(plugin, kind, stem, id, path)?;
            }
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        plugin: &Plugin,
        kind: Kind,
        stem: &str,
        host: &str,
        path: &RelPath,
    ) -> Result<(), Error> {
        let host = self.reader.host(host);
        let dialect = host.and_then(|host| host.dialect());
        let Some((dialect, bytes)) = dialect.zip(self.reader.file(path)?) else {
            return Ok(());
        };
        let (name, description) = match dialect.read(kind, stem, &bytes) {
            Ok(Definition::Subagent(agent)) => (
                plain_name(&agent.name).unwrap_or_else(|| stem.to_owned()),
                Some(agent.description),
            ),
            Ok(Definition::Command(command)) => (stem.to_owned(), command.description),
            Ok(Definition::Rule(rule)) => (stem.to_owned(), rule.description),
            Err(problem) => {
                self.skip(path, problem.line, &problem.cause);
                return Ok(());
            }
        };
        let (key, digest) = ((kind, name.clone()), digest(&bytes));
        let is_a_copy = |(first, its_digest): &(Offered, String)| {
            *its_digest == digest || first.path.extension() != path.extension()
        };
        let name = match self.found.get(&key) {
            None => name,
            Some(first) if is_a_copy(first) => return Ok(()),
            // Plugins of one pack often have different commands of one name.
            Some(_) if kind != Kind::Subagent && !plugin.folder.is_root() => {
                format!("{}/{name}", plugin.folder.name())
            }
            Some((first, _)) => {
                let cause = format!("{} has its name", first.path);
                self.skip(path, 1, &cause);
                return Ok(());
            }
        };
        let entry = Offered {
            description,
            powers: powers_of(&Page::parse(&bytes)),
            ..offered(kind, name, path, host)
        };
        self.add(entry, digest);
        Ok(())
    }

    fn add_servers(&mut self, file: &RelPath) -> Result<(), Error> {
        let host = self.reader.host("claude");
        for (name, _) in self.reader.servers(file, &mut self.findings)? {
            self.add(offered(Kind::Mcp, name, file, host), String::new());
        }
        Ok(())
    }
}
