//! The limits on what a host file may name. A cloned repository is untrusted, so a project's host file may name only
//! Markdown instruction files and paths in the folder `.ID`.

use super::{Author, Fault};
use crate::hosts::{BASELINE_SKILLS, Facts, Format, Hosts};
use crate::model::words::is_alphanumeric_or;
use crate::model::{Kind, RelPath};

/// Words other than host ids that `--tools` and `--from` accept.
const RESERVED: &[&str] = &["all", "none", "ruler", "rulesync"];
/// Hidden folders, without the dot, from which tools other than hosts run code or read settings.
const OTHER_TOOLS: &[&str] = &[
    "agent",
    "agentlay",
    "agents",
    "aws",
    "azure",
    "buildkite",
    "bundle",
    "cache",
    "cargo",
    "changeset",
    "ci",
    "circleci",
    "config",
    "devcontainer",
    "direnv",
    "docker",
    "env",
    "forgejo",
    "git",
    "gitea",
    "githooks",
    "github",
    "gitlab",
    "gnupg",
    "gradle",
    "hg",
    "hooks",
    "husky",
    "idea",
    "jj",
    "kube",
    "local",
    "mise",
    "mvn",
    "npm",
    "nuget",
    "ssh",
    "storybook",
    "svn",
    "terraform",
    "tox",
    "venv",
    "vs",
    "vscode",
    "woodpecker",
    "yarn",
];
/// Markdown files that are for people, or that another tool reads.
const OTHER_PAGES: &[&str] = &[
    "changelog",
    "code_of_conduct",
    "contributing",
    "license",
    "readme",
    "security",
    "skill",
    "todo",
];

type Named = Vec<(&'static str, &'static str)>;

fn named(keys: &'static str, paths: &[&'static str]) -> Named {
    paths.iter().map(|path| (keys, *path)).collect()
}

pub fn instruction_files(facts: &Facts) -> Named {
    [
        named("instructions.own", facts.instructions.own),
        named("instructions.sources", facts.instructions.sources),
    ]
    .concat()
}

/// The host's folders and settings files in a project.
pub fn places(facts: &Facts) -> Named {
    let mut places = named("skills.folders", facts.skills.folders);
    places.retain(|(_, folder)| *folder != BASELINE_SKILLS);
    for (kind, folder, alias) in [
        (Kind::Subagent, "subagents.folder", "subagents.alias"),
        (Kind::Command, "commands.folder", "commands.alias"),
        (Kind::Rule, "rules.folder", "rules.alias"),
    ] {
        let stated = facts
            .entry_folder(kind)
            .into_iter()
            .flat_map(|entries| [(folder, entries.folder), (alias, entries.alias)]);
        places.extend(stated.filter(|(_, path)| !path.is_empty()));
    }
    places.extend(named(
        "servers.files",
        facts.settings.map_or(&[], |settings| settings.files),
    ));
    places.extend(
        facts
            .guards
            .and_then(|guards| Some(("guards.ignore_file", guards.ignore_file?))),
    );
    places
}

fn personal_places(facts: &Facts) -> Named {
    let mut places = named("instructions.personal", facts.instructions.personal);
    places.extend(named("skills.personal", facts.skills.personal));
    places.extend(named("servers.personal", facts.personal_servers().0));
    for (kind, keys) in [
        (Kind::Subagent, "subagents.personal"),
        (Kind::Command, "commands.personal"),
        (Kind::Rule, "rules.personal"),
    ] {
        places.extend(
            facts
                .whole()
                .entry_folder(kind)
                .map(|entries| (keys, entries.personal))
                .filter(|(_, path)| !path.is_empty()),
        );
    }
    places
}

fn first_name(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// Returns the tool that owns a file or folder of this name at a project's root.
fn owner_of(name: &str, hosts: &Hosts) -> Option<&'static str> {
    let has_it = |facts: &&'static Facts| {
        let paths = [instruction_files(facts), places(facts)]
            .concat()
            .into_iter()
            .map(|(_, path)| path);
        let read = [facts.own_paths, facts.instructions.beside, facts.reads()].concat();
        paths
            .chain(read)
            .any(|path| first_name(path).eq_ignore_ascii_case(name))
    };
    let host = hosts.iter().map(|host| (*host).facts()).find(has_it);
    let is_a_tool = name
        .strip_prefix('.')
        .is_some_and(|tool| OTHER_TOOLS.contains(&tool.to_lowercase().as_str()));
    is_a_tool
        .then_some("another tool")
        .or(host.map(|facts| facts.name))
}

