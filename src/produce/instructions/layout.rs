//! The names of instruction files, the hosts that read each one, and the search for folders that have any.

use crate::disk::{Folders, Node, Verdict, find_folders};
use crate::hosts::Facts;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_FILE, Host};
use crate::model::{Arrangement, CONFIG_PATH, RelPath, Root};
use crate::project::Inputs;
use crate::text::imports::Syntax;

/// Instruction files in these folders are third-party files or data. `exclude = ["!NAME"]` includes
/// such a folder again.
const SKIPPED_FOLDERS: &[&str] = &[
    "skills",
    "template",
    "templates",
    "fixture",
    "fixtures",
    "__fixtures__",
    "testdata",
    "test-data",
    "test_data",
    "golden",
    "snapshots",
    "__snapshots__",
    "assets",
    "node_modules",
    "vendor",
    "third_party",
    "site-packages",
];
const SKIPPED_ENDINGS: &[&str] = &[
    "-template",
    "-templates",
    "_template",
    "_templates",
    "-fixtures",
    "_fixtures",
];

/// The hosts that read the same files.
#[derive(Clone)]
pub struct HostGroup {
    /// The names of the files that these hosts read, in order of preference. The first is the one to create.
    pub names: &'static [&'static str],
    pub syntax: Syntax,
    pub loads_rules: bool,
    /// Whether these hosts read the neutral file if none of `names` has text.
    pub falls_back: bool,
    /// The hosts' display names.
    pub hosts: Vec<&'static str>,
    pub ids: Vec<&'static str>,
    pub is_chosen: bool,
}

pub struct Layout {
    /// Whether the text is to be in the neutral file alone.
    pub is_single: bool,
    /// The names of instruction files, in order of preference for the source.
    pub names: Vec<&'static str>,
    /// The host groups, starting with the one that reads the neutral file.
    pub groups: Vec<HostGroup>,
    /// The folders of rules that are sources, each with its host.
    pub rules: Vec<(RelPath, &'static dyn Host)>,
    /// The rule folders that a mirror's marker may name as its source, if the mirror holds only rules.
    pub rule_labels: Vec<&'static str>,
    /// The names of files that are never sources, but whose folders must still be checked.
    others: Vec<&'static str>,
}

fn rule_folders(facts: &Facts) -> impl Iterator<Item = &'static str> + use<> {
    facts
        .rules
        .into_iter()
        .flat_map(|rules| [rules.folder, rules.alias])
        .filter(|folder| !folder.is_empty())
}

impl Layout {
    pub fn of(inputs: &Inputs) -> Self {
        let hosts = &inputs.project.world.hosts;
        let facts = || hosts.iter().map(|host| host.facts());
        let own = |outranks: bool| {
            facts()
                .filter(move |f| f.instructions.outranks_baseline == outranks)
                .flat_map(|f| f.instructions.own)
        };
        let sources = facts().flat_map(|facts| facts.instructions.sources);
        let unread = facts()
            .flat_map(|facts| facts.instructions.unread)
            .chain(sources);
        let is_neutral = |host: &&&dyn Host| {
            host.facts().instructions.own.is_empty()
                && (host.facts().is_baseline || inputs.is_chosen(**host))
                && !host.facts().borrows_text()
        };
        let readers = hosts.iter().filter(is_neutral);
        let neutral = HostGroup {
            names: &[BASELINE_FILE],
            syntax: Syntax::None,
            loads_rules: false,
            falls_back: false,
            ids: readers.clone().map(|host| host.facts().id).collect(),
            hosts: readers.map(|host| host.facts().name).collect(),
            is_chosen: true,
        };
        let group = |host: &&dyn Host| HostGroup {
            names: host.facts().instructions.own,
            syntax: host.facts().instructions.imports,
            loads_rules: host.facts().rules.is_some(),
            falls_back: host.facts().instructions.falls_back,
            hosts: vec![host.facts().name],
            ids: vec![host.facts().id],
            is_chosen: inputs.is_chosen(*host),
        };
        // No two hosts read the same personal file, so there is no neutral file at home.
        let has_neutral = inputs.root == Root::Project;
        // Entries in a subfolder are not shared, but their folders are searched for so that they can be reported.
        let in_use = hosts
            .iter()
            .filter(|host| inputs.is_source(**host) || inputs.is_chosen(**host))
            .map(|host| host.facts());
        let entry_folders = in_use
            .flat_map(|facts| {
                facts
                    .subagents
                    .iter()
                    .map(|entries| &entries.folder)
                    .chain(facts.settings.iter().flat_map(|settings| settings.files))
            })
            .copied()
            .filter(|path| path.starts_with('.'));
        let is_single = has_neutral && inputs.config.layout == Arrangement::Single;
        let mut groups = Vec::from_iter(has_neutral.then_some(neutral));
        groups.extend(hosts.iter().map(group).filter(|a| !a.names.is_empty()));
        Self {
            is_single,
            names: own(true)
                .chain(has_neutral.then_some(&BASELINE_FILE))
                .chain(own(false))
                .chain(unread)
                .copied()
                .collect(),
            groups,
            rules: inputs
                .sources()
                .flat_map(|host| {
                    rule_folders(host.facts())
                        .map(move |folder| (RelPath::from_trusted(folder), host))
                })
                .collect(),
            rule_labels: facts().flat_map(rule_folders).collect(),
            others: facts()
                .filter(|facts| facts.is_baseline || is_single && facts.instructions.falls_back)
                .flat_map(|facts| facts.own_paths)
                .copied()
                .chain(entry_folders)
                .collect(),
        }
    }

