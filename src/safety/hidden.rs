//! Checks that a file which agentlay creates does not hide a host's own servers from that host.

use super::powers::Review;
use crate::document::json::members;
use crate::hosts::Host;
use crate::ledger::Ledger;
use crate::model::{Code, Finding, Kind, Part, Receipt, RelPath, Target, words};
use crate::project::Inputs;

/// Finds the servers that a host would lose because another host's file takes precedence over its own. Copilot CLI
/// reads its own server file only if there is no `.mcp.json`.
pub fn review(inputs: &Inputs, host: &dyn Host, review: &mut Review) -> Option<()> {
    let facts = host.facts();
    let fallback = facts.fallback_settings?;
    let servers_in = |file: &str| {
        Some(
            inputs.document(&RelPath::from_trusted(file)).ok()??.1.data[fallback.servers_key?]
                .clone(),
        )
    };
    let (path, own) = (
        fallback.files.first()?,
        servers_in(fallback.files.first()?)?,
    );
    let (_, lender) = facts
        .also_reads
        .iter()
        .find(|(kind, _)| *kind == Kind::Mcp)?;
    let file = inputs
        .project
        .world
        .host(lender)?
        .facts()
        .settings?
        .files
        .first()?;
    let read = servers_in(file)?;
    let mut names = Vec::from_iter(members(&own).map(|(name, _)| name));
    names.retain(|name| read.get(name).is_none());
    names.first()?;
    let hider = RelPath::from_trusted(file);
    let lost = words::some_of(names.iter().map(|name| format!("\"{name}\"")));
    let is_a_copy_in = |ledger: &Ledger, name: &String| {
        let receipt = ledger.get(&Target::new(&hider, Part::Server(name.clone())));
        receipt.is_some_and(Receipt::is_translated)
    };
    let has_only_copies = members(&read).all(|(name, _)| is_a_copy_in(&inputs.ledger, name));
    let is_new = inputs.project.tree.node(&hider).is_none();
    let takes_one_away = names
        .iter()
        .any(|name| is_a_copy_in(inputs.project.ledger(), name));
    let is_in_use = inputs.is_chosen(host) || inputs.is_source(host);
    let fix = match inputs.is_source(host) {
        true => format!("move the servers into {hider} yourself"),
        false => format!("agentlay init --from +{}", facts.id),
    };
    let effect = format!(
        "{} would then read it instead of this file, and lose {lost}",
        facts.name
    );
    if is_new && !has_only_copies && is_in_use {
        let message = format!("this command must create {hider}, but {effect}");
        let fix = format!("move the servers of this file into {hider}, and run the command again");
        review.refusal = Some(Finding::new(Code::FileRefused, path, message, fix));
    } else if has_only_copies && (is_new || takes_one_away) {
        let message = format!("{hider} is not created, because {effect}");
        for (target, _) in inputs.ledger.in_file(&hider) {
            review.withheld.add(
                target.clone(),
                Finding::new(Code::FileHidden, path, &message, &fix),
            );
        }
    } else if is_in_use || is_new {
        let message = format!(
            "{} reads {hider} instead of this file, so it does not get {lost}",
            facts.name
        );
        review
            .findings
            .push(Finding::new(Code::FileHidden, path, message, fix));
    }
    None
}
