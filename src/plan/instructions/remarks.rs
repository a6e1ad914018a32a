//! What a folder's owners should know of text that does not reach every host.

use super::folder::{Folder, Slot};
use super::holder::reach_of;
use super::layout::{Audience, Layout};
use super::render::Rendered;
use super::source::{self, Source};
use crate::model::{Code, Finding, words};
use crate::patch::imports::Syntax;
use crate::plan::Planner;

pub fn on_source(planner: &Planner, folder: &Folder, source: &Source) -> Vec<Finding> {
    let chosen = match source {
        Source::Lost(finding) => return vec![finding.clone()],
        Source::Slot(slot) => Some(&slot.real),
        Source::None => None,
    };
    let is_passed_over = |slot: &&Slot| {
        Some(&slot.real) != chosen && source::has_text(folder, slot) && planner.project.tree.is_private(&slot.real)
    };
    let private = folder.files().filter(|_| folder.path.is_root()).filter(is_passed_over).map(|slot| {
        let message = format!("{} is not under version control, so its text stays out of the other files", slot.path);
        Finding::new(Code::PrivateSkipped, &slot.path, message, "commit it to share it")
    });
    let configured = planner.config.source.as_ref().filter(|_| folder.path.is_root() && chosen.is_some());
    let unmoved = configured
        .filter(|name| folder.slot(name.as_str()).is_none_or(|slot| Some(&slot.real) != chosen))
        .map(|name| {
            let fix = format!("agentlay init --source {}", words::shell_path(name.as_str()));
            Finding::new(
                Code::SourceNotMoved,
                crate::model::CONFIG_PATH,
                format!("`source` names {name}, but the text is not there"),
                fix,
            )
        });
    private.chain(unmoved).collect()
}

pub fn text_outside(
    planner: &Planner,
    layout: &Layout,
    folder: &Folder,
    slot: &Slot,
    source: &Slot,
) -> Option<Finding> {
    let is_in_use = |audience: &&Audience| audience.is_chosen || audience.names.contains(&source.name.as_str());
    let missing = layout
        .audiences
        .iter()
        .filter(is_in_use)
        .filter(|audience| !reach_of(planner, folder, audience).contains(&slot.real));
    let hosts = words::list(missing.flat_map(|audience| &audience.hosts));
    let message = format!("{} has text that the source {} lacks, so it does not reach {hosts}", slot.path, source.path);
    (!hosts.is_empty()).then(|| {
        Finding::new(Code::TextOutsideSource, &slot.path, message, format!("to share it, move it into {}", source.path))
    })
}

/// The source's own imports, where a host that expands none reads the source itself.
pub fn unexpanded_imports(
    planner: &Planner,
    layout: &Layout,
    folder: &Folder,
    source: &Slot,
    text: &Rendered,
) -> Vec<Finding> {
    let is_blind = |audience: &&Audience| {
        audience.syntax == Syntax::None && reach_of(planner, folder, audience).contains(&source.real)
    };
    let direct =
        text.files.iter().filter_map(|file| Some((&file.path, file.import.filter(|(spot, _)| spot.file == 0)?.0)));
    let finding = |(path, spot): (_, super::render::Spot)| {
        let hosts = words::list(&layout.chosen().find(is_blind)?.hosts);
        let message = format!("this import of {path} is not expanded by {hosts}");
        Some(
            Finding::new(
                Code::ImportUnexpanded,
                &source.real,
                message,
                "put the text here, or tell the agent to read that file",
            )
            .at(spot.line + 1),
        )
    };
    direct.filter_map(finding).collect()
}
