//! What a reviewer should look at when a pack's entry arrives or changes.

use crate::catalog::pack::{Contents, Offered, is_a_licence};
use crate::model::{Bytes, Code, Content, Finding, Kind, Part, RelPath, Target, words};
use crate::text::front_matter::Page;
use crate::text::line_at;
use crate::text::secrets;
use serde_json::Value;

const SCRIPTS: [&str; 11] = [
    "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "ps1", "bat", "cmd",
];

/// A file that differs from the installed one, with that one's bytes as they are now.
pub struct Changed<'a> {
    pub target: &'a Target,
    pub content: &'a Content,
    pub before: Option<Bytes>,
}

/// The commands that a host runs as it loads the text.
fn shell_calls(text: &str) -> Vec<String> {
    let calls = [("!`", "`"), ("!{", "}"), ("```!\n", "```")]
        .into_iter()
        .flat_map(|(open, close)| {
            let starts = text.match_indices(open).filter(|(at, _)| {
                text[..*at]
                    .chars()
                    .next_back()
                    .is_none_or(char::is_whitespace)
            });
            starts.filter_map(move |(at, _)| Some(text[at + open.len()..].split_once(close)?.0))
        });
    calls
        .map(|call| {
            format!(
                "`{}`",
                call.split_whitespace().collect::<Vec<_>>().join(" ")
            )
        })
        .collect()
}

/// One line for each thing in the changed files that runs, is allowed to, or has other terms.
pub fn alerts(entry: &Offered, changed: &[Changed]) -> Vec<String> {
    let (id, mut alerts) = (entry.id(), Vec::new());
    let is_a_script = |file: &&Changed| {
        file.content.executable
            || file
                .target
                .path
                .extension()
                .is_some_and(|extension| SCRIPTS.contains(&extension))
    };
    for (is_new, what) in [(true, "new"), (false, "changed")] {
        let scripts = words::some_of(
            changed
                .iter()
                .filter(is_a_script)
                .filter(|file| file.before.is_none() == is_new)
                .map(|file| {
                    file.target
                        .path
                        .parts()
                        .skip(3)
                        .collect::<Vec<_>>()
                        .join("/")
                }),
        );
        alerts
            .extend((!scripts.is_empty()).then(|| format!("{id} has {what} scripts: {scripts}.")));
    }
    for Changed {
        target,
        content,
        before,
    } in changed
    {
        if is_a_licence(target.path.name()) && before.is_some() {
            alerts.push(format!("The licence in {} has changed.", target.path));
        } else if target.part != Part::File {
            let server: Value = serde_json::from_slice(&content.bytes).unwrap_or_default();
            alerts.push(format!(
                "{id} will be run or called by each host: {}",
                secrets::mask(&server.to_string())
            ));
        } else if entry.kind != Kind::Skill
            || target.path.parts().count() == 4 && target.path.name() == entry.path.name()
        {
            let (new, old) = (
                Page::parse(&content.bytes),
                Page::parse(before.as_deref().unwrap_or_default()),
            );
            let differs = |key: &str| new.fields.get(key) != old.fields.get(key);
            let tools = new
                .list("allowed-tools")
                .filter(|tools| !tools.is_empty() && differs("allowed-tools"));
            alerts.extend(
                tools.map(|tools| format!("{id} pre-approves these tools: {}.", tools.join(", "))),
            );
            let licence = (differs("license")
                && (before.is_some()
                    || new
                        .string("license")
                        .is_some_and(|name| name.to_lowercase().contains("proprietary"))))
            .then(|| new.string("license").unwrap_or_else(|| "none".into()));
            alerts.extend(licence.map(|name| format!("{id} names this licence: {name}")));
            let (mut calls, known) = (shell_calls(new.body()), shell_calls(old.body()));
            calls.retain(|call| !known.contains(call));
            alerts.extend(
                (!calls.is_empty())
                    .then(|| format!("{id} runs these when it is called: {}.", calls.join(", "))),
            );
            alerts.extend((!entry.powers.is_empty()).then(|| {
                format!(
                    "{id} brings its own {}, as you allowed.",
                    words::list(&entry.powers)
                )
            }));
        }
    }
    alerts
}

/// Whether a person sees nothing where the model reads this. Joiners are usual between letters outside ASCII.
fn is_hidden(previous: char, c: char) -> bool {
    match c {
        '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0e}' => previous.is_ascii(),
        _ => {
            matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{180e}' | '\u{3164}' | '\u{e0000}'..='\u{e01ef}')
        }
    }
}

fn hidden_unicode(path: &RelPath, text: &str) -> Option<Finding> {
    let text =
        Some(text.strip_prefix('\u{feff}').unwrap_or(text)).filter(|text| !text.is_ascii())?;
    let (_, (at, c)) = std::iter::once(' ')
        .chain(text.chars())
        .zip(text.char_indices())
        .find(|(previous, (_, c))| is_hidden(*previous, *c))?;
    let message = format!(
        "this file of a pack holds a character that cannot be seen (U+{:04X}), and that a model reads",
        u32::from(c)
    );
    Some(
        Finding::new(
            Code::HiddenUnicode,
            path,
            message,
            "look at the line in a viewer that shows every character",
        )
        .at(line_at(text, at)),
    )
}

/// What is hidden in a changed file, and what it needs that does not come with it.
pub fn findings(
    file: &Changed,
    contents: &Contents,
    exists: &dyn Fn(&RelPath) -> bool,
) -> Vec<Finding> {
    let (path, Ok(text)) = (&file.target.path, std::str::from_utf8(&file.content.bytes)) else {
        return Vec::new();
    };
    let lacks = |cause: String| {
        Finding::new(
            Code::PackIncomplete,
            path,
            cause,
            "add what it needs, or do without this entry",
        )
    };
    let is_prose = path.extension() == Some("md") || file.target.part != Part::File;
    let is_missing = |named: &&str| {
        let sibling = path.parent().join(named).filter(|other| {
            other.parts().count() > 3
                && other.parts().take(2).eq(path.parts().take(2))
                && other.extension().is_some()
        });
        sibling.is_some_and(|other| {
            !exists(&other) && !contents.files.contains_key(&Target::file(&other))
        })
    };
    let words = text.split(|c: char| c.is_whitespace() || "()`\"'<>#".contains(c));
    let missing = (is_prose && text.contains("../"))
        .then(|| {
            words
                .filter(|word| word.starts_with("../"))
                .map(|word| word.trim_end_matches(['.', ',']))
                .find(is_missing)
        })
        .flatten();
    [
        hidden_unicode(path, text),
        text.starts_with("version https://git-lfs.")
            .then(|| lacks("this is only a Git LFS pointer, not the file".into())),
        (is_prose && text.contains("${CLAUDE_PLUGIN_ROOT}"))
            .then(|| lacks("this names ${CLAUDE_PLUGIN_ROOT}, which only a plugin has".into())),
        missing.map(|named| lacks(format!("this names {named}, which is not installed"))),
    ]
    .into_iter()
    .flatten()
    .collect()
}
