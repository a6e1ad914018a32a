//! Recognising the start that release 0.1 wrote.

use super::facts::{TITLE, section};
use super::manifests::{PURPOSES, Purpose, stacks};
use super::root::ProjectFolder;
use super::workflows::within;
use crate::disk::Tree;
use crate::model::RelPath;

const MAX_FOLDERS: usize = 12;
const MAX_NAMES: usize = 8;
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];

/// Whether `text` has that release's layout of this project, and otherwise only commands that the manifests give.
pub fn is_start(tree: &Tree, text: &str) -> bool {
    let root = ProjectFolder::of(tree);
    let folders = root.subfolders();
    let layout: Vec<String> = folders.iter().take(MAX_FOLDERS).map(folder_line).collect();
    let commands = text
        .strip_prefix(TITLE)
        .and_then(|rest| rest.strip_suffix(&section("Layout", &layout)));
    commands.is_some_and(|commands| {
        let lines = commands.strip_prefix("\n## Commands\n\n");
        commands.is_empty()
            || lines.is_some_and(|lines| {
                lines
                    .lines()
                    .all(|line| is_given(&root, line).unwrap_or(false))
            })
    })
}

fn folder_line(root: &ProjectFolder) -> String {
    let manifest = |root: &ProjectFolder| MANIFESTS.iter().find(|name| root.has(name));
    let (folder, mut inner) = (&root.folder, root.subfolders());
    inner.retain(|inner| manifest(inner).is_some());
    let names: Vec<String> = inner
        .iter()
        .map(|it| format!("`{}`", it.folder.name()))
        .collect();
    match (manifest(root), names.len()) {
        (Some(manifest), _) => format!("`{folder}/`: a package (`{manifest}`)"),
        (None, 0) => format!("`{folder}/`"),
        (None, ..=MAX_NAMES) => format!("`{folder}/`: packages {}", names.join(", ")),
        (None, number) => format!("`{folder}/`: {number} packages"),
    }
}

fn is_given(root: &ProjectFolder, line: &str) -> Option<bool> {
    let (label, written) = line
        .strip_prefix("- ")?
        .strip_suffix('`')?
        .split_once(": `")?;
    let (purpose, ..) = PURPOSES.iter().find(|(purpose, known, _)| {
        *known == label && !matches!(purpose, Purpose::Run | Purpose::OneTest)
    })?;
    let folder = written
        .strip_prefix("cd ")
        .and_then(|rest| rest.split(" && ").next());
    let folder = RelPath::parse(folder.unwrap_or_default().trim_matches('\''))?;
    let folder = root.tree.resolve(&folder).ok()?;
    let stacks = stacks(&root.at(folder.clone()));
    let mut commands = stacks
        .iter()
        .flat_map(|stack| stack.commands.iter().chain(&stack.passed_over));
    // That release did not know PDM.
    let spelled = |command: &str| within(&folder, command.trim_start_matches("pdm run "));
    Some(commands.any(|(known, command)| known == purpose && spelled(command) == written))
}
