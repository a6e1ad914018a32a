//! `init --source`: moving the shared instructions into another file, which becomes the source.

mod references;
mod stubs;

pub use references::follow_moved_files;
pub use stubs::settle_stubs;

use crate::disk::Order;
use crate::document::blocks::{self, Kind, Label, Markdown};
use crate::document::links;
use crate::document::sections::{Section, foreign_blocks, sections};
use crate::model::{Code, Finding, Part, Problem, RelPath, Root, Target, words};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::instructions::Layout;
use crate::produce::instructions::folder::{Folder, InstructionFile, own_imports};
use crate::produce::instructions::{recover, source};
use crate::project::Inputs;
use crate::text::imports::{self, Syntax};
use crate::text::merge::survives_in;
use crate::text::{is_blank, line_end, line_start, splice, trim_blank_lines, within};
use std::ops::Range;

/// Makes `target` the source. The name of a root instruction file applies to every folder, and is stored in the config.
/// A nested instruction file applies only to its own folder.
pub fn move_source(
    engine: &mut Engine,
    layout: &Layout,
    folders: &[RelPath],
    target: &RelPath,
) -> Result<(), Finding> {
    let owner = layout.owner_of(target).unwrap_or_default();
    let name = target.seen_from(&owner);
    let scope = if owner.is_root() && layout.names.contains(&name.as_str()) {
        folders
    } else {
        std::slice::from_ref(&owner)
    };
    let mut before = Vec::new();
    for path in scope {
        let folder = Folder::read(&engine.inputs, layout, path)?;
        let source = source::choose(&engine.inputs, layout, &folder).file();
        let source = source.map(|file| file.name.clone());
        before.push((folder, source));
    }
    if owner.is_root() {
        engine.inputs.config.source = Some(target.clone());
    }
    for (mut folder, source) in before {
        if folder.file(&name).is_none() {
            folder.add(&engine.inputs, layout, &name, folder.path.child(&name))?;
        }
        let old = source.and_then(|name| folder.file(&name));
        let new = folder.file(&name);
        match new.and_then(|file| folder.main_file(&file.real)) {
            Some(new) if new.is_writable => move_in(engine, layout, &folder, old, new)?,
            _ if folder.path == owner => {
                let message = format!(
                    "{target} is excluded, or is a link that agentlay may not write through"
                );
                let fix = "name another file";
                return Err(Finding::new(Code::FileRefused, target, message, fix));
            }
            _ => {}
        }
    }
    Ok(())
}

fn move_in(
    engine: &mut Engine,
    layout: &Layout,
    folder: &Folder,
    old: Option<&InstructionFile>,
    new: &InstructionFile,
) -> Result<(), Finding> {
    let start = match engine.inputs.root {
        Root::Home => blocks::FROM_HOME,
        _ => "",
    };
    let from = format!("{start}{}", new.path.seen_from(&folder.path));
    let configured = engine.inputs.config.source.as_ref().map(RelPath::to_string);
    let moved = match old {
        Some(old) if old.real == new.real => {
            let named = configured.as_deref().and_then(|name| folder.file(name));
            if let Some(InstructionFile { path, .. }) = named.filter(|file| file.is_link) {
                let note = format!("{path} is a link, so the text stays in {}.", new.real);
                engine.plan.messages.push(note);
            }
            None
        }
        Some(old)
            if !old.is_writable
                || engine.inputs.is_private(&old.real)
                || crate::catalog::presence::leak(&engine.inputs, &old.real, &new.real)
                    .is_some() =>
        {
            None
        }
        Some(old) if engine.inputs.is_private(&new.real) => {
            let (old, new) = (&old.path, &new.real);
            let message = format!(
                "git ignores {new}, so moving the text of {old} there would take it out of the repository"
            );
            let fix = format!(
                "remove the rule that `git check-ignore -v {}` prints, and run this command again",
                words::shell_word(new.as_str())
            );
            return Err(Finding::new(Code::FileRefused, new, message, fix));
        }
        Some(old) => {
            let moved = take_text(engine, layout, old, new, &from)?;
            warn_of_own_text(engine, folder, old, new);
            Some(moved)
        }
        None => text_of_last_copy(&engine.inputs, layout, folder, new)?,
    };
    let Some(moved) = moved else { return Ok(()) };
    let own = without_imports_of_mirrors(&engine.inputs, layout, folder, new, old);
    let text = in_place_of_mirror(own, &moved)
        .map_err(|problem| problem.in_file(Code::MarkerInvalid, &new.path))?;
    let bytes = match old {
        Some(old) if !new.exists => old.format.sibling().encode(&text),
        _ => new.format.encode(&text),
    };
    let rewrite = Rewrite::new(&new.real, bytes, Order::Source, "now the source");
    engine.write(rewrite)?;
    relabel_mirrors(engine, layout, folder, (old, new), &from, &text)?;
    engine.plan.messages.push(match old {
        _ if !folder.path.is_root() && configured.as_ref() == Some(&from) => {
            format!("The source moves to {from} in subfolders too.")
        }
        Some(old) => format!(
            "The source moves from {} to {}: edit it there from now on.",
            old.path, new.path
        ),
        None => format!("{} is the source now.", new.path),
    });
    Ok(())
}

