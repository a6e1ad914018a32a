//! Reading the instruction files of one folder.

use super::layout::Layout;
use crate::disk::{Node, ReadError};
use crate::document::blocks::{Block, FROM_HOME, Kind, Markdown};
use crate::hosts::BASELINE_FILE;
use crate::model::{Code, Finding, Problem, RelPath, Root};
use crate::project::{Files, Inputs};
use crate::text::imports::{self, Import, Syntax};
use crate::text::markdown::Outline;
use crate::text::{Text, conflict};
use std::cell::OnceCell;

const MAX_REACH_HOPS: usize = 4;
/// In these folders, a name such as `agents.md` is a page of documentation, not an instruction file in the wrong case.
const PAGE_FOLDERS: &[&str] = &[
    "doc",
    "docs",
    "documentation",
    "content",
    "pages",
    "guides",
    "wiki",
];

/// An instruction file, which may not exist yet.
pub struct InstructionFile {
    /// The usual spelling of the file's name, relative to the folder.
    pub name: String,
    pub path: RelPath,
    /// The path after links are resolved.
    pub real: RelPath,
    pub exists: bool,
    pub is_link: bool,
    /// False for a link whose target belongs to another folder, is not prose, is excluded or is private.
    pub is_writable: bool,
    /// How the file is saved. Its text is in `document`.
    pub format: Text,
    pub document: Markdown,
    may_import: OnceCell<bool>,
}

impl InstructionFile {
    pub fn mirror(&self) -> Option<&Block> {
        self.document
            .block(Kind::Mirror)
            .filter(|_| self.is_writable)
    }

    /// Returns the mirror if it repeats another instruction file, and `None` if it holds only rules.
    pub fn mirror_of_text(&self, layout: &Layout) -> Option<&Block> {
        self.mirror().filter(|block| {
            let from = block.label.from.trim_start_matches(FROM_HOME);
            !layout.rule_labels.contains(&from)
        })
    }
}

pub struct Folder {
    pub path: RelPath,
    /// The possible instruction files, in order of preference for the source.
    pub places: Vec<InstructionFile>,
    pub findings: Vec<Finding>,
    is_single: bool,
}

impl Folder {
    pub fn read(inputs: &Inputs, layout: &Layout, path: &RelPath) -> Result<Self, Finding> {
        let mut folder = Self {
            path: path.clone(),
            places: Vec::new(),
            findings: Vec::new(),
            is_single: layout.is_single,
        };
        let listing = inputs.draft.list(path)?;
        let configured = inputs.config.source.as_ref().map(RelPath::as_str);
        let custom = configured.filter(|name| path.is_root() && !layout.names.contains(name));
        let is_a_custom_hosts = |name: &str| {
            let mut chosen = inputs.chosen.iter().map(|host| host.facts());
            chosen.any(|facts| facts.is_custom && facts.instructions.own.first() == Some(&name))
        };
        for name in custom.into_iter().chain(layout.names.iter().copied()) {
            let first = name.split('/').next().unwrap_or(name);
            let mut listed = listing.iter().map(|(found, _)| found);
            if inputs.root == Root::Home || listed.clone().any(|found| found == first) {
                folder.add(inputs, layout, name, path.child(name))?;
            } else if let Some(other) = listed.find(|found| found.eq_ignore_ascii_case(name)) {
                folder.add_misspelt(inputs, layout, name, other)?;
            } else if !name.contains('/')
                || !layout.names.contains(&name)
                || inputs.config.local
                || is_a_custom_hosts(name)
            {
                folder.add(inputs, layout, name, path.child(name))?;
            }
        }
        Ok(folder)
    }

    /// Handles an instruction file whose name is in the wrong case. Creating the correctly named file beside it would
    /// break checkouts on macOS and Windows.
    fn add_misspelt(
        &mut self,
        inputs: &Inputs,
        layout: &Layout,
        name: &str,
        spelled: &str,
    ) -> Result<(), Finding> {
        let path = self.path.child(spelled);
        let is_a_page = self.path.parts().any(|part| PAGE_FOLDERS.contains(&part));
        if !is_a_page && !inputs.is_excluded(&path) {
            self.findings.push(Finding::name_case(
                &path,
                name,
                inputs.project.tree.git.tracks(&path),
            ));
        }
        // Below the root, `agents.md` is more often a page about agents.
        if self.path.is_root() || !is_a_page && spelled.starts_with(char::is_uppercase) {
            self.add(inputs, layout, name, path)
        } else {
            Ok(())
        }
    }

