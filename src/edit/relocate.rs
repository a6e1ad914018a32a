//! `init --source`: moving the text, so that another file is the source.

use crate::disk::Order;
use crate::document::blocks::{self, Kind, Label, Markdown};
use crate::document::links;
use crate::document::sections::{Section, foreign_blocks, sections};
use crate::model::{Code, Finding, Part, RelPath, Root, Target};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::instructions::Layout;
use crate::produce::instructions::folder::{Folder, InstructionFile, own_imports};
use crate::produce::instructions::retire::{plain_body, without_guide};
use crate::produce::instructions::source::{self, Source};
use crate::project::Inputs;
use crate::text::imports::{self, Syntax};
use crate::text::merge::survives_in;
use crate::text::{is_blank, line_end, line_start, splice, trim_blank_lines, within};
use std::ops::Range;

/// A bare name moves every folder's source and is stored. A nested instruction file moves only its own folder's.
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
    let before: Vec<Folder> = scope
        .iter()
        .map(|path| Folder::read(&engine.inputs, layout, path))
        .collect::<Result<_, _>>()?;
    let sources: Vec<Option<String>> = before
        .iter()
        .map(
            |folder| match source::choose(&engine.inputs, layout, folder) {
                Source::File(file) => Some(file.name.clone()),
                _ => None,
            },
        )
        .collect();
    if owner.is_root() {
        engine.inputs.config.source = Some(target.clone());
    }
    for (mut folder, source) in before.into_iter().zip(sources) {
        if folder.file(&name).is_none() {
            folder.add(&engine.inputs, layout, &name, folder.path.child(&name))?;
        }
        match folder
            .file(&name)
            .and_then(|file| folder.main_file(&file.real))
            .filter(|file| file.is_writable)
        {
            Some(new) => move_in(
                engine,
                layout,
                &folder,
                source.and_then(|name| folder.file(&name)),
                new,
            )?,
            None if folder.path == owner => {
                let message = format!(
                    "{target} is excluded, or is a link that agentlay may not write through"
                );
                return Err(Finding::new(
                    Code::FileRefused,
                    target,
                    message,
                    "name another file",
                ));
            }
            None => {}
        }
    }
    Ok(())
}

/// Under the single layout, a file that only imports AGENTS.md for a host that reads it anyway just doubles the text.
/// But a personal file such as `CLAUDE.local.md` turns that host's fallback off, and then it needs the import.
pub fn settle_stubs(
    engine: &mut Engine,
    layout: &Layout,
    folders: &[RelPath],
) -> Result<(), Finding> {
    for path in folders {
        let folder = Folder::read(&engine.inputs, layout, path)?;
        let Some(single) = folder.single_file() else {
            continue;
        };
        if let Some(stub) = needed_stub(&engine.inputs, layout, &folder) {
            if !stub.exists {
                let import = imports::spell(&single.path.seen_from(&stub.path.parent())) + "\n";
                let why = format!(
                    "imports {}, since a personal file keeps its host from reading that",
                    single.name
                );
                engine.write(Rewrite::new(
                    &stub.real,
                    single.format.sibling().encode(&import),
                    Order::Source,
                    why,
                ))?;
            }
            continue;
        }
        for file in folder
            .files()
            .filter(|file| file.is_writable && !file.is_link)
        {
            let text = without_guide(&file.document);
            let imported = text
                .trim()
                .strip_prefix('@')
                .and_then(|path| file.real.parent().join(path));
            if imported.as_ref() == Some(&single.path)
                && layout
                    .group_of(&file.name)
                    .is_some_and(|group| group.falls_back)
                && !engine.inputs.project.tree.is_private(&file.real)
            {
                engine.write(Rewrite::removal(
                    &file.real,
                    format!("its host reads {}", single.name),
                ))?;
            }
        }
    }
    Ok(())
}

/// The file of a host whose fallback to AGENTS.md a personal file in this folder turns off.
fn needed_stub<'f>(
    inputs: &Inputs,
    layout: &Layout,
    folder: &'f Folder,
) -> Option<&'f InstructionFile> {
    let names = layout
        .chosen()
        .filter(|group| group.falls_back)
        .filter_map(|group| group.names.first());
    let mut hidden = names.filter(|name| {
        inputs
            .draft
            .is_file(&folder.path.child(&name.replace(".md", ".local.md")))
    });
    folder.file(hidden.next()?)
}

