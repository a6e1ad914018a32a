//! Deciding which of a folder's files need a mirror, and which hosts read each one.

use super::adopt;
use super::folder::{Folder, InstructionFile, read_file};
use super::layout::{HostGroup, Layout};
use super::render::{Parts, Rules};
use super::rendered::Rendered;
use super::source::has_text;
use crate::document::blocks::{FROM_HOME, Kind, Markdown};
use crate::model::{RelPath, Root};
use crate::project::Inputs;
use crate::text::imports::{self, Syntax};
use bytestring::ByteString;
use std::borrow::Cow;

/// The import of the neutral file, as written in the same folder and in a host's dot-folder.
const POINTERS: [&str; 2] = ["@./AGENTS.md", "@../AGENTS.md"];

/// A file that holds a mirror, with what its hosts need from that mirror.
pub struct MirrorTarget<'a> {
    pub file: &'a InstructionFile,
    pub parts: Parts,
    /// The import syntaxes of the hosts that read the file. The mirror escapes text that they would
    /// expand as an import.
    pub syntaxes: Vec<Syntax>,
}

/// Returns the folders of rules that hold a shared source.
pub fn folders_with_rules<'l>(inputs: &Inputs, layout: &'l Layout) -> Vec<&'l RelPath> {
    let has_a_source = |rules: &&RelPath| {
        let files = inputs.files().files_below(rules).unwrap_or_default();
        files
            .iter()
            .any(|path| !inputs.is_derived(path) && !inputs.is_private(path))
    };
    layout
        .rules
        .iter()
        .map(|(rules, _)| rules)
        .filter(has_a_source)
        .collect()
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
            _ => Rules::Inlined(
                readers
                    .iter()
                    .filter(|group| group.is_chosen)
                    .flat_map(|group| group.ids.clone())
                    .collect(),
            ),
        };
        let single = folder.single_file();
        // A host that expands no import needs the text itself.
        let is_pointer = file.real != source.real
            && single.is_some_and(|single| single.real == source.real)
            && readers.iter().all(|group| group.syntax != Syntax::None);
        let pointer = is_pointer.then_some(POINTERS[usize::from(file.name.contains('/'))]);
        Self {
            file,
            parts: Parts {
                text: file.real != source.real,
                rules,
                pointer,
            },
            syntaxes: match pointer {
                Some(_) => Vec::new(),
                None => readers.iter().map(|group| group.syntax).collect(),
            },
        }
    }

    /// If `copy` was written under the other layout, returns this target as it is under that layout.
    pub fn for_copy(mut self, copy: Option<&str>, layout: &Layout) -> Self {
        let pointer = POINTERS
            .into_iter()
            .find(|pointer| copy.map(str::trim_end) == Some(pointer));
        if copy.is_some() && pointer != self.parts.pointer {
            self.parts.pointer = pointer;
            self.syntaxes = match layout.group_of(&self.file.name) {
                Some(group) if pointer.is_none() => vec![group.syntax],
                _ => Vec::new(),
            };
        }
        self
    }

    /// Returns the path that the mirror's marker names as its source.
    pub fn label(
        &self,
        inputs: &Inputs,
        layout: &Layout,
        folder: &Folder,
        source: &InstructionFile,
    ) -> String {
        let start = match inputs.root {
            Root::Home => FROM_HOME,
            _ => "",
        };
        if self.parts.text {
            return format!("{start}{}", source.path.seen_from(&folder.path));
        }
        let first = layout.rules.first().map(|(rules, _)| rules);
        match folders_with_rules(inputs, layout).pop().or(first) {
            Some(rules) => format!("{start}{rules}"),
            None => start.to_owned(),
        }
    }

    /// Returns the part of the rendered text that this file needs, and the same text with imports
    /// escaped for its hosts.
    pub fn body<'r>(
        &self,
        rendered: &'r Rendered,
        document: &Markdown,
    ) -> (Cow<'r, Rendered>, ByteString) {
        let rendered =
            adopt::without_foreign(rendered, document).map_or(Cow::Borrowed(rendered), Cow::Owned);
        let is_inlined = |path: &str| {
            let path = self.file.real.parent().join(path);
            path.is_some_and(|path| rendered.named.contains(&path))
        };
        let escape = |text: ByteString, syntax: &Syntax| {
            let mut found = imports::find_in(&text, *syntax);
            found.retain(|import| *syntax == Syntax::Bare || is_inlined(&import.path));
            if found.is_empty() {
                text
            } else {
                imports::escape(&text, &found).into()
            }
        };
        let body = self.syntaxes.iter().fold(rendered.text.clone(), escape);
        (rendered, body)
    }
}

fn reach_of_own_files(inputs: &Inputs, folder: &Folder, group: &HostGroup) -> Vec<RelPath> {
    let files = group.names.iter().filter_map(|name| folder.file(name));
    files
        .flat_map(|file| folder.reach(inputs, file, group.syntax))
        .collect()
}