    pub fn add(
        &mut self,
        inputs: &Inputs,
        layout: &Layout,
        name: &str,
        path: RelPath,
    ) -> Result<(), Finding> {
        let draft = &inputs.draft;
        if inputs.is_excluded(&path) {
            return Ok(());
        }
        let mut real = match draft.resolve(&path) {
            Ok(real)
                if draft.tree.node(&real) == Some(Node::Folder)
                    && layout.group_of(name).is_none_or(|a| !a.is_chosen) =>
            {
                return Ok(());
            }
            Ok(real) => real,
            Err(ReadError::Blocked(_)) => return Ok(()),
            Err(ReadError::Outside) if name.contains('/') && !draft.is_link(&path) => return Ok(()),
            Err(fault @ ReadError::Outside) => {
                let fix = "replace the link with a file if agentlay should keep it in step";
                let message = format!("{path} {fault}, so it is left alone");
                let finding = Finding::new(Code::LinkOutside, &path, message, fix);
                self.findings.push(finding);
                return Ok(());
            }
            Err(fault) => return Err(fault.finding(&path)),
        };
        let mut file = read_file(inputs.files(), &real)?;
        if let Some((_, document)) = &file
            && let Some(target) = link_as_text(inputs, &real, &document.text)
        {
            let message = format!(
                "{path} is a link to {target} that git checked out as text, so hosts read only that name"
            );
            let fix = "turn on core.symlinks in git, and check the file out again";
            let finding = Finding::new(Code::LinkAsText, &path, message, fix);
            self.findings.push(finding);
            file = read_file(inputs.files(), &target)?;
            real = target;
        }
        let is_link = real != draft.tree.place(&path);
        let is_ours = || match layout.owner_of(&real) {
            _ if inputs.root == Root::Home => true,
            Some(owner) => owner == self.path,
            None => self.path.is_root() || real.parent() == self.path,
        };
        let is_prose = real.name().starts_with('.')
            || matches!(
                real.extension(),
                None | Some("md" | "mdc" | "markdown" | "txt")
            );
        let is_writable = !is_link
            || is_ours() && is_prose && !inputs.is_excluded(&real) && !draft.tree.is_private(&real);
        let exists = file.is_some();
        let (format, document) = file.unwrap_or_default();
        self.places.push(InstructionFile {
            name: name.to_owned(),
            path,
            real,
            exists,
            is_link,
            is_writable,
            format,
            document,
            may_import: OnceCell::new(),
        });
        Ok(())
    }

    pub fn file(&self, name: &str) -> Option<&InstructionFile> {
        let name = name.strip_prefix(FROM_HOME).unwrap_or(name);
        let mut places = self.places.iter();
        places.find(|file| file.name.eq_ignore_ascii_case(name))
    }

    /// Returns each existing file once. If links give it several names, the name that is not a link is preferred.
    pub fn files(&self) -> impl Iterator<Item = &InstructionFile> {
        self.places.iter().filter(|file| {
            let is_this = |main: &InstructionFile| std::ptr::eq(main, *file);
            file.exists && self.main_file(&file.real).is_some_and(is_this)
        })
    }

    /// Returns the neutral file if the layout is `single` and the text has already moved there.
    pub fn single_file(&self) -> Option<&InstructionFile> {
        let neutral = self.main_file(&self.file(BASELINE_FILE).filter(|_| self.is_single)?.real)?;
        let is_a_mirror = neutral
            .mirror()
            .is_some_and(|block| self.file(&block.label.from).is_some());
        (neutral.exists && !is_a_mirror).then_some(neutral)
    }

    pub fn main_file(&self, real: &RelPath) -> Option<&InstructionFile> {
        let names = self.places.iter().filter(|file| file.real == *real);
        names.min_by_key(|file| file.is_link)
    }