pub fn check_id(id: &str, author: Author, others: &Hosts) -> Result<(), Fault> {
    let is_plain = id.starts_with(|c: char| c.is_ascii_lowercase())
        && is_alphanumeric_or(id, "-")
        && id == id.to_lowercase();
    let cause = match owner_of(&format!(".{id}"), others) {
        _ if !is_plain => format!("the id \"{id}\" is not lower-case letters, digits and hyphens"),
        _ if RESERVED.contains(&id) || others.iter().any(|host| host.facts().id == id) => {
            format!("the id \"{id}\" is taken, and a file cannot replace a built-in host")
        }
        Some(owner) if author == Author::Project => format!("the folder .{id} belongs to {owner}"),
        _ => return Ok(()),
    };
    Err(Fault::new("", cause, "rename this file"))
}

fn is_plain_path(path: &str) -> bool {
    let is_plain = |part: &str| !part.ends_with(['.', ' ']) && is_alphanumeric_or(part, "._- ");
    path.split('/').all(is_plain)
        && RelPath::parse(path).is_some_and(|parsed| !parsed.is_root() && parsed.as_str() == path)
}

fn check_project_paths(facts: &Facts, author: Author, others: &Hosts) -> Result<(), Fault> {
    let rules = &facts.instructions;
    let folder = format!(".{}/", facts.id);
    let (pages, places) = (instruction_files(facts), places(facts));
    let read = [
        named("instructions.beside", rules.beside),
        named("instructions.first_of", rules.first_of),
        named("instructions.rule_folders", rules.rule_folders),
    ]
    .concat();
    for named @ (keys, path) in pages.iter().chain(&places).chain(&read) {
        let is_page = path
            .strip_suffix(".md")
            .filter(|stem| !stem.contains('/') && !stem.starts_with('.'));
        let is_written = !read.contains(named);
        let (cause, fix) = match owner_of(first_name(path), others) {
            _ if !is_plain_path(path) => (
                "is not a plain path inside the project".into(),
                "write it from the project's root, with `/` between its names and none at either end".into(),
            ),
            Some(owner) if is_written => (
                format!("belongs to {owner}"),
                format!("use a path that only this host uses, such as one in {folder}"),
            ),
            _ if pages.contains(named) && !path.ends_with(".md") => (
                "is not a Markdown file".into(),
                "give it a name that ends in .md".into(),
            ),
            _ if pages.contains(named)
                && is_page.is_some_and(|stem| {
                    OTHER_PAGES.contains(&stem.to_lowercase().as_str()) || stem.ends_with(".local")
                }) =>
            {
                (
                    "is not an instruction file".into(),
                    "name a file that only this host reads".into(),
                )
            }
            _ if is_page.is_some() && !places.contains(named) || path.starts_with(&folder) => {
                continue;
            }
            _ if author == Author::User && (!pages.contains(named) || path.starts_with('.')) => {
                continue;
            }
            _ => (
                format!("is not inside {folder}"),
                format!(
                    "a project's host file may name only Markdown files at the root, and what is inside {folder}"
                ),
            ),
        };
        return Err(Fault::new(keys, format!("\"{path}\" {cause}"), fix));
    }
    check_apart(&[pages, places].concat())
}

/// Rejects overlapping paths, because two kinds of output in one place would be mistaken for each other.
fn check_apart(places: &Named) -> Result<(), Fault> {
    let holds = |outer: &str, inner: &str| {
        format!("{inner}/")
            .to_lowercase()
            .starts_with(&format!("{outer}/").to_lowercase())
    };
    for (index, (keys, path)) in places.iter().enumerate() {
        if let Some((other, _)) = places[..index]
            .iter()
            .find(|(_, other)| holds(path, other) || holds(other, path))
        {
            return Err(Fault::new(
                keys,
                format!("\"{path}\" overlaps with a path in `{other}`"),
                "give each kind of file its own path",
            ));
        }
    }
    Ok(())
}

fn check_personal_paths(facts: &Facts, author: Author, others: &Hosts) -> Result<(), Fault> {
    let places = personal_places(facts);
    let is_taken = |path: &str| {
        others.iter().map(|host| host.facts()).any(|other| {
            let usual = |own: &str| {
                own.strip_prefix("~/")
                    .map_or_else(|| format!("{}/{own}", other.home.default), str::to_owned)
            };
            personal_places(other)
                .iter()
                .any(|(_, own)| usual(own).trim_start_matches('/') == path)
        })
    };
    for (keys, path) in &places {
        let (cause, fix) = match path.strip_prefix("~/") {
            _ if author == Author::Project => (
                "is a personal path, which a project's host file may not name",
                "move this host file to agentlay/hosts in your own config folder",
            ),
            Some(BASELINE_SKILLS) => continue,
            Some(rest) if is_taken(rest) => (
                "belongs to another host",
                "use a path that only this host uses",
            ),
            Some(rest) if is_plain_path(rest) && rest.starts_with('.') => continue,
            _ => (
                "is not a plain path in a hidden folder of your home",
                "start it with `~/.`",
            ),
        };
        return Err(Fault::new(keys, format!("\"{path}\" {cause}"), fix));
    }
    check_apart(&places)
}

