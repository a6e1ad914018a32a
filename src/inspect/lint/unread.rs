//! Files that a host loads from places where agentlay does not look for entries, such as subfolders and plugins.

use super::subfolders;
use crate::catalog;
use crate::disk::Node;
use crate::document::json::members;
use crate::document::paragraphs;
use crate::hosts::custom::HOST_FILES;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_FILE, BASELINE_SKILLS, Facts, Host, input_variable};
use crate::inspect::{and_more, others};
use crate::model::CONFIG_PATH;
use crate::model::{Code, Finding, Kind, RelPath, words};
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use crate::text::is_blank;
use std::collections::BTreeSet;

/// The words in a path that suggest a kind of entry, or a limit.
const ENTRY_WORDS: [&str; 7] = [
    "mcp", "prompt", "workflow", "rule", "command", "hook", "ignore",
];
const INPUT: &str = "${input:";

/// The instructions and entries of a less common host that agentlay does not read.
pub fn not_read(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    if others(inputs, facts.id).next().is_none() {
        return Vec::new();
    }
    let files_at = |name: &str| {
        let path = RelPath::from_trusted(name);
        let mut files = match inputs.draft.node(&path) {
            Some(Node::File) => vec![path],
            Some(Node::Folder) => inputs.files().files_below(&path).unwrap_or_default(),
            _ => Vec::new(),
        };
        files.retain(|file| {
            !inputs.is_excluded(file) && !inputs.is_private(file) && !inputs.is_derived(file)
        });
        files
    };
    let note = |files: Vec<RelPath>, what: &str, fix: String| {
        let message = format!(
            "only {} gets the {what} in {}{}",
            facts.name,
            files.first()?,
            and_more(files.len())
        );
        Some(Finding::new(Code::NotShared, files.first()?, message, fix))
    };
    let mut texts = Vec::from_iter(
        facts
            .instructions
            .unshared
            .iter()
            .filter(|name| !name.starts_with("~/"))
            .flat_map(|name| files_at(name)),
    );
    texts.retain(|file| {
        catalog::place_of(&inputs.project.world.hosts, file).is_none()
            && !facts.instructions.own.contains(&file.as_str())
            && facts
                .skills
                .folders
                .iter()
                .all(|folder| file.inside(folder).is_none())
    });
    let mut notes = Vec::from_iter(note(
        texts,
        "text",
        "move it into the instructions, or into a rule".into(),
    ));
    if let Some(entries) = facts.subagents.filter(|_| facts.code.is_none()) {
        let mut files = files_at(entries.folder);
        files.retain(|file| matches!(file.extension(), Some(own @ ("json" | "toml" | "yaml" | "yml")) if own != entries.extension));
        notes.extend(note(
            files,
            "subagent",
            format!("write it as a .{} file", entries.extension),
        ));
    }
    let ignore_file = facts
        .guards
        .and_then(|guards| guards.ignore_file.filter(|_| !guards.ignore_file_is_source));
    let mut unknown = Vec::from_iter(
        facts
            .own_paths
            .iter()
            .chain(&ignore_file)
            .flat_map(|name| files_at(name)),
    );
    unknown.retain(|file| !is_known(inputs, facts, file));
    // A file such as a plan or a log is the host's own business, so it is named only with `--verbose`.
    let (entries, rest): (Vec<_>, Vec<_>) = unknown.into_iter().partition(|file| {
        file.parts()
            .take(2)
            .any(|part| ENTRY_WORDS.iter().any(|word| part.contains(word)))
    });
    let fix = format!(
        "if other hosts need it, move it to where `agentlay explain {}` finds that kind of entry",
        facts.id
    );
    notes.extend(note(entries, "content", fix));
    notes.extend(
        note(
            rest,
            "content",
            "nothing, unless other hosts need it".into(),
        )
        .map(Finding::quiet),
    );
    notes
}

