//! rulesync's sources: pages with front matter in `.rulesync`, one folder for each kind.

use super::Tool;
use super::sources::Sources;
use crate::model::{Definition, Finding, Kind, RelPath, Rule, Trigger};
use crate::patch::front_matter::Page;
use crate::project::Inputs;
use serde_json::{Map, Value};

/// A generated root file without the list of further rules that may open it.
pub fn without_index(text: &str) -> &str {
    let Some(rest) = text.strip_prefix("Please also reference the following") else {
        return text;
    };
    let is_index =
        |line: &&str| line.trim().is_empty() || line.starts_with(' ') || line.starts_with("rules[");
    &rest[rest
        .split_inclusive('\n')
        .enumerate()
        .take_while(|(number, line)| *number == 0 || is_index(line))
        .map(|(_, line)| line.len())
        .sum()..]
}

/// The shared keys, with those for Claude Code lifted to the top.
fn fields(page: &Page) -> Map<String, Value> {
    let shared = page
        .fields
        .iter()
        .filter(|(key, value)| *key != "targets" && !value.is_object());
    let lifted = page
        .fields
        .get("claudecode")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    shared
        .chain(lifted)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn add_rule(sources: &mut Sources, path: &RelPath, name: &str, page: &Page) {
    let is_set = |key: &str| page.fields.get(key).is_some_and(|value| value == true);
    let subproject = page
        .fields
        .get("agentsmd")
        .and_then(|own| RelPath::parse(own["subprojectPath"].as_str()?));
    let globs = page.list("globs").unwrap_or_default();
    let is_called = page
        .fields
        .get("cursor")
        .is_some_and(|own| own["alwaysApply"] == false)
        && globs.is_empty();
    let trigger = match page.string("description") {
        Some(_) if is_called => Trigger::Model,
        None if is_called => Trigger::Manual,
        _ if globs.is_empty() || globs.iter().any(|glob| glob == "**/*" || glob == "**") => {
            Trigger::Always
        }
        _ => Trigger::Paths(globs),
    };
    let rule = Rule {
        name: name.to_owned(),
        description: page.string("description"),
        trigger,
        text: page.body().to_owned(),
        other_keys: Vec::new(),
    };
    match subproject {
        _ if is_set("localRoot") => sources.left.push(format!("{path}, which is personal")),
        _ if is_set("root") => sources.add_instructions(&RelPath::ROOT, page.body()),
        Some(folder) => {
            sources.add_instructions(&folder, page.body());
            sources.superseded.push(Definition::Rule(rule));
        }
        None => sources.entries.push(Definition::Rule(rule)),
    }
}

pub fn read(inputs: &Inputs) -> Result<Sources, Finding> {
    let (mut sources, home) = (Sources::default(), Tool::Rulesync.folder());
    let names = inputs.draft.files_below(&home)?;
    for name in &names {
        let path = home.child(name);
        let page = || {
            Ok::<_, Finding>(Page::parse(
                inputs.text(&path)?.unwrap_or_default().lf.as_bytes(),
            ))
        };
        let is_left = name.contains(".curated/") || inputs.project.tree.is_private(&path);
        match name
            .split_once('/')
            .map(|(kind, file)| (kind, file, file.strip_suffix(".md")))
        {
            _ if is_left => sources.left.push(path.to_string()),
            Some(("skills", file, _)) => sources.skill_files.push((path, file.to_owned())),
            Some(("rules", _, Some(name))) => add_rule(&mut sources, &path, name, &page()?),
            Some((kind @ ("subagents" | "commands"), _, Some(name))) => {
                let (kind, page) = (
                    if kind == "commands" {
                        Kind::Command
                    } else {
                        Kind::Subagent
                    },
                    page()?,
                );
                sources.add_entry(inputs, kind, &path, name, &page, fields(&page));
            }
            None if name == "mcp.jsonc"
                || name == "mcp.json" && !names.iter().any(|other| other == "mcp.jsonc") =>
            {
                sources.add_servers_in_json(inputs, &path)?
            }
            _ => sources.left.push(path.to_string()),
        }
    }
    Ok(sources)
}
