//! A plugin's hooks as one entry, and the files that they need. Installing the hooks does not turn them on.

use super::manifests::Plugin;
use super::naming::Candidate;
use super::needs::paths_in;
use super::{Form, Offer, Offered, ROOT_VARIABLES, Reader};
use crate::document::json::{items, members};
use crate::hosts::ConfigFile;
use crate::hosts::hooks::{SOURCE_FILE, SOURCE_HOST, is_event};
use crate::hosts::reading::rewrite_after;
use crate::model::pack::entry_id;
use crate::model::{Bytes, Code, Error, Finding, Kind, RelPath, Root, digest, words};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

/// The file in an installed hook entry that holds the hooks which `wire` merges into the settings.
pub const HOOKS_FILE: &str = "hooks.json";
const ROOT: &str = ROOT_VARIABLES[0];
const PROJECT_FOLDER: [&str; 4] = [
    "\"$CLAUDE_PROJECT_DIR\"",
    "\"${CLAUDE_PROJECT_DIR}\"",
    "$CLAUDE_PROJECT_DIR",
    "${CLAUDE_PROJECT_DIR}",
];
/// A script that mentions a folder's name usually needs that whole folder. These folders are exceptions, since they
/// hold no code for hooks.
const NO_CODE: [&str; 10] = [
    "skills", "agents", "commands", "rules", "plugins", "docs", "assets", "test", "tests",
    "examples",
];

fn handlers(hooks: &mut Value) -> impl Iterator<Item = &mut Value> {
    let groups = hooks
        .as_object_mut()
        .into_iter()
        .flat_map(Map::values_mut)
        .filter_map(Value::as_array_mut)
        .flatten();
    groups
        .filter_map(|group| group.get_mut("hooks")?.as_array_mut())
        .flatten()
}

/// Rewrites the command and each argument. `rewrite` is told whether a shell reads the text.
fn rewrite_calls(hooks: &mut Value, rewrite: impl Fn(&str, bool) -> String) {
    for handler in handlers(hooks) {
        let has_a_shell = handler.get("args").is_none();
        let fields = handler
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(key, _)| ["command", "args"].contains(&key.as_str()));
        for (_, value) in fields {
            let texts = match value {
                Value::Array(arguments) => arguments.as_mut_slice(),
                command => std::slice::from_mut(command),
            };
            for text in texts {
                if let Value::String(text) = text {
                    *text = rewrite(text, has_a_shell);
                }
            }
        }
    }
}

/// Rewrites a command so that each path to a file of the plugin starts with the plugin's root variable.
fn from_the_plugin(reader: &Reader, plugin: &Plugin, command: &str, has_a_shell: bool) -> String {
    let command = ROOT_VARIABLES[1..]
        .iter()
        .fold(command.to_owned(), |command, other| {
            command.replace(other, ROOT)
        });
    let word = |word: &str| {
        let quote = if word.starts_with('"')
            && !PROJECT_FOLDER.iter().any(|start| word.starts_with(start))
        {
            "\""
        } else {
            ""
        };
        let bare = &word[quote.len()..];
        let rest = PROJECT_FOLDER
            .iter()
            .find_map(|start| bare.strip_prefix(start)?.strip_prefix('/'))
            .unwrap_or(bare);
        let path = paths_in(rest)
            .next()
            .filter(|path| rest.starts_with(path))
            .or((rest != bare).then(|| rest.trim_end_matches(['"', ' '])));
        match path.and_then(|path| plugin.folder.join(path)) {
            Some(path) if reader.has_file(&path) && quote.is_empty() && has_a_shell => {
                format!("\"{ROOT}\"/{}", rest.trim_start_matches("./"))
            }
            Some(path) if reader.has_file(&path) => {
                format!("{quote}{ROOT}/{}", rest.trim_start_matches("./"))
            }
            _ => word.to_owned(),
        }
    };
    command.split_inclusive(' ').map(word).collect()
}