/// Recovers the text of a deleted source from a mirror. The text is empty if `new` already holds all of it.
fn text_of_last_copy(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    new: &InstructionFile,
) -> Result<Option<String>, Finding> {
    let mut files = std::iter::once(new).chain(folder.files());
    let Some(mirror) = files.find_map(|file| Some((file, file.mirror_of_text(layout)?))) else {
        return Ok(None);
    };
    let mut text = recover::own_text(inputs, layout, &folder.path, mirror)?;
    let own = match new.mirror() {
        Some(block) => new.document.without(block),
        None => new.document.text.to_string(),
    };
    if survives_in(&text, &own) {
        text.clear();
    }
    Ok(Some(text))
}

/// Replaces the mirror in `own` with `moved`. If `own` has no mirror, `moved` goes where a mirror would be.
fn in_place_of_mirror(own: String, moved: &str) -> Result<String, Problem> {
    let mut document = Markdown::parse(own)?;
    if document.block(Kind::Mirror).is_none() {
        let marked = document.with_block(Kind::Mirror, &blocks::mirror(&Label::default(), ""));
        document = Markdown::parse(marked).unwrap_or(document);
    }
    Ok(match document.block(Kind::Mirror) {
        Some(block) => document.unwrapped(block, moved),
        None => format!("{}\n{moved}", document.text),
    })
}

/// Tells the user what becomes of the text that the new source had before the move.
fn warn_of_own_text(
    engine: &mut Engine,
    folder: &Folder,
    old: &InstructionFile,
    new: &InstructionFile,
) {
    let path = &new.path;
    if !source::only_points_at(&new.document, old) {
        if source::has_text(folder, new) {
            engine.plan.alerts.push(format!("The text that was only in {path} now reaches every host. To keep it from the other hosts, put it in an `unshared` block."));
        }
    } else if own_imports(&new.document, Syntax::Prose).is_empty() {
        engine.plan.messages.push(format!(
            "{path} still tells its reader to see {}: reword or delete that sentence.",
            old.path
        ));
    }
}

