//! The skills that a host finds.

use super::SkillFault;
use super::Skills;
use super::context::Start;
use super::{Duplicates, Host, Manual};
use crate::disk::{Draft, Node};
use crate::model::RelPath;
use crate::text::front_matter::{self, Page};
use std::collections::{HashMap, HashSet};

pub const SKILL_FILE: &str = "SKILL.md";
/// The file in a skill that tells Codex, the baseline host, that only the user may start the skill. `SWITCH` is the
/// text that says so.
pub const SWITCH_FILE: &str = "agents/openai.yaml";
pub const SWITCH: &str = "policy:\n  allow_implicit_invocation: false\n";

/// Appends `SWITCH` to the text of `SWITCH_FILE`. Returns `None` if the author has already set a policy there.
pub fn with_switch(own: &str) -> Option<String> {
    let gap = if own.is_empty() || own.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    (!own.lines().any(|line| line.starts_with("policy"))).then(|| format!("{own}{gap}{SWITCH}"))
}

const MAX_DEPTH: usize = 6;

pub struct Found {
    pub name: String,
    /// The path of the skill's `SKILL.md`.
    pub path: RelPath,
    pub fate: Fate,
    pub description: String,
}

#[derive(PartialEq, Eq)]
pub enum Fate {
    Offered,
    /// The host drops the skill. Holds the line and the reason.
    Dropped(usize, String),
    ShadowedBy(RelPath),
    /// The skill loads, but only the user can call it.
    ManualOnly,
}

impl Skills {
    /// Returns the host's name for the skill in `folder`.
    pub fn name_of(&self, folder: &RelPath, page: &Page) -> String {
        let name = page.string("name").filter(|_| !self.named_by_folder);
        name.unwrap_or_else(|| folder.name().to_owned())
    }
}

impl Manual {
    /// Describes the setting as the user would write it.
    pub fn spelling(self) -> String {
        match self {
            Self::Key(key) => format!("`{key}: true`"),
            Self::Policy { file, table, key } => {
                format!("`{key}: false` under `{table}` in the skill's {file}")
            }
        }
    }

    pub fn is_set(self, files: &Draft, folder: &RelPath, page: &Page) -> bool {
        match self {
            Self::Key(key) => page.is_on(key),
            Self::Policy { file, table, key } => files
                .get(&folder.child(file))
                .and_then(|content| front_matter::yaml_file(&content.bytes)?.remove(table))
                .is_some_and(|table| table[key] == false),
        }
    }
}

impl SkillFault {
    /// Returns the line and the reason, if the skill has this fault.
    pub(super) fn find(self, page: &Page) -> Option<(usize, String)> {
        let is_word = |part: &str| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        let (key, cause) = match self {
            Self::LooseYaml => return strict_defect(page),
            Self::ByteOrderMark if page.bom => {
                ("", "it has a byte order mark before its front matter")
            }
            Self::NoText if page.body().trim().is_empty() => ("", "it has no text"),
            Self::OddName
                if page
                    .string("name")
                    .is_some_and(|name| name.len() > 64 || !name.split('-').all(is_word)) =>
            {
                (
                    "name",
                    "its name is not 1 to 64 lower-case letters and digits with single hyphens between",
                )
            }
            Self::LongDescription if page.string("description")?.chars().count() > 1024 => (
                "description",
                "its description is longer than 1,024 characters",
            ),
            _ => return None,
        };
        Some((page.line_of(key), cause.into()))
    }
}

pub(super) fn lacks(page: &Page, keys: &[&str]) -> Option<(usize, String)> {
    keys.iter()
        .find(|key| page.string(key).is_none())
        .map(|key| (page.line_of(key), format!("it has no `{key}`")))
}

pub(super) fn lacks_name_or_description(page: &Page) -> Option<(usize, String)> {
    page.defect()
        .or_else(|| lacks(page, &["name", "description"]))
}

/// Like `Page::defect`, but also rejects loose YAML. This is for a host with a strict YAML parser.
pub(super) fn strict_defect(page: &Page) -> Option<(usize, String)> {
    let cause = "a value is not valid YAML without quotes, such as one with `: ` in it";
    match page.syntax {
        front_matter::Syntax::Loose(line) => Some((line, cause.into())),
        _ => page.defect(),
    }
}

