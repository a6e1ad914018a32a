//! Reading and writing a rule as Markdown whose front matter says when it applies.

use crate::guards::glob;
use crate::hosts::translation::Translation;
use crate::hosts::{EntryFolder, RuleFormat, reading};
use crate::model::{Problem, Rule, Trigger};
use crate::text::front_matter::{Page, scalar};
use crate::text::quoted;

pub fn write(entries: &EntryFolder<RuleFormat>, rule: &Rule) -> Option<Translation> {
    let format = &entries.format;
    let (marks, globs) = match &rule.trigger {
        Trigger::Always => (format.always, &[][..]),
        Trigger::Paths(globs) => (format.for_paths, &globs[..]),
        Trigger::Model | Trigger::Manual | Trigger::Review => return None,
    };
    let mark = |(key, value): &(&str, &str)| match *value {
        "true" | "false" => format!("{key}: {value}"),
        _ => format!("{key}: {}", scalar(value)),
    };
    let mut yaml = Vec::from_iter(marks.iter().map(mark));
    let (negated, globs): (Vec<_>, Vec<_>) =
        glob::plain(globs).partition(|glob| glob.starts_with('!'));
    if !globs.is_empty() {
        let value = match format.globs_in_one_string {
            true => format!(" {}", quoted(&globs.join(","))),
            false => globs
                .iter()
                .map(|glob| format!("\n  - {}", quoted(glob)))
                .collect(),
        };
        yaml.push(format!("{}:{value}", format.globs));
    }
    let file = format!("{}.{}", rule.name.replace('/', "-"), entries.extension);
    let mut translation = Translation::of_rule(rule, file, &yaml);
    translation
        .lost
        .extend(negated.iter().map(|glob| format!("the pattern `{glob}`")));
    Some(translation)
}

pub fn read(format: &RuleFormat, name: &str, bytes: &[u8]) -> Result<Rule, Problem> {
    // Unquoted globs are common although they are not valid YAML, so the front matter is parsed line by line.
    let page = reading::page(Page::parse_by_lines(bytes))?;
    let marks = || format.for_paths.iter().chain(format.always);
    let is_unmarked = marks().all(|(key, _)| !page.fields.contains_key(*key));
    let has = |marks: &[(&str, &str)]| {
        marks.iter().all(|(key, value)| {
            page.string(key)
                .is_none_or(|own| own.eq_ignore_ascii_case(value))
        })
    };
    let mut globs = reading::globs(&page, format.globs);
    if !has(format.for_paths) {
        globs.clear();
    }
    let is_always = globs.is_empty() && (is_unmarked || has(format.always));
    let keys = Vec::from_iter(
        marks()
            .map(|(key, _)| *key)
            .chain([format.globs, "description"]),
    );
    let mut rule = reading::rule(name, &page, is_always, globs, &keys);
    let is_set = |key: &&str| {
        page.fields.contains_key(*key) && page.string(key).is_none_or(|value| value != "false")
    };
    if format.on_demand.iter().any(is_set) && !matches!(rule.trigger, Trigger::Paths(_)) {
        rule.trigger = Trigger::Manual;
    }
    Ok(rule)
}
