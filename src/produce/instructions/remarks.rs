//! Findings about instruction text that does not reach every host.

use super::adopt::{self, Shared};
use super::folder::{Folder, InstructionFile, read_file};
use super::layout::{HostGroup, Layout};
use super::rendered::{Inlined, Rendered};
use super::source::{self, Source};
use super::target::{MirrorTarget, reach_of};
use crate::document::blocks::Kind;
use crate::model::Audience;
use crate::model::{Arrangement, CONFIG_PATH, Code, Finding, RelPath, words};
use crate::project::Inputs;
use crate::text::imports::Syntax;

pub fn on_source(inputs: &Inputs, folder: &Folder, source: &Source) -> Vec<Finding> {
    let chosen = match source {
        Source::Lost(finding) => return vec![finding.clone()],
        Source::File(file) => Some(&file.real),
        Source::None => None,
    };
    let is_passed_over = |file: &&InstructionFile| {
        Some(&file.real) != chosen
            && source::has_text(folder, file)
            && inputs.project.tree.is_private(&file.real)
    };
    let mut findings = Vec::new();
    if folder.path.is_root() {
        let private = folder.files().filter(is_passed_over);
        findings.extend(
            private.map(|file| stays_private(&file.path, &Audience::Checkout, "the other files")),
        );
        if let (Some(name), Some(chosen)) = (&inputs.config.source, chosen)
            && folder.file(name.as_str()).map(|file| &file.real) != Some(chosen)
        {
            let message =
                format!("`source` names {name}, but the instructions are not in that file");
            let fix = format!(
                "agentlay init --source {}",
                words::shell_path(name.as_str())
            );
            findings.push(Finding::new(
                Code::SourceNotMoved,
                CONFIG_PATH,
                message,
                fix,
            ));
        }
    }
    if let Some(InstructionFile { name, path, .. }) = source.file()
        && inputs.config.layout == Arrangement::Single
        && folder.single_file().map(|single| &single.real) != chosen
    {
        let message = format!(
            "the layout is `single`, but this folder's text is still in {name}, so it is mirrored"
        );
        let fix = "agentlay init --layout single";
        findings.push(Finding::new(Code::SourceNotMoved, path, message, fix));
    }
    findings
}

/// Warns that Copilot gets the source's text twice. A file with text for one host must import the source, and Copilot
/// reads both files.
pub fn on_pointer(
    layout: &Layout,
    target: &MirrorTarget,
    source: &InstructionFile,
) -> Option<Finding> {
    let file = target.file;
    let group = layout.group_of(&file.name).filter(|group| {
        group.falls_back && target.parts.pointer.is_some() && !file.name.contains('/')
    })?;
    let message = format!(
        "{} imports {} for {}, so Copilot gets that text twice",
        file.path,
        source.path,
        words::list(&group.hosts)
    );
    let fix = format!(
        "move the text of each {} into {} or into a rule, and run `agentlay sync`",
        file.name, source.name
    );
    Some(Finding::new(Code::TextDoubled, &file.path, message, fix))
}

pub fn private_source(
    source: &InstructionFile,
    audience: &Audience,
    mirror: &InstructionFile,
) -> Finding {
    stays_private(&source.path, audience, mirror.path.as_str())
}

fn stays_private(path: &RelPath, audience: &Audience, others: &str) -> Finding {
    let message = format!(
        "{path} {}, so its text stays out of {others}",
        audience.reason()
    );
    let fix = match audience {
        Audience::Filtered(_) => format!("give {others} the same filter in .gitattributes"),
        _ => "commit it to share it".into(),
    };
    Finding::new(Code::PrivateSkipped, path, message, fix)
}

/// Reports the text that other instruction files have of their own.
pub fn on_own_text(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    source: &InstructionFile,
    targets: &[MirrorTarget],
    text: &Rendered,
) -> Vec<Finding> {
    let shared = std::cell::LazyCell::new(|| Shared::of(text));
    let has_own_text = |file: &&InstructionFile| {
        file.real != source.real
            && file.is_writable
            && source::has_text(folder, file)
            && !inputs.project.tree.is_private(&file.real)
            && !source::only_points_at(&file.document, source)
    };
    let mut findings = Vec::new();
    for file in folder.files().filter(has_own_text) {
        if targets.iter().any(|target| target.file.real == file.real) {
            findings.extend(adopt::disagreements(file, &file.document, source, &shared));
        }
        let note = text_outside(inputs, layout, folder, file, source);
        let line = adopt::first_unshared_line(&file.document, text, source);
        findings.extend(note.zip(line).map(|(note, line)| note.at(line)));
    }
    findings
}

fn text_outside(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    file: &InstructionFile,
    source: &InstructionFile,
) -> Option<Finding> {
    let is_in_use =
        |group: &&HostGroup| group.is_chosen || group.names.contains(&source.name.as_str());
    let in_use = layout.groups.iter().filter(is_in_use);
    let missing = in_use.filter(|group| !reach_of(inputs, folder, group).contains(&file.real));
    let hosts = words::list(missing.flat_map(|group| &group.hosts));
    let message = format!(
        "{} has text that the source {} lacks, so it does not reach {hosts}",
        file.path, source.path
    );
    let fix = format!("to share it, move it into {}", source.path);
    (!hosts.is_empty()).then(|| Finding::new(Code::TextOutsideSource, &file.path, message, fix))
}

/// Reports the source's imports if a host that does not expand imports reads the source directly.
pub fn unexpanded_imports(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    source: &InstructionFile,
    text: &Rendered,
) -> Vec<Finding> {
    let is_blind = |group: &&HostGroup| {
        group.syntax == Syntax::None && reach_of(inputs, folder, group).contains(&source.real)
    };
    let finding = |file: &Inlined| {
        let (spot, _) = file.import.filter(|(spot, _)| spot.file == 0)?;
        let hosts = words::list(&layout.chosen().find(is_blind)?.hosts);
        let message = format!("this import of {} is not expanded by {hosts}", file.path);
        let fix = "put the imported text in this file, or tell the agent to read that file";
        Some(Finding::new(Code::ImportUnexpanded, &source.real, message, fix).at(spot.line + 1))
    };
    text.files.iter().filter_map(finding).collect()
}

/// Reports an `unshared` block in a file that an import block stands for, since no host imports that file. If the
/// import block `is_new`, this is an error, because it would take the text away from the hosts that have it now.
pub fn unshared_in_block(inputs: &Inputs, path: &RelPath, is_new: bool) -> Option<Finding> {
    let (_, document) = read_file(inputs.files(), path).ok()??;
    let line = document.line_at(document.block(Kind::Unshared)?.range.start);
    let (code, gets) = match is_new {
        true => (Code::FileRefused, "would get"),
        false => (Code::TextOutsideSource, "gets"),
    };
    let message = format!(
        "no host {gets} this `unshared` block, because the single layout replaces the import of this file with its shared text"
    );
    let fix = "move the block into the instruction file of the host that it is meant for, and run this again";
    Some(Finding::new(code, path, message, fix).at(line))
}