/// Returns the real paths that a group reads in this folder. If its file does not exist yet, the group's first
/// file name is used.
pub fn reach_of(inputs: &Inputs, folder: &Folder, group: &HostGroup) -> Vec<RelPath> {
    let mut reached = reach_of_own_files(inputs, folder, group);
    reached.extend(folder.single_file().map(|file| file.real.clone()));
    reached
}

/// Whether a committed file of the group's own, here or above, keeps it from falling back to the neutral file.
fn has_own_text(inputs: &Inputs, folder: &Folder, group: &HostGroup) -> bool {
    let has_text = |path: RelPath| {
        let real = inputs.draft.resolve(&path).ok();
        let real = real.filter(|real| !inputs.project.tree.is_private(real));
        let file = real.and_then(|real| read_file(inputs.files(), &real).ok()?);
        file.is_some_and(|(_, document)| {
            document.has_text_outside_blocks() || document.block(Kind::Unshared).is_some()
        })
    };
    let mut folders = folder.path.ancestors().into_iter();
    folders.any(|above| group.names.iter().any(|name| has_text(above.child(name))))
}

/// Under the `single` layout, returns the file that must import the source because the group would not get
/// the text otherwise.
fn pointer_for<'a>(
    inputs: &Inputs,
    folder: &'a Folder,
    group: &HostGroup,
    source: &InstructionFile,
) -> Option<&'a InstructionFile> {
    folder
        .single_file()
        .filter(|single| single.real == source.real)?;
    let is_needed = if group.falls_back {
        has_own_text(inputs, folder, group)
    } else {
        group.is_chosen
    };
    target_of(inputs, folder, group)
        .filter(|_| is_needed && !reach_of_own_files(inputs, folder, group).contains(&source.real))
}

/// Returns the file to write in for a group that does not get the text yet.
pub fn target_of<'a>(
    inputs: &Inputs,
    folder: &'a Folder,
    group: &HostGroup,
) -> Option<&'a InstructionFile> {
    let files = || group.names.iter().filter_map(|name| folder.file(name));
    let mut file = files()
        .find(|file| file.mirror().is_some())
        .or_else(|| files().find(|file| file.exists))
        .or_else(|| folder.file(group.names.first()?))?;
    let is_allowed = |file: &&InstructionFile| !inputs.is_off_limits(&file.real);
    if !is_allowed(&file) {
        file = files().find(is_allowed).unwrap_or(file);
    }
    folder.main_file(&file.real).filter(|file| file.is_writable)
}

/// Returns the files that need a mirror: one for each chosen group that gets the text in no other way.
pub fn mirror_targets<'a>(
    inputs: &Inputs,
    layout: &Layout,
    folder: &'a Folder,
    source: &'a InstructionFile,
) -> Vec<MirrorTarget<'a>> {
    let mut files: Vec<&InstructionFile> = Vec::new();
    for group in layout.chosen() {
        let reached = reach_of(inputs, folder, group);
        let mut candidates = files.iter().copied().chain([source]);
        let through = candidates.find(|file| reached.contains(&file.real));
        let needs_rules = |file: &&InstructionFile| {
            file.real == source.real
                && folder.path.is_root()
                && file.is_writable
                && !group.loads_rules
        };
        let file = match through {
            Some(_) => through.filter(needs_rules),
            None => target_of(inputs, folder, group),
        };
        files.extend(file.filter(|file| files.iter().all(|other| other.real != file.real)));
    }
    for group in &layout.groups {
        files.extend(pointer_for(inputs, folder, group, source));
    }
    let target = |file| MirrorTarget::new(inputs, layout, folder, file, source);
    files.into_iter().map(target).collect()
}

/// Returns the files that need the rules, or still hold them, in a folder that has no source. Each stands in for the
/// source itself, and comes with whether a chosen host reads it.
pub fn targets_for_rules<'a>(
    inputs: &Inputs,
    layout: &Layout,
    folder: &'a Folder,
) -> Vec<(MirrorTarget<'a>, bool)> {
    let groups = layout.chosen().filter(|group| !group.loads_rules);
    let needed = groups.filter_map(|group| Some((target_of(inputs, folder, group)?, true)));
    let former = folder.files().filter(|file| file.mirror().is_some());
    let mut targets: Vec<(MirrorTarget, bool)> = Vec::new();
    for (file, is_read) in needed.chain(former.map(|file| (file, false))) {
        if !has_text(folder, file)
            && targets
                .iter()
                .all(|(other, _)| other.file.real != file.real)
        {
            targets.push((
                MirrorTarget::new(inputs, layout, folder, file, file),
                is_read,
            ));
        }
    }
    targets
}
