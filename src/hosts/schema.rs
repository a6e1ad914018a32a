//! Checking data against the part of JSON Schema that hosts' configs use. An unknown key is never a mismatch: it
//! may be a newer host's.

use crate::model::words;
use serde_json::{Map, Value};

/// Named schemas, which `$ref` refers to by their bare names.
pub struct Schemas(Map<String, Value>);

/// A value that its schema does not take.
pub struct Mismatch {
    pub path: Vec<String>,
    /// As in "is not a string".
    pub cause: String,
}

impl Mismatch {
    pub fn keys(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub fn describe(&self) -> String {
        format!(
            "{} {}",
            if self.path.is_empty() {
                "it".to_owned()
            } else {
                format!("`{}`", self.path.join("."))
            },
            self.cause
        )
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}

fn is_colour(text: &str) -> bool {
    text.strip_prefix('#')
        .is_some_and(|digits| digits.len() == 6 && digits.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Whether the value itself fits, whatever it holds.
fn fits(schema: &Value, value: &Value) -> bool {
    let within = |key: &str, holds: fn(f64, f64) -> bool| {
        schema[key]
            .as_f64()
            .zip(value.as_f64())
            .is_none_or(|(bound, number)| holds(number, bound))
    };
    schema["type"]
        .as_str()
        .is_none_or(|name| has_type(value, name))
        && schema["enum"]
            .as_array()
            .is_none_or(|choices| choices.contains(value))
        && (schema["format"] != "color" || value.as_str().is_some_and(is_colour))
        && within("minimum", |number, bound| number >= bound)
        && within("exclusiveMinimum", |number, bound| number > bound)
        && within("maximum", |number, bound| number <= bound)
}

impl Schemas {
    pub fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap_or_default())
    }

    /// The first place where `value` does not fit the schema of that name.
    pub fn check(&self, name: &str, value: &Value) -> Option<Mismatch> {
        self.check_in(self.0.get(name)?, value)
    }

    /// The schemas of which a value must fit one.
    fn options<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        match (
            schema["$ref"].as_str().and_then(|name| self.0.get(name)),
            schema["anyOf"].as_array(),
        ) {
            (Some(named), _) => self.options(named),
            (_, Some(options)) => options
                .iter()
                .flat_map(|option| self.options(option))
                .collect(),
            _ => vec![schema],
        }
    }

    fn check_in(&self, schema: &Value, value: &Value) -> Option<Mismatch> {
        let options = self.options(schema);
        // Of several kinds of object, the one that its `type` names says best what is wrong.
        let is_named = |option: &Value| {
            option["properties"]["type"]["enum"]
                .as_array()
                .is_some_and(|names| names.contains(&value["type"]))
        };
        let mut mismatches = Vec::new();
        for option in options.iter().filter(|option| fits(option, value)) {
            mismatches.push((!is_named(option), self.check_members(option, value)?));
        }
        let best = mismatches
            .into_iter()
            .min_by_key(|(is_other, _)| *is_other)
            .map(|(_, mismatch)| mismatch);
        best.or_else(|| {
            Some(Mismatch {
                path: Vec::new(),
                cause: format!(
                    "is not {}",
                    options
                        .into_iter()
                        .map(describe)
                        .collect::<Vec<_>>()
                        .join(" or ")
                ),
            })
        })
    }

    fn check_members(&self, schema: &Value, value: &Value) -> Option<Mismatch> {
        let below = |key: String, schema: &Value, member: &Value| {
            self.check_in(schema, member).map(|inner| Mismatch {
                path: [vec![key], inner.path].concat(),
                ..inner
            })
        };
        if let Some(items) = value.as_array() {
            return items
                .iter()
                .enumerate()
                .find_map(|(index, item)| below(index.to_string(), &schema["items"], item));
        }
        let members = value.as_object()?;
        let mut required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        if let Some(key) = required.find(|key| !members.contains_key(*key)) {
            return Some(Mismatch {
                path: Vec::new(),
                cause: format!("has no `{key}`"),
            });
        }
        members.iter().find_map(|(key, member)| {
            below(
                key.clone(),
                schema["properties"]
                    .get(key)
                    .or(schema.get("additionalProperties"))?,
                member,
            )
        })
    }
}

fn describe(schema: &Value) -> String {
    let kind = match schema["type"].as_str() {
        _ if let Some(choices) = schema["enum"].as_array() => {
            return format!(
                "one of {}",
                words::list(choices.iter().map(Value::to_string))
            );
        }
        _ if schema["format"] == "color" => "a colour like \"#rrggbb\"",
        Some("boolean") => "true or false",
        Some("integer") => "a whole number",
        Some("number") => "a number",
        Some("array") => "a list",
        Some("object") => "a map",
        _ => "a string",
    };
    let bounds = [
        ("minimum", "from"),
        ("exclusiveMinimum", "above"),
        ("maximum", "up to"),
    ];
    bounds
        .iter()
        .filter_map(|(key, word)| Some(format!(" {word} {}", schema.get(key)?)))
        .fold(kind.to_owned(), |text, bound| text + &bound)
}
