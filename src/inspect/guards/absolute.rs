//! Finding the deny and ask rules whose path was meant to be absolute, and is read from the project's root.

use crate::catalog::guards::{Declared, Rules};
use crate::hosts::Host;
use crate::model::guard::{Base, Subject};
use crate::model::{Code, Finding, RelPath};
use crate::project::Inputs;

pub const CAUSE: &str = "a path that starts with one `/` is inside the project";
pub const FIX: &str = "write `//` for an absolute path, or `~/` for the home folder";

/// Whether a rule names a place outside the project, in the spelling for a path from the project's root.
pub fn was_meant(inputs: &Inputs, rule: &Declared) -> bool {
    const SYSTEM_FOLDERS: [&str; 4] = ["Users", "home", "root", "etc"];
    let (Subject::Read(paths) | Subject::Edit(paths)) = &rule.guard.subject else {
        return false;
    };
    let project = inputs.project;
    let first = paths.glob.split('/').next().unwrap_or_default();
    let whole = std::path::Path::new("/").join(&paths.glob);
    let mut places = project
        .world
        .env
        .home()
        .into_iter()
        .chain([project.tree.root().to_owned()]);
    inputs.root == crate::model::Root::Project
        && paths.base == Base::Project
        && rule.quote.contains(&format!("(/{first}/"))
        && (SYSTEM_FOLDERS.contains(&first)
            || places.any(|place| place.parent().is_some() && whole.starts_with(place)))
        && RelPath::parse(first).is_some_and(|folder| inputs.draft.node(&folder).is_none())
}

/// Reports such rules while guards are off. With guards on, they are among the rules that a host lacks.
pub fn findings(inputs: &Inputs) -> Vec<Finding> {
    let may_have_one = |host: &&'static dyn Host| {
        let first = host.facts().policy_files.first();
        let file = first.and_then(|file| inputs.draft.get(&RelPath::from_trusted(file)));
        !inputs.config.guards
            && file.is_some_and(|file| memchr::memmem::find(&file.bytes, b"(/").is_some())
    };
    let hosts = Vec::from_iter(inputs.chosen.iter().copied().filter(may_have_one));
    let finding = |rule: &Declared| {
        let message = format!("{} matches nothing, because {CAUSE}", rule.name());
        Finding::new(Code::HostConfigIgnored, &rule.path, message, FIX).at(rule.line)
    };
    let declared = Rules::of(inputs, &hosts).declared;
    declared
        .iter()
        .filter(|rule| was_meant(inputs, rule))
        .map(finding)
        .collect()
}