/// Whether agentlay reads or writes a file in a less common host's folders, or reports it in a note of its own.
fn is_known(inputs: &Inputs, facts: &Facts, file: &RelPath) -> bool {
    let (hosts, instructions) = (&inputs.project.world.hosts, &facts.instructions);
    let settings = facts.settings.iter().flat_map(|settings| settings.files);
    let named = [
        facts.reads(),
        instructions.sources,
        instructions.unshared,
        facts.policy_files,
        facts.skills.folders,
        facts.configs.project,
    ];
    let mut places = named.into_iter().flatten().chain(settings);
    let is_a_subagent = facts
        .subagents
        .is_some_and(|entries| file.inside(entries.folder).is_some());
    let has_only_ours = || {
        let text = inputs.text(file).ok().flatten();
        text.is_some_and(|text| is_blank(&paragraphs::users_part(&text.lf)))
    };
    places
        .any(|place| file.inside(place).is_some() || place.strip_prefix("./") == Some(file.name()))
        || is_a_subagent
        || catalog::place_of(hosts, file).is_some()
        || inputs.ledger.of_file(file).is_some()
        || [".gitignore", ".gitkeep", "README.md"].contains(&file.name())
        || has_only_ours()
}

pub(super) fn defines_a_server(inputs: &Inputs, host: &dyn Host, path: &RelPath) -> bool {
    let key = host
        .facts()
        .settings
        .and_then(|settings| settings.servers_key);
    let document = inputs.document(path).ok().flatten();
    key.zip(document).is_some_and(|(key, (_, document))| {
        members(&document.data[key])
            .any(|(_, server)| server.get("command").or(server.get("url")).is_some())
    })
}

/// Reports the servers in a second config of the host, such as `.opencode/opencode.json`.
fn in_second_configs(inputs: &Inputs, host: &dyn Host) -> Option<Finding> {
    let facts = host.facts();
    let usual = facts.settings?.files;
    others(inputs, facts.id).next()?;
    let configs = facts
        .configs
        .project
        .iter()
        .map(|file| RelPath::from_trusted(file));
    let mut second =
        configs.filter(|path| usual.contains(&path.name()) && !usual.contains(&path.as_str()));
    let path = second.find(|path| {
        defines_a_server(inputs, host, path)
            && !inputs.is_excluded(path)
            && !inputs.is_private(path)
    })?;
    let message = format!("only {} gets the servers in this file", facts.name);
    let fix = format!("move them to the root's {}", path.name());
    Some(Finding::new(Code::NotShared, &path, message, fix))
}

/// Reports the links among a source host's entries that lead out of the project. The host follows them, and agentlay
/// does not.
fn linked_folders(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let (draft, facts) = (&inputs.draft, host.facts());
    let of_kind = |kind: Kind| {
        let folder = RelPath::from_trusted(facts.entry_folder(kind)?.folder);
        let listing = draft.list(&folder).ok()?;
        others(inputs, facts.id).next()?;
        let links = listing
            .iter()
            .filter(|(_, node)| ![Node::File, Node::Folder].contains(node));
        let mut paths = links.map(|(name, _)| folder.child(name));
        let link = paths.find(|path| {
            !draft.is_file(path)
                && !draft.is_a_linked_folder(path)
                && !inputs.is_excluded(path)
                && !inputs.project.tree.is_private(path)
        })?;
        let message = format!(
            "only {} gets the {}s behind this link",
            facts.name,
            kind.name()
        );
        let fix = "put the files into the project, where a link may lead to them";
        Some(Finding::new(Code::NotShared, &link, message, fix))
    };
    [Kind::Rule, Kind::Subagent, Kind::Command]
        .into_iter()
        .filter_map(of_kind)
        .collect()
}