    pub fn chosen(&self) -> impl Iterator<Item = &HostGroup> {
        self.groups.iter().filter(|group| group.is_chosen)
    }

    pub fn group_of(&self, name: &str) -> Option<&HostGroup> {
        self.groups.iter().find(|group| group.names.contains(&name))
    }

    /// Returns the name of the source for a project that has no instructions yet.
    pub fn first_source(&self) -> &'static str {
        let is_created = |name: &&str| self.chosen().any(|group| group.names.first() == Some(name));
        match self.names.iter().copied().find(is_created) {
            Some(name) if !self.is_single => name,
            _ => BASELINE_FILE,
        }
    }

    pub fn is_instruction_name(&self, name: &str) -> bool {
        let mut names = self.names.iter();
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    /// If `path` is an instruction file, returns the folder that it belongs to.
    pub fn owner_of(&self, path: &RelPath) -> Option<RelPath> {
        let folder = path.parent();
        match folder.name().starts_with('.') {
            _ if !self.names.contains(&path.name()) => None,
            true => self
                .names
                .contains(&format!("{}/{}", folder.name(), path.name()).as_str())
                .then(|| folder.parent()),
            false => Some(folder),
        }
    }

    pub fn enters(&self, inputs: &Inputs, folder: &RelPath) -> bool {
        let name = folder.name();
        let is_data = || {
            let is_named = |skipped: &&str| name.eq_ignore_ascii_case(skipped);
            SKIPPED_FOLDERS.iter().any(is_named)
                || SKIPPED_ENDINGS.iter().any(|end| name.ends_with(end))
                || name.contains("{{")
        };
        let is_excluded = || inputs.excluded.verdict(folder.as_str(), true);
        !name.starts_with('.') && !is_excluded().unwrap_or_else(is_data)
    }

    /// Returns the root, followed by every folder that may have an instruction file.
    pub fn discover(&self, inputs: &Inputs) -> Folders {
        let tree = &inputs.project.tree;
        if inputs.root == Root::Home {
            return Folders {
                kept: vec![RelPath::ROOT],
                unreadable: Vec::new(),
            };
        }
        let known = self
            .names
            .iter()
            .chain(&self.others)
            .chain(&[crate::hosts::BASELINE_SKILLS]);
        let mut signs: Vec<&str> = known.filter_map(|name| name.split('/').next()).collect();
        signs.sort_unstable();
        signs.dedup();
        // The walk tests the name of every file, and the first letter alone rules out nearly all of them.
        let mut is_initial = [false; 256];
        let all_signs = signs.iter().chain(&[".git", SKILL_FILE]);
        for initial in all_signs.filter_map(|sign| sign.bytes().next()) {
            is_initial[usize::from(initial.to_ascii_lowercase())] = true;
        }
        let may_matter = |name: &&str| {
            let first = name.bytes().next();
            first.is_some_and(|first| is_initial[usize::from(first.to_ascii_lowercase())])
        };
        let judge = |folder: &RelPath, entries: &[(&str, Node)]| {
            let is_foreign = |name: &str| {
                name == ".git" && tree.holds_a_repository(folder)
                    || name == SKILL_FILE
                    || name == ".agents"
                        && tree
                            .resolve(&folder.child(CONFIG_PATH))
                            .is_ok_and(|config| tree.node(&config).is_some())
            };
            let names = || entries.iter().map(|(name, _)| *name).filter(may_matter);
            let is_a_sign = |name: &str| signs.iter().any(|sign| sign.eq_ignore_ascii_case(name));
            if !folder.is_root() && names().any(is_foreign) {
                Verdict::Prune
            } else if folder.is_root() || names().any(is_a_sign) {
                Verdict::Keep
            } else {
                Verdict::Pass
            }
        };
        let mut found = find_folders(tree, |folder| self.enters(inputs, folder), judge);
        // The walk sees only the disk, so it misses the new sources that are planned when moving in from another tool.
        let is_source = |path: &&RelPath| self.names.contains(&path.name());
        let planned = inputs.draft.planned().filter(is_source);
        for folder in planned.map(RelPath::parent) {
            let mut on_the_way = folder.ancestors().into_iter().skip(1);
            let is_entered = on_the_way.all(|folder| self.enters(inputs, &folder));
            if let Err(at) = found.kept.binary_search(&folder)
                && is_entered
            {
                found.kept.insert(at, folder);
            }
        }
        found
    }
}