/// Points the folder's other mirrors at the new source, which is named `from` and holds `text`.
fn relabel_mirrors(
    engine: &mut Engine,
    layout: &Layout,
    folder: &Folder,
    (old, new): (Option<&InstructionFile>, &InstructionFile),
    from: &str,
    text: &str,
) -> Result<(), Finding> {
    let others = folder
        .files()
        .filter(|file| file.real != new.real && old.is_none_or(|old| old.real != file.real));
    for (file, block) in others.filter_map(|file| Some((file, file.mirror_of_text(layout)?))) {
        let body = file.document.body(block);
        let recovered = || recover::own_text(&engine.inputs, layout, &folder.path, (file, block));
        let own = old.is_none().then(recovered).transpose()?;
        // With the old source gone, no edit was carried back. So a mirror that has more text than
        // the new source keeps it.
        let text = if let Some(plain) = own.filter(|own| !survives_in(own, text)) {
            let reason = "its mirror differed from the new source, so only the markers are gone";
            engine.report(Finding::kept(&file.path, reason));
            file.document.unwrapped(block, &plain)
        } else if share_a_host(layout, file, new)
            || !shared_sections(&file.document, &new.document).is_empty()
        {
            // Either the mirror is not needed, or it is written again as a first mirror, which
            // absorbs the shared sections.
            file.document.without(block)
        } else {
            engine.vouch_for(Target::new(&file.real, Part::Mirror));
            let label = Label {
                from: from.to_owned(),
                shown: engine
                    .inputs
                    .project
                    .tree
                    .home
                    .as_ref()
                    .map(|home| home.show(&new.path)),
                ..block.label.clone()
            };
            let mirror = blocks::mirror(&label, &body);
            file.document.with_block(Kind::Mirror, &mirror)
        };
        if text.is_empty() {
            engine.write(Rewrite::removal(
                &file.real,
                format!("its host reads {from}"),
            ))?;
        } else {
            let why = format!("mirror of {from}");
            engine.write(Rewrite::new(
                &file.real,
                file.format.encode(&text),
                Order::Derived,
                &why,
            ))?;
            // This run may already have written the file as a mirror of the old source.
            engine.inputs.draft.explain_write(&file.real, why);
        }
    }
    Ok(())
}

/// Takes the shared text out of the old source, which keeps its front matter and blocks. Returns that text.
fn take_text(
    engine: &mut Engine,
    layout: &Layout,
    old: &InstructionFile,
    new: &InstructionFile,
    from: &str,
) -> Result<String, Finding> {
    let (document, text) = (&old.document, &old.document.text);
    let foreign = foreign_blocks(document);
    // A block that another tool writes into both files stays in both.
    let in_both = foreign
        .iter()
        .map(|block| block.range())
        .filter(|range| new.document.text.contains(text[range.clone()].trim_end()));
    let ours = document.blocks.iter().map(|block| block.range.clone());
    let mut staying: Vec<Range<usize>> = ours.chain(in_both).collect();
    if document.outline().body > 0 {
        staying.push(0..document.outline().body);
    }
    staying.sort_by_key(|range| range.start);
    staying.dedup_by(|inner, outer| inner.start < outer.end);
    let mut doubled = shared_sections(document, &new.document);
    doubled.retain(|range| !within(&staying, range.start));
    let with_blank = |range: &Range<usize>| {
        range.start..range.end + usize::from(text[range.end..].starts_with('\n'))
    };
    let left_out = doubled
        .iter()
        .cloned()
        .chain(staying.iter().map(with_blank));
    let mut edits: Vec<_> = left_out.map(|range| (range, String::new())).collect();
    let is_moved = |at: usize| !within(&staying, at) && !within(&doubled, at);
    let (old_folder, new_folder) = (old.real.parent(), new.real.parent());
    for import in own_imports(document, Syntax::Prose) {
        match old_folder.join(&import.path) {
            _ if !is_moved(import.range.start) => {}
            Some(path) if path == new.path => edits.push(disarm(text, import.range)),
            Some(path) if old_folder != new_folder && engine.inputs.draft.is_file(&path) => {
                edits.push((import.range, imports::spell(&path.seen_from(&new_folder))));
            }
            _ => {}
        }
    }
    let links = links::rebased(document, &old_folder, &new_folder);
    edits.extend(links.into_iter().filter(|(link, _)| is_moved(link.start)));
    let moved = trim_blank_lines(&splice(text, edits));
    leave_behind(engine, layout, (old, new), from, &staying)?;
    Ok(moved)
}