/// Why Claude Code would not run these hooks from a project's settings.
fn objection(reader: &Reader, hooks: &Value) -> Option<String> {
    if let Some((event, _)) = members(hooks).find(|(event, _)| !is_event(event)) {
        return Some(format!(
            "only hooks in Claude Code's format can be installed, and Claude Code has no event {event}"
        ));
    }
    let text = json!({ "hooks": hooks }).to_string();
    if let Some(word) = ["PLUGIN_DATA", "user_config."]
        .into_iter()
        .find(|word| text.contains(word))
    {
        return Some(format!(
            "they use {}, which a host fills in only for an installed plugin",
            word.trim_end_matches('.')
        ));
    }
    let is_a_list_of_groups = |groups: &Value| {
        groups.is_array() && items(groups).iter().all(|group| group["hooks"].is_array())
    };
    if !members(hooks).all(|(_, groups)| is_a_list_of_groups(groups)) {
        return Some("each event must have a list of groups, each with its `hooks`".into());
    }
    Some(
        ConfigFile::alone(SOURCE_FILE, Root::Project, text.as_bytes())
            .refusal(reader.host(SOURCE_HOST)?)?
            .cause,
    )
}

/// The first file of the plugin that a hook reads or runs, and that is not there.
fn missing_file(reader: &Reader, plugin: &Plugin, hooks: &Value) -> Option<RelPath> {
    let text = hooks.to_string().replace("\\\"", "");
    let named = text
        .match_indices(ROOT)
        .filter(|(at, _)| !text[..*at].trim_end().ends_with('>'));
    let paths = named.filter_map(|(at, _)| {
        let rest = text[at + ROOT.len()..].strip_prefix('/')?;
        let path = &rest[..rest.find(|c: char| c.is_whitespace() || "\"';|&)\\".contains(c))?];
        plugin
            .folder
            .join(path)
            .filter(|file| file.extension().is_some() && !path.contains(['$', '*']))
    });
    paths
        .into_iter()
        .find(|path| !reader.has_file(path) && !reader.has_folder(path))
}

pub fn find(
    reader: &Reader,
    plugin: &Plugin,
    offer: &mut Offer,
) -> Result<Option<Candidate>, Error> {
    let name = plugin.name(reader).unwrap_or_else(|| "hooks".into());
    let mut files = Vec::new();
    let mut is_flawed = false;
    let settings = [
        SOURCE_FILE,
        "settings.json",
        ".cursor/hooks.json",
        ".codex/hooks.json",
    ]
    .map(|file| plugin.folder.child(file));
    for path in plugin
        .places(reader, Kind::Hook)
        .into_iter()
        .chain(settings)
    {
        let data = reader.json(&path, &mut offer.findings)?;
        is_flawed |= data.is_null() && reader.has_file(&path);
        files.push((path, data["hooks"].clone()));
    }
    files.extend(
        plugin
            .values("hooks")
            .map(|(path, inline)| (path.clone(), inline.get("hooks").unwrap_or(inline).clone())),
    );
    let (mut all, mut first) = (Map::new(), None);
    for (path, mut hooks) in files
        .into_iter()
        .filter(|(_, hooks)| members(hooks).next().is_some())
    {
        rewrite_calls(&mut hooks, |text, has_a_shell| {
            from_the_plugin(reader, plugin, text, has_a_shell)
        });
        let for_gemini =
            (plugin.dialect == "gemini").then(|| "they are written for Gemini CLI".to_owned());
        if let Some(file) = missing_file(reader, plugin, &hooks) {
            offer.refuse_broken(
                entry_id(Kind::Hook, &name),
                &path,
                1,
                &format!("a hook needs {file}, which the pack does not have"),
            );
            continue;
        }
        if let Some(cause) = objection(reader, &hooks).or(for_gemini) {
            let finding = Finding::new(
                Code::PackIncomplete,
                &path,
                format!("these hooks are not offered: {cause}"),
                "install the plugin in its own host",
            );
            offer.refuse(entry_id(Kind::Hook, &name), finding);
            continue;
        }
        first.get_or_insert(path);
        for (event, groups) in members(&hooks) {
            if let Value::Array(known) = all.entry(event).or_insert(json!([])) {
                let new = Vec::from_iter(
                    items(groups)
                        .iter()
                        .filter(|group| !known.contains(group))
                        .cloned(),
                );
                known.extend(new);
            }
        }
    }
    Ok(first.map(|path| {
        let description = format!("Runs on {}", words::list(all.keys()));
        // The digest is of the path, because identical commands in two plugins run different scripts.
        let digest = digest(path.as_str().as_bytes());
        let entry = Offered::new(Kind::Hook, name, &path, &plugin.folder);
        (
            Offered {
                description: Some(description),
                form: Form::Data(all.into()),
                is_flawed,
                ..entry
            },
            digest,
        )
    }))
}

