//! What a folder's owners should know of text that does not reach every host.

use super::adopt::{self, Shared};
use super::folder::{Folder, InstructionFile};
use super::layout::{HostGroup, Layout};
use super::rendered::Rendered;
use super::source::{self, Source};
use super::target::{MirrorTarget, reach_of};
use crate::model::{Arrangement, Code, Finding, words};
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
    let private = folder
        .files()
        .filter(|_| folder.path.is_root())
        .filter(is_passed_over)
        .map(|file| {
            let message = format!(
                "{} is not under version control, so its text stays out of the other files",
                file.path
            );
            Finding::new(
                Code::PrivateSkipped,
                &file.path,
                message,
                "commit it to share it",
            )
        });
    let configured = inputs
        .config
        .source
        .as_ref()
        .filter(|_| folder.path.is_root() && chosen.is_some());
    let unmoved = configured
        .filter(|name| {
            folder
                .file(name.as_str())
                .is_none_or(|file| Some(&file.real) != chosen)
        })
        .map(|name| {
            let fix = format!(
                "agentlay init --source {}",
                words::shell_path(name.as_str())
            );
            Finding::new(
                Code::SourceNotMoved,
                crate::model::CONFIG_PATH,
                format!("`source` names {name}, but the text is not there"),
                fix,
            )
        });
    let outside = source.file().filter(|source| {
        inputs.config.layout == Arrangement::Single
            && folder
                .single_file()
                .is_none_or(|single| single.real != source.real)
    });
    let doubled = outside.map(|source| {
        let message = format!(
            "the layout is single, but this folder's text is in {}, so it is mirrored",
            source.name
        );
        Finding::new(
            Code::SourceNotMoved,
            &source.path,
            message,
            "agentlay init --layout single",
        )
    });
    private.chain(unmoved).chain(doubled).collect()
}

/// A file with text for one host must import the rest, and Copilot reads both.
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

pub fn private_source(source: &InstructionFile, mirror: &InstructionFile) -> Finding {
    let message = format!(
        "{} is not under version control, so its text stays out of {}",
        source.path, mirror.path
    );
    Finding::new(
        Code::PrivateSkipped,
        &source.path,
        message,
        "commit it to share it",
    )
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
    let missing = layout
        .groups
        .iter()
        .filter(is_in_use)
        .filter(|group| !reach_of(inputs, folder, group).contains(&file.real));
    let hosts = words::list(missing.flat_map(|group| &group.hosts));
    let message = format!(
        "{} has text that the source {} lacks, so it does not reach {hosts}",
        file.path, source.path
    );
    (!hosts.is_empty()).then(|| {
        Finding::new(
            Code::TextOutsideSource,
            &file.path,
            message,
            format!("to share it, move it into {}", source.path),
        )
    })
}

/// The source's own imports, where a host that expands none reads the source itself.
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
    let direct = text.files.iter().filter_map(|file| {
        Some((
            &file.path,
            file.import.filter(|(spot, _)| spot.file == 0)?.0,
        ))
    });
    let finding = |(path, spot): (_, super::rendered::Spot)| {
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
