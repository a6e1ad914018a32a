//! The first instructions of a project that has none: what its manifests say, and nothing more.

pub mod manifests;

use crate::disk::{Node, Tree};
use crate::model::RelPath;
use manifests::Root;

const TEMPLATE: &str = include_str!("../../../templates/AGENTS.md");
const MAX_LAYOUT_LINES: usize = 12;
const BUILD_OUTPUT: &[&str] = &["node_modules", "target", "dist", "build", "out", "venv", "__pycache__", "vendor"];

pub fn instructions(tree: &Tree) -> String {
    let root = Root { tree, folder: RelPath::ROOT };
    let mut commands: Vec<String> = Vec::new();
    for (purpose, command) in root.commands() {
        commands.push(format!("- {}: `{command}`\n", purpose.label()));
    }
    let is_shown = |name: &str| {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || " -_.+".contains(c));
        is_plain && !name.starts_with('.') && !BUILD_OUTPUT.contains(&name) && !tree.is_ignored(&RelPath::known(name))
    };
    let listing = tree.list(&RelPath::ROOT);
    let folders = listing.iter().filter(|(name, node)| *node == Node::Folder && is_shown(name));
    let line = |(name, _): &(String, Node)| {
        let folder = RelPath::known(name);
        let is_package = |folder: RelPath| Root { tree, folder }.manifest();
        let inner: Vec<String> = tree
            .list(&folder)
            .iter()
            .filter(|(name, _)| is_shown(name) && is_package(folder.child(name)).is_some())
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        match is_package(folder) {
            Some(manifest) => format!("- `{name}/`: a package (`{manifest}`)\n"),
            None if inner.is_empty() => format!("- `{name}/`\n"),
            None if inner.len() > 8 => format!("- `{name}/`: {} packages\n", inner.len()),
            None => format!("- `{name}/`: packages {}\n", inner.join(", ")),
        }
    };
    let layout: String = folders.take(MAX_LAYOUT_LINES).map(line).collect();
    let section =
        |title: &str, lines: &str| if lines.is_empty() { String::new() } else { format!("\n## {title}\n\n{lines}") };
    format!("{TEMPLATE}{}{}", section("Commands", &commands.concat()), section("Layout", &layout))
}