/// Reports the skills that are grouped in a folder inside a skills folder. Some hosts find them there, but agentlay does
/// not copy them for the others.
fn skills_in_groups(inputs: &Inputs) -> Vec<Finding> {
    let (draft, chosen) = (&inputs.draft, &inputs.chosen);
    let in_use = chosen.iter().copied().chain(inputs.sources());
    let roots = in_use.flat_map(|host| host.facts().skills.folders);
    let roots = BTreeSet::from_iter(roots.copied().chain([BASELINE_SKILLS]));
    let note = |root: &str| {
        let folder = RelPath::from_trusted(root);
        let listing = draft
            .list(&folder)
            .ok()
            .filter(|_| !draft.is_link(&folder))?;
        let inner = listing
            .iter()
            .filter(|(name, node)| *node == Node::Folder && !name.starts_with('.'));
        let groups = inner
            .map(|(name, _)| folder.child(name))
            .filter(|group| !draft.is_file(&group.child(SKILL_FILE)));
        let mut skills = Vec::from_iter(
            groups
                .flat_map(|group| folders_in(draft, &group, 2))
                .map(|(skill, _)| skill.child(SKILL_FILE)),
        );
        skills.retain(|file| !inputs.is_excluded(file) && !inputs.is_private(file));
        let first = skills.first()?;
        let finds_it = |host: &&&dyn Host| {
            let skills = &host.facts().skills;
            skills.nested && skills.folders.contains(&root)
        };
        let lacking = chosen.iter().filter(|host| !finds_it(host));
        let lacking = words::list(lacking.map(|host| host.facts().name));
        let (name, more) = (first.parent().name().to_owned(), and_more(skills.len()));
        let message = format!(
            "the skill \"{name}\"{more} is in a group's folder, where it does not reach {lacking}"
        );
        let fix = format!("move each skill's folder directly into {root}, and run `agentlay sync`");
        (!lacking.is_empty()).then(|| Finding::new(Code::NotShared, first, message, fix))
    };
    roots.into_iter().filter_map(note).collect()
}

/// Reports the neutral skills in subfolders, if a chosen host has skills only through copies of the root's.
fn neutral_skills_in_subfolders(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let mut chosen = inputs.chosen.iter().map(|host| host.facts());
    let Some(lacking) = chosen.find(|facts| facts.skill_copies().is_some()) else {
        return Vec::new();
    };
    let note = |folder: &RelPath| {
        let listing = inputs.draft.list(folder).ok()?;
        listing
            .iter()
            .find(|(name, _)| BASELINE_SKILLS.split('/').next() == Some(name))?;
        let path = folder.child(BASELINE_SKILLS);
        let is_own = |file: &RelPath| !inputs.is_excluded(file) && !inputs.is_private(file);
        let has_one = !inputs.draft.is_link(&path)
            && inputs.files().files_below(&path).ok()?.iter().any(is_own);
        let message = format!(
            "{} does not get the skills in a subfolder's {BASELINE_SKILLS}",
            lacking.name
        );
        has_one.then(|| {
            Finding::new(
                Code::NotShared,
                &path,
                message,
                format!("move them to the root's {BASELINE_SKILLS}"),
            )
        })
    };
    folders
        .iter()
        .filter(|folder| !folder.is_root())
        .filter_map(note)
        .collect()
}

/// Reports each instruction file that only one host reads and that is no source, such as `AGENTS.override.md`. Beside
/// the neutral file it gets a warning instead, because it hides that file.
fn lone_overrides(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for facts in inputs.project.world.hosts.iter().map(|host| host.facts()) {
        if !facts.is_baseline || others(inputs, facts.id).next().is_none() {
            continue;
        }
        let names = facts.own_paths.iter().filter(|name| name.ends_with(".md"));
        for path in names.flat_map(|name| folders.iter().map(|folder| folder.child(name))) {
            if inputs.draft.is_file(&path)
                && !inputs.draft.is_file(&path.parent().child(BASELINE_FILE))
                && !inputs.is_excluded(&path)
                && !inputs.is_private(&path)
            {
                let message = format!("only {} gets the text in this file", facts.name);
                let fix = format!("rename it to {BASELINE_FILE}, and run `agentlay sync`");
                findings.push(Finding::new(Code::NotShared, &path, message, fix));
            }
        }
    }
    findings
}