/// Replaces the plugin's root variable with `place` in double quotes, since a project's path may have spaces.
fn with_quoted_root(command: &str, place: &str) -> String {
    crate::guards::shell::replace_by_quote(command, ROOT, |quote| match quote {
        Some('"') => place.to_owned(),
        Some(_) => format!("'\"{place}\"'"),
        None => format!("\"{place}\""),
    })
}

/// Rewrites the hooks to run from `folder` in a project. Once that folder is removed, they do nothing.
pub fn installed_in(folder: &RelPath, hooks: &Value) -> Value {
    let (mut hooks, place) = (hooks.clone(), format!("${{CLAUDE_PROJECT_DIR}}/{folder}"));
    rewrite_calls(&mut hooks, |text, has_a_shell| match has_a_shell {
        true => format!(
            "[ -d \"{place}\" ] || exit 0; export CLAUDE_PLUGIN_ROOT=\"{place}\"; {}",
            with_quoted_root(text, &place)
        ),
        false => text.replace(ROOT, &place),
    });
    json!({ "hooks": hooks })
}

/// Rewrites a script to run from `folder` in a project. A script that was written for its own repository reaches the
/// `needed` files in `.claude` through the project's folder, and they are not there any more.
pub fn script_in(
    folder: &RelPath,
    bytes: Bytes,
    plugin: &RelPath,
    needed: &BTreeSet<RelPath>,
) -> Bytes {
    const VARIABLE: &str = "CLAUDE_PROJECT_DIR";
    let Some(text) = std::str::from_utf8(&bytes)
        .ok()
        .filter(|text| text.contains(VARIABLE))
    else {
        return bytes;
    };
    let moved = rewrite_after(text, VARIABLE, |part| {
        let (closing, rest) = part.split_once('/')?;
        let path = paths_in(rest)
            .next()
            .filter(|path| rest.starts_with(path) && path.starts_with(".claude/"))?;
        let path = plugin.join(path)?;
        let is_installed = needed.range(path.clone()..).next().is_some_and(|file| {
            *file == path || path.name() == "hooks" && file.inside(path.as_str()).is_some()
        });
        let is_settings = path.name().starts_with("settings");
        (is_installed && !is_settings && closing.chars().all(|c| "}\":-.".contains(c)))
            .then(|| format!("{VARIABLE}{closing}/{folder}/{rest}"))
    });
    moved.into_bytes().into()
}

/// Returns the plugin's files that the hooks refer to, the other files in the same folders, and every file that those
/// refer to in turn.
pub fn needed_files(
    reader: &Reader,
    plugin: &RelPath,
    hooks: &Value,
) -> Result<BTreeSet<RelPath>, Error> {
    let mut needed = BTreeSet::new();
    let mut folders = BTreeSet::new();
    let mut texts = vec![hooks.to_string().replace("\\\"", "")];
    let mut is_a_script = false;
    while let Some(text) = texts.pop() {
        let mut named = Vec::new();
        for word in paths_in(&text) {
            let ends = word
                .match_indices('/')
                .map(|(at, _)| &word[at + 1..])
                .take(8);
            let mut paths = [word]
                .into_iter()
                .chain(ends)
                .filter_map(|end| plugin.join(end));
            named.extend(
                paths.find(|path| path.inside(plugin.as_str()).is_some() && reader.has_file(path)),
            );
        }
        let beside = named
            .iter()
            .map(RelPath::parent)
            .filter(|folder| !is_a_script && folder != plugin);
        let imported = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .filter(|word| is_a_script && !word.is_empty() && !NO_CODE.contains(word));
        let wanted = Vec::from_iter(beside.chain(imported.map(|word| plugin.child(word))));
        for folder in wanted
            .into_iter()
            .filter(|folder| reader.has_folder(folder) && folders.insert(folder.clone()))
        {
            named.extend(reader.snapshot.below(&folder).map(|(_, path)| path.clone()));
        }
        for path in named.into_iter().filter(|path| needed.insert(path.clone())) {
            reader.count(reader.snapshot.files.get(&path).map_or(0, |blob| blob.size))?;
            if path.extension() != Some("md") {
                texts.extend(
                    reader
                        .file(&path)?
                        .and_then(|bytes| crate::text::Text::lf_of(&bytes)),
                );
            }
        }
        is_a_script = true;
    }
    Ok(needed)
}