    /// Returns the real paths that a host with this import syntax reads through `file`: the file itself
    /// and its imports.
    pub fn reach(&self, inputs: &Inputs, file: &InstructionFile, syntax: Syntax) -> Vec<RelPath> {
        let draft = &inputs.draft;
        if syntax == Syntax::None || !may_import_a_file(inputs, file) {
            return vec![file.real.clone()];
        }
        let targets = |real: &RelPath, document: &Markdown| {
            let paths = own_imports(document, syntax)
                .into_iter()
                .filter_map(|import| imported_path(inputs, real, &import.path));
            paths
                .filter_map(|path| draft.resolve(&path).ok())
                .collect::<Vec<_>>()
        };
        let mut reached = vec![file.real.clone()];
        let mut edge = targets(&file.real, &file.document);
        for _ in 0..MAX_REACH_HOPS {
            edge.sort_unstable();
            edge.dedup();
            edge.retain(|real| !reached.contains(real));
            reached.extend(edge.iter().cloned());
            let documents = edge
                .iter()
                .filter_map(|real| Some((real, read_file(inputs.files(), real).ok()??.1)));
            edge = documents
                .flat_map(|(real, document)| targets(real, &document))
                .collect();
        }
        reached
    }
}

/// A cheap test of whether the file may import anything. It saves the Markdown parse that tells prose from code, since
/// most `@words` are only mentions.
fn may_import_a_file(inputs: &Inputs, file: &InstructionFile) -> bool {
    let is_a_file = |import: &Import| {
        let path = || file.real.parent().join(&import.path);
        import.looks_like_a_file() || path().is_some_and(|path| inputs.draft.is_file(&path))
    };
    let everything_as_prose = Outline::default();
    *file.may_import.get_or_init(|| {
        file.document.has_text_outside_blocks()
            && imports::find(&file.document.text, Syntax::Prose, || &everything_as_prose)
                .iter()
                .any(is_a_file)
    })
}

/// Returns the file that an import names. Only personal files may import from anywhere on the disk.
pub fn imported_path(inputs: &Inputs, importer: &RelPath, path: &str) -> Option<RelPath> {
    if path.starts_with(FROM_HOME) || path.starts_with('/') {
        RelPath::parse(path.trim_start_matches('/')).filter(|_| inputs.root == Root::Home)
    } else {
        importer.parent().join(path)
    }
}

/// Returns the imports outside the blocks that agentlay generates.
pub fn own_imports(document: &Markdown, syntax: Syntax) -> Vec<Import> {
    if !document.has_text_outside_blocks() {
        return Vec::new();
    }
    let mut found = imports::find(&document.text, syntax, || document.outline());
    found.retain(|import| {
        let block = document.block_at(import.range.start);
        block.is_none_or(|block| block.kind == Kind::Unshared)
    });
    found
}

pub fn read_file(files: Files, real: &RelPath) -> Result<Option<(Text, Markdown)>, Finding> {
    let Some(bytes) = files.read(real).map_err(|error| error.finding(real))? else {
        return Ok(None);
    };
    let (format, text) =
        Text::decode_apart(&bytes).map_err(|problem| problem.in_file(Code::FileRefused, real))?;
    let conflict = conflict::first_line(&text);
    let refuse = |problem: Problem| match conflict {
        Some(line) => Finding::merge_conflict(real, line),
        None => problem.in_file(Code::MarkerInvalid, real),
    };
    Ok(Some((format, Markdown::parse(text).map_err(refuse)?)))
}

/// Returns the target of a link that git checked out as text. Without symlink support, git writes a link as a file that
/// holds the target's path and no newline.
fn link_as_text(inputs: &Inputs, real: &RelPath, text: &str) -> Option<RelPath> {
    let is_a_path =
        text.len() < 256 && text.contains('.') && !text.contains('\n') && text.trim() == text;
    let named = real.parent().join(is_a_path.then_some(text)?)?;
    let target = inputs.draft.resolve(&named).ok()?;
    (target != *real && inputs.draft.is_file(&target)).then_some(target)
}
