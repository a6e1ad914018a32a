//! A rule that the model or a person calls, as a skill. As a rule of another host it would always be loaded.

use super::Translation;
use super::skills::SKILL_FILE;
use super::translation::slug;
use crate::model::{Rule, Trigger};
use crate::text::front_matter::{Page, compose, scalar};

const MANUAL: &str = "disable-model-invocation";
pub const KEYS: &[&str] = &["name", "description", MANUAL];

pub fn write(rule: &Rule) -> Option<Translation> {
    let name = slug(&rule.name).replace('_', "-");
    let description = rule
        .description
        .clone()
        .unwrap_or_else(|| format!("The {name} rule. Use it only when asked to."));
    let mut yaml = vec![
        format!("name: {}", scalar(&name)),
        format!("description: {}", scalar(&description)),
    ];
    if rule.trigger == Trigger::Manual {
        yaml.push(format!("{MANUAL}: true"));
    }
    let translation = Translation {
        text: compose(&yaml, &rule.text),
        ..Translation::of_rule(rule, format!("{name}/{SKILL_FILE}"))
    };
    matches!(rule.trigger, Trigger::Model | Trigger::Manual).then_some(translation)
}

pub fn read(page: &Page) -> Rule {
    let trigger = if page.is_on(MANUAL) {
        Trigger::Manual
    } else {
        Trigger::Model
    };
    Rule {
        name: page.string("name").unwrap_or_default(),
        description: page.string("description"),
        trigger,
        text: page.body().to_owned(),
        other_keys: Vec::new(),
    }
}
