//! The files outside an entry that its text tells an agent to read or run.

use super::contents::is_a_licence;
use super::{Offered, Reader};
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Kind, RelPath};

/// The variables that hosts use for a plugin's folder. Claude Code's comes first.
pub const ROOT_VARIABLES: [&str; 5] = [
    "${CLAUDE_PLUGIN_ROOT}",
    "$CLAUDE_PLUGIN_ROOT",
    "${PLUGIN_ROOT}",
    "${CURSOR_PLUGIN_ROOT}",
    "${extensionPath}",
];

const SCRIPTS: &str = "scripts/";

/// The words of a text that may be paths.
pub fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "()[]`\"'<>#=;|&*,".contains(c));
    words
        .map(|word| word.trim_start_matches('@').trim_end_matches(['.', ':']))
        .filter(|word| word.contains('/'))
}

/// The first file of the pack that the entry's main text names, and that would not be installed with it.
pub fn outside(reader: &Reader, entry: &Offered, text: &str) -> Option<RelPath> {
    named_from(reader, entry, &entry.path.parent(), text)
}

/// The first file of the pack that a skill's script reaches by a relative path, and that is not installed with it.
pub fn of_script(
    reader: &Reader,
    skill: &Offered,
    script: &RelPath,
    bytes: &[u8],
) -> Option<RelPath> {
    let text = std::str::from_utf8(bytes)
        .ok()
        .filter(|_| is_a_script(script.as_str()))?;
    // A script usually puts its own folder in front, as in `$(dirname "$0")/../lib/util.sh`.
    let climbs = paths_in(text).filter_map(|word| Some(&word[word.find("../")?..]));
    named_from(
        reader,
        skill,
        &script.parent(),
        &Vec::from_iter(climbs).join(" "),
    )
}

fn is_a_script(path: &str) -> bool {
    [".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"]
        .iter()
        .any(|ending| path.ends_with(ending))
}

fn named_from(reader: &Reader, entry: &Offered, start: &RelPath, text: &str) -> Option<RelPath> {
    if !["../", "PLUGIN_ROOT", "extensionPath", SCRIPTS]
        .iter()
        .any(|sign| text.contains(sign))
    {
        return None;
    }
    let folder = entry.path.parent();
    let is_a_skill = |outer: &RelPath| reader.has_file(&outer.child(SKILL_FILE));
    // Skills that are siblings in the pack are siblings in the project too, so paths between them still work.
    let is_in_a_sibling = |path: &RelPath| {
        let outer = folder.parent();
        let name = path
            .inside(outer.as_str())
            .and_then(|rest| rest.split('/').next());
        entry.kind == Kind::Skill && name.is_some_and(|name| is_a_skill(&outer.child(name)))
    };
    let is_about_the_pack = |path: &RelPath| {
        let name = path.name().to_lowercase();
        is_a_licence(&name)
            || ["readme", "changelog", "contributing"]
                .iter()
                .any(|start| name.starts_with(start))
    };
    let named = |word: &str| match ROOT_VARIABLES
        .iter()
        .find_map(|root| word.strip_prefix(root)?.strip_prefix('/'))
    {
        Some(rest) => entry.plugin.join(rest),
        None if entry.kind == Kind::Skill && word.starts_with("../") => start.join(word),
        // A skill's own scripts are named in the same way, so the pack's count only if the skill lacks them.
        None if entry.kind == Kind::Skill
            && word.trim_start_matches("./").starts_with(SCRIPTS)
            && is_a_script(word) =>
        {
            entry
                .plugin
                .join(word)
                .filter(|_| folder.join(word).is_some_and(|own| !reader.has_file(&own)))
        }
        // The entry folders are siblings in a project too, so paths between them still work.
        None if word.starts_with("../") => folder.join(word).filter(|path| {
            !["skills", "agents", "commands", "rules"]
                .iter()
                .any(|kind| path.inside(entry.plugin.child(kind).as_str()).is_some())
        }),
        None => None,
    };
    paths_in(text).filter_map(named).find(|path| {
        let is_its_own = entry.kind == Kind::Skill && path.inside(folder.as_str()).is_some();
        reader.has_file(path) && !is_its_own && !is_in_a_sibling(path) && !is_about_the_pack(path)
    })
}
