//! What a project's manifests say, as instructions, and nothing more.

use super::manifests::Root;
use crate::disk::{Node, Tree};
use crate::model::RelPath;
use crate::model::words::shell_path;

const TEMPLATE: &str = include_str!("../../../templates/AGENTS.md");
const MAX_LAYOUT_LINES: usize = 12;
const MAX_PACKAGES_WITH_COMMANDS: usize = 4;
/// Packages in these are not what the project builds.
const ASIDES: &[&str] = &[
    "example",
    "examples",
    "samples",
    "test",
    "tests",
    "fixtures",
    "templates",
    "third_party",
];
const BUILD_OUTPUT: &[&str] = &[
    "node_modules",
    "target",
    "dist",
    "build",
    "out",
    "venv",
    "__pycache__",
    "vendor",
];

pub fn instructions(tree: &Tree) -> String {
    let section = |title: &str, lines: &str| {
        if lines.is_empty() {
            String::new()
        } else {
            format!("\n## {title}\n\n{lines}")
        }
    };
    format!(
        "{TEMPLATE}{}{}",
        section("Commands", &commands(tree)),
        section("Layout", &layout(tree))
    )
}

fn manifest(tree: &Tree, folder: &RelPath) -> Option<&'static str> {
    Root {
        tree,
        folder: folder.clone(),
    }
    .manifest()
}

fn subfolders(tree: &Tree, folder: &RelPath) -> Vec<RelPath> {
    let is_shown = |name: &str| {
        let is_plain = name
            .chars()
            .all(|c| c.is_alphanumeric() || " -_.+".contains(c));
        is_plain
            && !name.starts_with('.')
            && !BUILD_OUTPUT.contains(&name)
            && !tree.is_ignored(&folder.child(name))
    };
    let listing = tree.list(folder).unwrap_or_default();
    listing
        .iter()
        .filter(|(name, node)| *node == Node::Folder && is_shown(name))
        .map(|(name, _)| folder.child(name))
        .collect()
}

fn packages_in(tree: &Tree, folder: &RelPath) -> Vec<RelPath> {
    subfolders(tree, folder)
        .into_iter()
        .filter(|inner| manifest(tree, inner).is_some())
        .collect()
}

/// The root's. Where it has none, those of a few packages.
fn commands(tree: &Tree) -> String {
    let of = |folder: RelPath| {
        let enter = if folder.is_root() {
            String::new()
        } else {
            format!("cd {} && ", shell_path(folder.as_str()))
        };
        let commands = Root { tree, folder }.commands().into_iter();
        commands
            .map(|(purpose, command)| format!("- {}: `{enter}{command}`\n", purpose.label()))
            .collect::<String>()
    };
    let own = of(RelPath::ROOT);
    if !own.is_empty() {
        return own;
    }
    let folders = subfolders(tree, &RelPath::ROOT)
        .into_iter()
        .filter(|folder| !ASIDES.contains(&folder.name()));
    let packages = folders.flat_map(|folder| {
        if manifest(tree, &folder).is_some() {
            vec![folder]
        } else {
            packages_in(tree, &folder)
        }
    });
    packages.take(MAX_PACKAGES_WITH_COMMANDS).map(of).collect()
}

fn layout(tree: &Tree) -> String {
    let line = |folder: RelPath| {
        let inner: Vec<String> = packages_in(tree, &folder)
            .iter()
            .map(|package| format!("`{}`", package.name()))
            .collect();
        match manifest(tree, &folder) {
            Some(manifest) => format!("- `{folder}/`: a package (`{manifest}`)\n"),
            None if inner.is_empty() => format!("- `{folder}/`\n"),
            None if inner.len() > 8 => format!("- `{folder}/`: {} packages\n", inner.len()),
            None => format!("- `{folder}/`: packages {}\n", inner.join(", ")),
        }
    };
    subfolders(tree, &RelPath::ROOT)
        .into_iter()
        .take(MAX_LAYOUT_LINES)
        .map(line)
        .collect()
}