/// Checks the words that are written into a translation as keys, and the templates that agentlay fills in.
fn check_spellings(facts: &Facts) -> Result<(), Fault> {
    let (subagents, rules) = (
        facts.subagents.unwrap_or_default().format,
        facts.rules.unwrap_or_default().format,
    );
    let servers = facts.settings.unwrap_or_default();
    let mut words = vec![
        ("subagents.format.allowed", subagents.allowed),
        ("subagents.format.denied", subagents.denied),
        ("subagents.format.turns", subagents.turns),
        ("rules.format.globs", Some(rules.globs)),
        ("servers.key", servers.servers_key),
        ("servers.type_key", Some(servers.type_key)),
        ("servers.url_key", Some(servers.url_key)),
        ("servers.limits.only", servers.limits.only),
        ("servers.limits.denied", servers.limits.denied),
    ];
    words.extend(
        rules
            .for_paths
            .iter()
            .chain(rules.always)
            .map(|(key, _)| ("rules.format", Some(*key))),
    );
    for (kind, table, extension) in [
        (Kind::Subagent, "subagents", "subagents.extension"),
        (Kind::Command, "commands", "commands.extension"),
        (Kind::Rule, "rules", "rules.extension"),
    ] {
        match facts.entry_folder(kind) {
            Some(entries) if entries.folder.is_empty() && entries.personal.is_empty() => {
                return Err(Fault::new(
                    table,
                    format!("`{table}` has no `folder`"),
                    "add a `folder`, or delete the table",
                ));
            }
            Some(entries)
                if !["md", "mdc", "markdown", "txt"]
                    .contains(&entries.extension.rsplit('.').next().unwrap_or_default()) =>
            {
                return Err(Fault::new(
                    extension,
                    "agentlay writes these entries as Markdown",
                    "use an extension such as `md`",
                ));
            }
            entries => words.push((extension, entries.map(|entries| entries.extension))),
        }
    }
    let is_a_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic()) && is_alphanumeric_or(word, "._-")
    };
    if let Some((keys, _)) = words.iter().find(|(_, word)| !word.is_none_or(is_a_word)) {
        return Err(Fault::new(
            keys,
            format!("`{keys}` is not a plain word"),
            "use letters, digits, `.`, `_` and `-`",
        ));
    }
    for (keys, pattern, parts) in [
        (
            "servers.variable",
            servers
                .variable
                .filter(|variable| !variable.starts_with("NAME"))
                .or(servers.variable.map(|_| "")),
            &["NAME"][..],
        ),
        (
            "subagents.format.mcp_tool",
            subagents.mcp_tool,
            &["{server}", "{tool}"],
        ),
        (
            "subagents.format.mcp_server",
            subagents.mcp_server,
            &["{server}"],
        ),
    ] {
        if let Some(part) = parts
            .iter()
            .find(|part| pattern.is_some_and(|pattern| pattern.matches(**part).count() != 1))
        {
            return Err(Fault::new(
                keys,
                format!(
                    "`{keys}` must contain `{part}` exactly once, inside the host's own syntax"
                ),
                "correct that line",
            ));
        }
    }
    let formats = Vec::from_iter(
        servers
            .files
            .iter()
            .chain(servers.personal)
            .map(|file| Format::of_extension(file.rsplit('.').next())),
    );
    if facts.settings.is_some()
        && (formats.is_empty()
            || formats
                .iter()
                .any(|format| *format == Format::Opaque || *format != formats[0]))
    {
        return Err(Fault::new(
            "servers.files",
            "`servers` needs files that are all JSON or all TOML",
            "name a file that ends in .json, .jsonc or .toml",
        ));
    }
    Ok(())
}

pub fn check(facts: &Facts, author: Author, others: &Hosts) -> Result<(), Fault> {
    if facts.name.trim().is_empty() {
        return Err(Fault::new(
            "name",
            "`name` is empty",
            "give the host's name",
        ));
    }
    check_project_paths(facts, author, others)?;
    check_personal_paths(facts, author, others)?;
    check_spellings(facts)
}