/// Leaves the `staying` parts in the old source, and adds a mirror if a chosen host still reads that file.
fn leave_behind(
    engine: &mut Engine,
    layout: &Layout,
    (old, new): (&InstructionFile, &InstructionFile),
    from: &str,
    staying: &[Range<usize>],
) -> Result<(), Finding> {
    let document = &old.document;
    let text = &document.text;
    let is_read = layout
        .group_of(&old.name)
        .is_some_and(|group| group.is_chosen && !(layout.is_single && group.falls_back))
        && !share_a_host(layout, old, new);
    let label = Label {
        from: from.to_owned(),
        adopted: !layout.is_single,
        shown: engine
            .inputs
            .project
            .tree
            .home
            .as_ref()
            .map(|home| home.show(&new.path)),
        ..Label::default()
    };
    let mirror = is_read.then(|| blocks::mirror(&label, ""));
    engine.vouch_for(Target::new(&old.real, Part::Mirror));
    let (mut kept, mut guide) = (Vec::new(), Vec::new());
    for range in staying {
        let part = trim_blank_lines(&text[range.clone()]);
        match document.block_at(range.start).map(|block| block.kind) {
            None | Some(Kind::Unshared) => kept.push(part),
            Some(Kind::Guide) => guide.push(part),
            Some(_) => {}
        }
    }
    kept.extend(mirror.into_iter().chain(guide));
    let left = kept.join("\n");
    let why = format!("text moved to {from}");
    engine.write(if left.is_empty() {
        Rewrite::removal(&old.real, why)
    } else {
        Rewrite::new(&old.real, old.format.encode(&left), Order::Removal, why)
    })?;
    Ok(())
}

fn share_a_host(layout: &Layout, one: &InstructionFile, other: &InstructionFile) -> bool {
    layout
        .group_of(&one.name)
        .is_some_and(|group| group.names.contains(&other.name.as_str()))
}

/// Returns the ranges of the sections in `one` that `other` has word for word.
fn shared_sections(one: &Markdown, other: &Markdown) -> Vec<Range<usize>> {
    let theirs = sections(other, &foreign_blocks(other), &[]);
    let is_shared = |section: &Section| {
        section.has_body() && theirs.iter().any(|other| other.words == section.words)
    };
    let ours = sections(one, &foreign_blocks(one), &[]).into_iter();
    ours.filter(is_shared).map(|own| own.range).collect()
}

/// Returns the new source's text without imports of the files that are about to mirror it. The first such import is
/// replaced by an empty mirror, which marks where the moved text belongs.
fn without_imports_of_mirrors(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    new: &InstructionFile,
    old: Option<&InstructionFile>,
) -> String {
    let text = &new.document.text;
    let holds_mirror = |file: &InstructionFile| file.mirror_of_text(layout).is_some();
    let is_mirror = |real: &RelPath| {
        let is_old = old.is_some_and(|old| old.real == *real);
        *real != new.real && (is_old || folder.main_file(real).is_some_and(holds_mirror))
    };
    let reaches_one = |path: RelPath| {
        let mut files = folder.places.iter();
        let file = files.find(|file| file.path == path || file.real == path);
        let reach = |file| folder.reach(inputs, file, Syntax::Prose);
        // A missing file comes back as a mirror once its host is chosen.
        file.is_some_and(|file| !file.exists || reach(file).iter().any(is_mirror))
    };
    let imports = own_imports(&new.document, Syntax::Prose)
        .into_iter()
        .filter(|import| {
            new.real
                .parent()
                .join(&import.path)
                .is_some_and(reaches_one)
        });
    let mut edits: Vec<_> = imports.map(|import| disarm(text, import.range)).collect();
    let is_a_paragraph = |line: &Range<usize>| {
        let piece = new.document.outline().piece_at(line.start);
        new.document.block_at(line.start).is_none()
            && piece
                .is_some_and(|piece| piece.range.start == line.start && piece.range.end <= line.end)
    };
    if let Some((_, place)) = edits
        .iter_mut()
        .find(|(line, left)| left.is_empty() && is_a_paragraph(line) && new.mirror().is_none())
    {
        *place = blocks::mirror(&Label::default(), "");
    }
    let edited = if edits.is_empty() {
        text.to_string()
    } else {
        splice(text, edits).trim_start_matches('\n').to_owned()
    };
    if is_blank(&edited) {
        String::new()
    } else {
        edited
    }
}

/// Returns the edit that disables an import: it deletes a line that holds nothing else, and otherwise escapes the `@`.
fn disarm(text: &str, import: Range<usize>) -> (Range<usize>, String) {
    let line = line_start(text, import.start)..line_end(text, import.start);
    if text[line.clone()].trim() == &text[import.clone()] {
        (line, String::new())
    } else {
        (import.start..import.start, "\\".to_owned())
    }
}
