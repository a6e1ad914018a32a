//! Files of rules that a host cannot load.

use crate::hosts::Host;
use crate::model::{Code, Finding, RelPath};
use crate::project::Inputs;

/// Returns why the host loads none of the rule files in the folder of `path`.
pub(super) fn spoilt_by_a_neighbour(
    inputs: &Inputs,
    host: &dyn Host,
    path: &RelPath,
) -> Option<String> {
    let (dialect, folder) = (host.guards()?, path.parent());
    let names = inputs.draft.list(&folder).ok()?;
    let files = names.iter().map(|(name, _)| folder.child(name));
    files
        .filter(|file| dialect.has_file(file))
        .find_map(|file| {
            let cause = dialect
                .spoils_the_others(&file, &inputs.text(&file).ok()??.lf)?
                .cause;
            Some(format!(
                "it loads no rules while {file} has a syntax error: {cause}"
            ))
        })
}

/// Reports each file in a chosen host's folder of rules that the host cannot load.
pub fn unloadable_files(inputs: &Inputs) -> Vec<Finding> {
    let of_host = |host: &&'static dyn Host| {
        let dialect = host.guards()?;
        let mut files = dialect.files().into_iter().map(RelPath::from_trusted);
        let folder = files.find(|file| file.name().starts_with('*'))?.parent();
        let finding = |file: RelPath| {
            let text = inputs
                .text(&file)
                .ok()
                .filter(|_| dialect.has_file(&file) && !inputs.is_excluded(&file))??;
            let mut problem = dialect.fault_in(&file, &text.lf)?;
            problem.cause = format!(
                "{} cannot load this file of rules: {}",
                host.facts().name,
                problem.cause
            );
            Some(problem.in_file(Code::HostConfigRefused, &file))
        };
        let names = inputs.draft.list(&folder).ok()?;
        Some(Vec::from_iter(
            names
                .iter()
                .filter_map(|(name, _)| finding(folder.child(name))),
        ))
    };
    inputs.chosen.iter().filter_map(of_host).flatten().collect()
}
