//! Which of a folder's files need a mirror, and who reads each.

use super::adopt;
use super::folder::{Folder, InstructionFile};
use super::layout::{HostGroup, Layout};
use super::render::{Parts, Rules};
use super::rendered::Rendered;
use crate::model::RelPath;
use crate::patch::blocks::Document;
use crate::patch::imports::{self, Syntax};
use crate::project::Inputs;
use std::borrow::Cow;

/// A file that holds a mirror, and who reads it.
pub struct MirrorTarget<'a> {
    pub file: &'a InstructionFile,
    pub parts: Parts,
    /// The import syntaxes of its readers, which the mirror must not set off.
    pub syntaxes: Vec<Syntax>,
}

impl<'a> MirrorTarget<'a> {
    pub fn new(
        inputs: &Inputs,
        layout: &Layout,
        folder: &Folder,
        file: &'a InstructionFile,
        source: &InstructionFile,
    ) -> Self {
        let reads = |group: &&HostGroup| reach_of(inputs, folder, group).contains(&file.real);
        let readers: Vec<&HostGroup> = layout.groups.iter().filter(reads).collect();
        let rules = match readers.iter().filter(|group| group.loads_rules).count() {
            _ if !folder.path.is_root() => Rules::Omitted,
            all if all == readers.len() => Rules::Omitted,
            0 => Rules::Inlined,
            _ => Rules::Indexed,
        };
        Self {
            file,
            parts: Parts {
                text: file.real != source.real,
                rules,
            },
            syntaxes: readers.iter().map(|a| a.syntax).collect(),
        }
    }

    /// What the mirror's marker names as its source.
    pub fn label(&self, layout: &Layout, folder: &Folder, source: &InstructionFile) -> String {
        if self.parts.text {
            source.path.seen_from(&folder.path)
        } else {
            layout
                .rules
                .last()
                .map(|(folder, _)| folder.to_string())
                .unwrap_or_default()
        }
    }

    /// The rendered text that this file needs, and that text as its readers must get it.
    pub fn body<'r>(
        &self,
        rendered: &'r Rendered,
        document: &Document,
    ) -> (Cow<'r, Rendered>, String) {
        let rendered =
            adopt::without_foreign(rendered, document).map_or(Cow::Borrowed(rendered), Cow::Owned);
        let is_inlined = |path: &str| {
            self.file
                .real
                .parent()
                .join(path)
                .is_some_and(|path| rendered.named.contains(&path))
        };
        let escape = |text: String, syntax: &Syntax| {
            let mut found = imports::find_in(&text, *syntax);
            found.retain(|import| *syntax == Syntax::Bare || is_inlined(&import.path));
            if found.is_empty() {
                text
            } else {
                imports::escape(&text, &found)
            }
        };
        let body = self.syntaxes.iter().fold(rendered.text.clone(), escape);
        (rendered, body)
    }
}

/// The real files that an group gets in this folder. One that does not exist yet counts under its first name.
pub fn reach_of(inputs: &Inputs, folder: &Folder, group: &HostGroup) -> Vec<RelPath> {
    let files = group.names.iter().filter_map(|name| folder.file(name));
    files
        .flat_map(|file| folder.reach(inputs, file, group.syntax))
        .collect()
}

/// The file to write in for an group that nothing reaches yet.
pub fn target_of<'a>(folder: &'a Folder, group: &HostGroup) -> Option<&'a InstructionFile> {
    let files = || group.names.iter().filter_map(|name| folder.file(name));
    let file = files()
        .find(|file| file.mirror().is_some())
        .or_else(|| files().find(|file| file.exists))
        .or_else(|| folder.file(group.names.first()?))?;
    folder.main_file(&file.real).filter(|file| file.is_writable)
}

/// The files that need a mirror: one for each chosen group that gets the text in no other way.
pub fn mirror_targets<'a>(
    inputs: &Inputs,
    layout: &Layout,
    folder: &'a Folder,
    source: &'a InstructionFile,
) -> Vec<MirrorTarget<'a>> {
    let mut files: Vec<&InstructionFile> = Vec::new();
    for group in layout.chosen() {
        let reached = reach_of(inputs, folder, group);
        let through = files
            .iter()
            .copied()
            .chain([source])
            .find(|file| reached.contains(&file.real));
        let needs_rules = |file: &&InstructionFile| {
            file.real == source.real
                && folder.path.is_root()
                && file.is_writable
                && !group.loads_rules
        };
        let file = through.map_or_else(
            || target_of(folder, group),
            |file| Some(file).filter(needs_rules),
        );
        files.extend(file.filter(|file| files.iter().all(|other| other.real != file.real)));
    }
    files
        .into_iter()
        .map(|file| MirrorTarget::new(inputs, layout, folder, file, source))
        .collect()
}
