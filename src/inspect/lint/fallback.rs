//! Under the single layout: whether a host that only falls back to AGENTS.md really gets it.

use crate::disk::{Draft, Tree};
use crate::hosts::context::Start;
use crate::hosts::{BASELINE_FILE, Context, Host};
use crate::model::{Arrangement, Code, Finding, RelPath};
use crate::project::Inputs;

/// The neutral files that the host leaves out when it starts there, each with the reason.
fn hidden(host: &dyn Host, start: Start) -> Vec<(RelPath, String)> {
    let mut context = Context::new(start);
    host.load(&mut context);
    let skipped = context
        .skipped
        .iter()
        .filter(|skipped| skipped.path.name() == BASELINE_FILE && !context.has(&skipped.path));
    skipped
        .map(|skipped| (skipped.path.clone(), skipped.reason.clone()))
        .collect()
}

/// A file above the project turns the fallback off too. Only this checkout has it.
fn hidden_from_above(inputs: &Inputs, host: &dyn Host) -> Option<String> {
    let (root, env) = (inputs.project.tree.root(), &inputs.project.world.env);
    let tree = Tree::around(root, env);
    let (files, folder) = (Draft::new(&tree), RelPath::below(tree.root(), root)?);
    let mut context = Context::new(Start {
        files: &files,
        folder: folder.parent(),
        repository: None,
        ceiling: RelPath::ROOT,
        env: Some(env),
    });
    host.load(&mut context);
    let personal = context
        .start
        .personal(host.facts(), host.facts().reads().first()?);
    let is_a_hider = |path: &&RelPath| {
        Some(*path) != personal.as_ref()
            && host.facts().own_paths.contains(&path.name())
            && path.extension() == Some("md")
    };
    let hider = context
        .files
        .iter()
        .filter(|file| file.imported_by.is_none())
        .map(|file| &file.path)
        .find(is_a_hider)?;
    Some(format!(
        "it is only a fallback, and {} turns that off",
        hider.seen_from(&folder)
    ))
}

pub fn fallback(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let hosts = inputs
        .project
        .world
        .hosts
        .iter()
        .filter(|host| host.facts().instructions.falls_back);
    let mut findings = Vec::new();
    for host in hosts.filter(|_| inputs.config.layout == Arrangement::Single) {
        let facts = host.facts();
        let has_own = |folder: &&RelPath| {
            facts
                .own_paths
                .iter()
                .chain(facts.reads())
                .any(|name| name.ends_with(".md") && inputs.draft.is_file(&folder.child(name)))
        };
        let warning = |path: &RelPath, folder: &RelPath, reason: &str| {
            let place = if folder.is_root() {
                String::new()
            } else {
                format!(", started in {folder},")
            };
            let message = format!("{}{place} does not load {path}: {reason}", facts.name);
            Finding::new(
                Code::FileHidden,
                path,
                message,
                "delete that file once any text of its own is in a rule, or run `agentlay init --layout mirrors`",
            )
        };
        for folder in folders.iter().filter(has_own) {
            let found = hidden(*host, super::start(inputs, folder, RelPath::ROOT));
            findings.extend(
                found
                    .first()
                    .map(|(path, reason)| warning(path, folder, reason)),
            );
        }
        let above = (!has_own(&&RelPath::ROOT))
            .then(|| hidden_from_above(inputs, *host))
            .flatten();
        findings.extend(above.map(|reason| {
            warning(
                &RelPath::from_trusted(BASELINE_FILE),
                &RelPath::ROOT,
                &reason,
            )
        }));
    }
    findings
}