fn move_in(
    engine: &mut Engine,
    layout: &Layout,
    folder: &Folder,
    old: Option<&InstructionFile>,
    new: &InstructionFile,
) -> Result<(), Finding> {
    let start = if engine.inputs.root == Root::Home {
        blocks::FROM_HOME
    } else {
        ""
    };
    let from = format!("{start}{}", new.path.seen_from(&folder.path));
    let last_copy = std::iter::once(new)
        .chain(folder.files())
        .find_map(|file| Some((file, file.mirror_of_text(layout)?)));
    let moved = match (old, last_copy) {
        (Some(old), _) if old.real == new.real => {
            let link = engine
                .inputs
                .config
                .source
                .as_ref()
                .and_then(|name| folder.file(name.as_str()))
                .filter(|file| file.is_link);
            let note = link.map(|link| {
                format!(
                    "{} is a link, so the text stays in {}.",
                    link.path, new.real
                )
            });
            engine.plan.messages.extend(note);
            return Ok(());
        }
        (Some(old), _) if !old.is_writable || engine.inputs.project.tree.is_private(&old.real) => {
            return Ok(());
        }
        (Some(old), _) => take_text(engine, layout, old, new, &from)?,
        (None, Some((copy, block))) => plain_body(copy, &copy.document.body(block), layout),
        (None, None) => return Ok(()),
    };
    if let Some(old) = old {
        warn_of_own_text(engine, folder, old, new);
    }
    let moved = if old.is_none()
        && survives_in(
            &moved,
            &new.mirror().map_or(new.document.text.to_string(), |block| {
                new.document.without(block)
            }),
        ) {
        String::new()
    } else {
        moved
    };
    let document = Markdown::parse(without_imports_of_mirrors(
        &engine.inputs,
        layout,
        folder,
        new,
        old,
    ))
    .map_err(|problem| problem.in_file(Code::MarkerInvalid, &new.path))?;
    // The text takes the place of the mirror, or of one that is put in for the purpose.
    let document = match document.block(Kind::Mirror) {
        Some(_) => document,
        None => Markdown::parse(
            document.with_block(Kind::Mirror, &blocks::mirror(&Label::default(), "")),
        )
        .unwrap_or(document),
    };
    let text = document.block(Kind::Mirror).map_or_else(
        || format!("{}\n{moved}", document.text),
        |block| document.unwrapped(block, &moved),
    );
    let fresh = old.filter(|_| !new.exists).map(|old| old.format.sibling());
    engine.write(Rewrite::new(
        &new.real,
        fresh.as_ref().unwrap_or(&new.format).encode(&text),
        Order::Source,
        "now the source",
    ))?;
    relabel_mirrors(engine, layout, folder, (old, new), &from, &text)?;
    engine.plan.messages.push(match old {
        _ if !folder.path.is_root()
            && engine
                .inputs
                .config
                .source
                .as_ref()
                .is_some_and(|name| name.as_str() == from) =>
        {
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

/// Says what becomes of the text that the new source had before the move.
fn warn_of_own_text(
    engine: &mut Engine,
    folder: &Folder,
    old: &InstructionFile,
    new: &InstructionFile,
) {
    let path = &new.path;
    if !source::only_points_at(&new.document, old) {
        if source::has_text(folder, new) {
            engine.plan.alerts.push(format!("The text that {path} had for its own host now reaches every host; an `unshared` block keeps it there."));
        }
    } else if own_imports(&new.document, Syntax::Prose).is_empty() {
        engine.plan.messages.push(format!(
            "{path} still tells its reader to see {}: reword or delete that.",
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
        // With the old source gone nothing was carried back, so a mirror that says more keeps its text.
        let text = if old.is_none() && !survives_in(&plain_body(file, &body, layout), text) {
            engine.report(Finding::kept(
                &file.path,
                "its mirror differed from the new source, so only the markers are gone",
            ));
            file.document
                .unwrapped(block, &plain_body(file, &body, layout))
        } else if share_a_host(layout, file, new)
            || !shared_sections(&file.document, &new.document).is_empty()
        {
            // It is not needed any more, or it comes back as a first mirror, which takes those sections in.
            file.document.without(block)
        } else {
            engine.vouch_for(Target::new(&file.real, Part::Mirror));
            file.document.with_block(
                Kind::Mirror,
                &blocks::mirror(
                    &Label {
                        from: from.to_owned(),
                        ..block.label.clone()
                    },
                    &body,
                ),
            )
        };
        if text.is_empty() {
            engine.write(Rewrite::removal(
                &file.real,
                format!("its host reads {from}"),
            ))?;
        } else {
            engine.write(Rewrite::new(
                &file.real,
                file.format.encode(&text),
                Order::Derived,
                format!("mirror of {from}"),
            ))?;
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
    let mut staying: Vec<Range<usize>> = document
        .blocks
        .iter()
        .map(|block| block.range.clone())
        .chain(in_both)
        .collect();
    staying.extend(Some(0..document.outline().body).filter(|range| !range.is_empty()));
    staying.sort_by_key(|range| range.start);
    staying.dedup_by(|inner, outer| inner.start < outer.end);
    let mut doubled = shared_sections(document, &new.document);
    doubled.retain(|range| !within(&staying, range.start));
    let mut edits: Vec<(Range<usize>, String)> = doubled
        .iter()
        .map(|range| (range.clone(), String::new()))
        .collect();
    let with_blank = |range: &Range<usize>| {
        range.start..range.end + usize::from(text[range.end..].starts_with('\n'))
    };
    edits.extend(
        staying
            .iter()
            .map(|range| (with_blank(range), String::new())),
    );
    for import in own_imports(document, Syntax::Prose)
        .into_iter()
        .filter(|i| !within(&staying, i.range.start) && !within(&doubled, i.range.start))
    {
        if old.real.parent().join(&import.path).as_ref() == Some(&new.path) {
            edits.push(disarm(text, import.range));
            continue;
        }
        let target = old.real.parent().join(&import.path).filter(|path| {
            old.real.parent() != new.real.parent() && engine.inputs.draft.is_file(path)
        });
        edits.extend(target.map(|path| {
            (
                import.range,
                imports::spell(&path.seen_from(&new.real.parent())),
            )
        }));
    }
    let is_moved = |(link, _): &(Range<usize>, String)| {
        !within(&staying, link.start) && !within(&doubled, link.start)
    };
    edits.extend(
        links::rebased(document, &old.real.parent(), &new.real.parent())
            .into_iter()
            .filter(is_moved),
    );
    let moved = trim_blank_lines(&splice(text, edits));
    leave_behind(engine, layout, (old, new), from, &staying)?;
    Ok(moved)
}

/// Leaves the `staying` parts in the old source, with a mirror if its host still reads it.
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
    let mirror = is_read.then(|| {
        blocks::mirror(
            &Label {
                from: from.to_owned(),
                adopted: !layout.is_single,
                ..Label::default()
            },
            "",
        )
    });
    engine.vouch_for(Target::new(&old.real, Part::Mirror));
    let is_ours = |range: &&Range<usize>| document.block_at(range.start).map(|block| block.kind);
    let part = |range: &Range<usize>| trim_blank_lines(&text[range.clone()]);
    let kept = staying
        .iter()
        .filter(|range| matches!(is_ours(range), None | Some(Kind::Unshared)))
        .map(part);
    let guide = staying
        .iter()
        .filter(|range| is_ours(range) == Some(Kind::Guide))
        .map(part);
    match kept
        .chain(mirror)
        .chain(guide)
        .collect::<Vec<_>>()
        .join("\n")
    {
        left if left.is_empty() => {
            engine.write(Rewrite::removal(&old.real, format!("text moved to {from}")))?
        }
        left => engine.write(Rewrite::new(
            &old.real,
            old.format.encode(&left),
            Order::Removal,
            format!("text moved to {from}"),
        ))?,
    };
    Ok(())
}

fn share_a_host(layout: &Layout, one: &InstructionFile, other: &InstructionFile) -> bool {
    layout
        .group_of(&one.name)
        .is_some_and(|group| group.names.contains(&other.name.as_str()))
}

/// The sections of `one` that `other` has word for word.
fn shared_sections(one: &Markdown, other: &Markdown) -> Vec<Range<usize>> {
    let theirs = sections(other, &foreign_blocks(other), &[]);
    let is_shared = |section: &Section| {
        section.has_body() && theirs.iter().any(|other| other.words == section.words)
    };
    sections(one, &foreign_blocks(one), &[])
        .into_iter()
        .filter(is_shared)
        .map(|section| section.range)
        .collect()
}

/// The new source must not import a file that is about to mirror it. The first such import leaves an empty mirror,
/// which marks where the text belongs.
fn without_imports_of_mirrors(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    new: &InstructionFile,
    old: Option<&InstructionFile>,
) -> String {
    let text = &new.document.text;
    let is_mirror = |real: &RelPath| {
        *real != new.real
            && (old.is_some_and(|old| old.real == *real)
                || folder
                    .main_file(real)
                    .is_some_and(|file| file.mirror_of_text(layout).is_some()))
    };
    let reaches_one = |path: &str| {
        let file = new.real.parent().join(path).and_then(|path| {
            folder
                .places
                .iter()
                .find(|file| file.path == path || file.real == path)
        });
        // One that is missing comes back as a mirror once its host is chosen.
        file.is_some_and(|file| {
            !file.exists
                || folder
                    .reach(inputs, file, Syntax::Prose)
                    .iter()
                    .any(is_mirror)
        })
    };
    let imports = own_imports(&new.document, Syntax::Prose)
        .into_iter()
        .filter(|import| reaches_one(&import.path));
    let mut edits: Vec<_> = imports.map(|import| disarm(text, import.range)).collect();
    let is_a_paragraph = |line: &Range<usize>| {
        new.document.block_at(line.start).is_none()
            && new
                .document
                .outline()
                .piece_at(line.start)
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

/// The edit that stops an import: its line goes if it holds nothing else.
fn disarm(text: &str, import: Range<usize>) -> (Range<usize>, String) {
    let line = line_start(text, import.start)..line_end(text, import.start);
    if text[line.clone()].trim() == &text[import.clone()] {
        (line, String::new())
    } else {
        (import.start..import.start, "\\".to_owned())
    }
}