/// Returns the folders below `root` that hold a skill, with their depth.
pub fn folders_in(files: &Draft, root: &RelPath, depth: usize) -> Vec<(RelPath, usize)> {
    let mut found = Vec::new();
    for (name, node) in files.list(root).unwrap_or_default().iter() {
        if *node == Node::File || name.starts_with('.') {
            continue;
        }
        let folder = root.child(name);
        let listing = files.list(&folder).unwrap_or_default();
        if listing.iter().any(|(name, _)| name == SKILL_FILE) {
            found.push((folder.clone(), depth));
        }
        if depth < MAX_DEPTH && *node == Node::Folder && name != "node_modules" {
            found.extend(folders_in(files, &folder, depth + 1));
        }
    }
    found
}

/// Returns every skill in the host's folders, in the host's order of precedence.
pub fn find(host: &dyn Host, start: &Start) -> Vec<Found> {
    let (facts, files) = (host.facts(), start.files);
    let rules = &facts.skills;
    let parents = if rules.root_only {
        vec![start.project().clone()]
    } else if rules.from_parents {
        start.repository_parents()
    } else {
        vec![start.folder.clone()]
    };
    let mut roots = Vec::new();
    for up in parents.iter().rev() {
        let is_read = |name: &&&str| *up == start.folder || !rules.start_only.contains(name);
        let folders = rules.folders.iter().filter(is_read);
        roots.extend(folders.map(|name| up.child(name)));
    }
    let personal = start.personal_paths(facts, rules.personal);
    let at = match rules.duplicates {
        Duplicates::PersonalWins => 0,
        _ => roots.len(),
    };
    roots.splice(at..at, personal);
    roots.extend(
        host.extensions(start)
            .iter()
            .map(|folder| folder.child("skills")),
    );
    let mut found: Vec<Found> = Vec::new();
    let mut seen = HashSet::new();
    let mut loaded = HashMap::<String, RelPath>::new();
    for (folder, depth) in roots.iter().flat_map(|root| folders_in(files, root, 1)) {
        let path = folder.child(SKILL_FILE);
        let is_a_skill = |up: &RelPath| files.is_file(&up.child(SKILL_FILE));
        let is_part_of_a_skill =
            depth > 1 && !rules.inside_skills && folder.parent().ancestors().iter().any(is_a_skill);
        let Some(page) = files.page(&path) else {
            continue;
        };
        if is_part_of_a_skill || !seen.insert(files.resolve(&folder).ok()) {
            continue;
        }
        let name = rules.name_of(&folder, &page);
        let plugin = rules
            .plugin_manifest
            .filter(|_| depth == 3 && folder.parent().name() == "skills")
            .and_then(|manifest| {
                let top = folder.parent().parent();
                Some(
                    start.json(&top.child(manifest))?["name"]
                        .as_str()
                        .unwrap_or(top.name())
                        .to_owned(),
                )
            });
        let name = plugin
            .as_ref()
            .map_or(name.clone(), |plugin| format!("{plugin}:{name}"));
        let is_set = |manual: Manual| manual.is_set(files, &folder, &page);
        let fate = match (host.rejects_skill(&page), loaded.get(&name)) {
            _ if depth > 1 && !rules.nested && plugin.is_none() => {
                Fate::Dropped(1, "it is not directly inside the skills folder".into())
            }
            _ if !rules.follows_file_links && files.is_link(&path) => {
                Fate::Dropped(1, "its SKILL.md is a link".into())
            }
            (Some((line, reason)), _) => Fate::Dropped(line, reason),
            (_, Some(rival)) if rules.duplicates != Duplicates::AllListed => {
                Fate::ShadowedBy(rival.clone())
            }
            _ if rules.manual.is_some_and(is_set) => Fate::ManualOnly,
            _ => Fate::Offered,
        };
        if matches!(fate, Fate::Offered | Fate::ManualOnly) {
            loaded.entry(name.clone()).or_insert_with(|| path.clone());
        }
        found.push(Found {
            name,
            path,
            fate,
            description: facts.cost.description_of(&page),
        });
    }
    found
}