/// Reports the inputs of a shared server. Only the editor asks for them, so the other hosts read variables instead.
fn inputs_of_servers(inputs: &Inputs, host: &dyn Host) -> Option<Finding> {
    let settings = host.facts().settings?;
    others(inputs, host.facts().id).next()?;
    let path = settings_path(inputs, &settings)?;
    memchr::memmem::find(&inputs.draft.get(&path)?.bytes, INPUT.as_bytes())?;
    let (_, document) = inputs.document(&path).ok()??;
    let mut variables = BTreeSet::new();
    for (name, entry) in members(&document.data[settings.servers_key?]) {
        let text = entry.to_string();
        let ids = text
            .split(INPUT)
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        if !inputs.excludes_entry(Kind::Mcp, name) {
            variables.extend(ids.map(|id| input_variable(name, id)));
        }
    }
    variables.retain(|name| inputs.project.world.env.get(name).is_none());
    variables.first()?;
    let message = "only VS Code asks for the inputs of these servers, so the other hosts read environment variables";
    let fix = format!("set {} in your environment", words::list(variables));
    Some(Finding::new(Code::NotShared, &path, message, fix))
}

/// Reports a custom host that only this machine defines. Teammates could not load a config that names it.
fn only_on_this_machine(inputs: &Inputs, host: &dyn Host) -> Option<Finding> {
    let facts = host.facts();
    let file = RelPath::from_trusted(HOST_FILES).child(&format!("{}.toml", facts.id));
    if !facts.is_custom
        || inputs.config.local
        || inputs.draft.is_file(&file) && !inputs.is_private(&file)
    {
        return None;
    }
    let message = format!(
        "only this machine has the host file of {}, so agentlay will stop for your teammates and in CI",
        facts.name
    );
    Some(Finding::new(
        Code::NotShared,
        CONFIG_PATH,
        message,
        format!("commit that file as {file}, or use `agentlay init --local`"),
    ))
}

/// Reports the plugins in a host's skill folders.
fn plugins(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let Some(manifest) = facts
        .skills
        .plugin_manifest
        .filter(|_| others(inputs, facts.id).next().is_some())
    else {
        return Vec::new();
    };
    let roots = facts.own_skill_folders().map(RelPath::from_trusted);
    let folders = roots.flat_map(|root| {
        Vec::from_iter(
            inputs
                .draft
                .list(&root)
                .unwrap_or_default()
                .iter()
                .map(|(name, _)| root.child(name)),
        )
    });
    let has_manifest = |folder: &RelPath| {
        let listing = inputs.draft.list(folder).unwrap_or_default();
        listing
            .iter()
            .any(|(name, _)| manifest.split('/').next() == Some(name))
            && !inputs.is_excluded(folder)
    };
    let note = |folder: RelPath| {
        let message = format!(
            "only {} gets all of the plugin \"{}\"",
            facts.name,
            folder.name()
        );
        Finding::new(
            Code::NotShared,
            &folder,
            message,
            "move the skills that other hosts need into folders of their own",
        )
    };
    folders.filter(has_manifest).map(note).collect()
}

/// Reports each such file in a project. `folders` lists the folders that have any host's files.
pub fn notes(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(inputs.project.world.hosts.iter().flat_map(|host| {
        [
            subfolders::entries(inputs, *host, folders),
            subfolders::settings(inputs, *host, folders),
        ]
        .concat()
    }));
    findings.extend(neutral_skills_in_subfolders(inputs, folders));
    findings.extend(skills_in_groups(inputs));
    findings.extend(
        inputs
            .sources()
            .filter_map(|host| inputs_of_servers(inputs, host)),
    );
    findings.extend(lone_overrides(inputs, folders));
    findings.extend(
        inputs
            .sources()
            .flat_map(|host| linked_folders(inputs, host)),
    );
    let hosts = inputs.project.world.hosts.iter();
    let in_use = hosts.filter(|host| inputs.is_chosen(**host) || inputs.is_source(**host));
    findings.extend(in_use.filter_map(|host| in_second_configs(inputs, *host)));
    findings.extend(inputs.sources().flat_map(|host| plugins(inputs, host)));
    let in_use = inputs.project.world.hosts.iter().filter(|host| {
        !host.facts().is_main && (inputs.is_chosen(**host) || inputs.is_source(**host))
    });
    for host in in_use {
        findings.extend(not_read(inputs, *host));
        findings.extend(only_on_this_machine(inputs, *host));
    }
    findings
}
