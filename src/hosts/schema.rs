//! Checking data against the part of JSON Schema that hosts' configs use. An unknown key is never a mismatch: it
//! may be a newer host's.

use crate::document::json;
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
    fn here(cause: String) -> Self {
        let path = Vec::new();
        Self { path, cause }
    }

    pub fn keys(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub fn describe(&self) -> String {
        match self.path.as_slice() {
            [] => format!("it {}", self.cause),
            path => format!("`{}` {}", path.join("."), self.cause),
        }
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
        let numbers = schema[key].as_f64().zip(value.as_f64());
        numbers.is_none_or(|(bound, number)| holds(number, bound))
    };
    let choices = schema["enum"].as_array();
    has_type(value, schema["type"].as_str().unwrap_or_default())
        && choices.is_none_or(|choices| choices.contains(value))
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

    /// Whether the schema of that name has a property `key`.
    pub fn names(&self, name: &str, key: &str) -> bool {
        self.0
            .get(name)
            .is_some_and(|schema| schema["properties"].get(key).is_some())
    }

    /// The schemas of which a value must fit one.
    fn options<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(named) = schema["$ref"].as_str().and_then(|name| self.0.get(name)) {
            return self.options(named);
        }
        match schema["anyOf"].as_array() {
            Some(options) => options.iter().flat_map(|one| self.options(one)).collect(),
            None => vec![schema],
        }
    }

    fn check_in(&self, schema: &Value, value: &Value) -> Option<Mismatch> {
        let options = self.options(schema);
        // Of several kinds of object, the one that its `type` names says best what is wrong.
        let is_named = |option: &Value| {
            json::items(&option["properties"]["type"]["enum"]).contains(&value["type"])
        };
        let mut mismatches = Vec::new();
        for option in options.iter().filter(|option| fits(option, value)) {
            mismatches.push((!is_named(option), self.check_members(option, value)?));
        }
        if let Some((_, best)) = mismatches.into_iter().min_by_key(|(is_other, _)| *is_other) {
            return Some(best);
        }
        let wanted = Vec::from_iter(options.into_iter().map(describe)).join(" or ");
        Some(Mismatch::here(format!("is not {wanted}")))
    }

    fn check_members(&self, schema: &Value, value: &Value) -> Option<Mismatch> {
        let below = |key: String, schema: &Value, member: &Value| {
            self.check_in(schema, member).map(|inner| Mismatch {
                path: [vec![key], inner.path].concat(),
                ..inner
            })
        };
        if let Some(items) = value.as_array() {
            let mut items = items.iter().enumerate();
            return items
                .find_map(|(index, item)| below(index.to_string(), &schema["items"], item));
        }
        let members = value.as_object()?;
        let mut required = json::strings_in(&schema["required"]);
        if let Some(key) = required.find(|key| !members.contains_key(*key)) {
            return Some(Mismatch::here(format!("has no `{key}`")));
        }
        members.iter().find_map(|(key, member)| {
            let own = schema["properties"].get(key);
            let schema = own.or(schema.get("additionalProperties"))?;
            below(key.clone(), schema, member)
        })
    }
}

fn describe(schema: &Value) -> String {
    let kind = match schema["type"].as_str() {
        _ if let Some(choices) = schema["enum"].as_array() => {
            let choices = words::list(choices.iter().map(Value::to_string));
            return format!("one of {choices}");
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
