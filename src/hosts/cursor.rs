//! Cursor, as its docs describe it.

mod guards;

use super::guards::strings;
use super::hooks::vetting;
use super::registry::Code;
use super::translation::{TURN_LIMIT, name_and_description, server_entry};
use super::*;
use crate::document::json::Json;
use crate::guards::glob;
use crate::model::{Ability, Tool, Trigger};
use crate::model::{Access, ToolRules};
use crate::text::{Text, is_blank};
use std::sync::LazyLock;

pub struct Cursor;

const RULES: &str = ".cursor/rules";
const RULE_KEYS: &[&str] = &["description", "globs", "alwaysApply"];

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Cursor.facts());

fn rule(name: &str, bytes: &[u8]) -> Result<Rule, Problem> {
    let page = reading::page(Page::parse_by_lines(bytes))?;
    let globs = reading::globs(&page, "globs");
    let is_always = page.is_on("alwaysApply");
    Ok(reading::rule(name, &page, is_always, globs, RULE_KEYS))
}

impl Host for Cursor {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        context.load_by_facts(&FACTS);
        let files = context.start.files;
        let start = context.start.clone();
        for (path, _) in start
            .repository_parents()
            .iter()
            .flat_map(|folder| start.pages(&folder.child(RULES), ""))
        {
            let found = files
                .get(&path)
                .and_then(|content| rule("", &content.bytes).ok());
            let reason = match found.map(|rule| rule.trigger) {
                _ if path.extension() != Some("mdc") => "Cursor reads only .mdc files here",
                Some(Trigger::Always) if context.add_once(&path) => continue,
                Some(Trigger::Paths(_)) => {
                    "it is loaded once a file that matches its `globs` is read"
                }
                _ => "it is loaded once the model or a person calls it",
            };
            context.pass_over(&path, reason);
        }
    }

    /// Only a file that no JSON parser takes is reported, since the docs do not say how strict Cursor's is.
    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        let text = Text::decode(file.bytes)?.lf;
        match Json::parse(&text) {
            Err(problem) if !is_blank(&text) && serde_json::from_str::<Value>(&text).is_err() => {
                Err(problem)
            }
            _ => Ok(file.unchanged()),
        }
    }

    fn block_turn(&self, reason: &str, _input: &Value) -> Value {
        serde_json::json!({ "followup_message": reason })
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, "md");
        let mut yaml = name_and_description(&slug(&agent.name), &agent.description);
        if agent.is_read_only() {
            yaml.push("readonly: true".to_owned());
        }
        let is_a_writer = |tool: &Tool| matches!(tool, Tool::Whole(Ability::Edit | Ability::Write));
        let bars_more = agent.allowed.is_some() || !agent.denied.iter().all(is_a_writer);
        if bars_more || agent.is_restricted() && !agent.is_read_only() {
            translation.loosen("its list of tools");
        }
        if agent.max_turns.is_some() {
            translation.loosen(TURN_LIMIT);
        }
        Some(translation.with_page(&yaml, &agent.prompt))
    }

    /// Cursor splits each front matter line at its first colon, so values are written without quotes.
    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        let one_line = |text: &str| text.replace(char::is_control, " ").replace("---", "-");
        let (negated, globs): (Vec<String>, Vec<String>) = match &rule.trigger {
            // Cursor splits the list at each comma, and matches a pattern without a folder only in the root.
            Trigger::Paths(globs) => glob::plain(globs).partition(|glob| glob.starts_with('!')),
            _ => Default::default(),
        };
        let description = rule.description_for_model().unwrap_or_default();
        let fields = [
            ("description", one_line(description)),
            ("globs", one_line(&globs.join(","))),
            ("alwaysApply", (rule.trigger == Trigger::Always).to_string()),
        ];
        let yaml = fields.map(|(key, value)| format!("{key}: {value}").trim_end().to_owned());
        let mut translation = Translation::of_rule(rule, format!("{}.mdc", rule.name), &yaml);
        for glob in negated {
            translation.lose(format!("the pattern `{glob}`"));
        }
        Some(translation)
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let server = launcher::with_default_url(server, &mut lost);
        editor_entry(server, lost)
    }
}

/// Returns a server's entry with variables in the syntax of Cursor and VS Code, and all that it has lost.
pub(super) fn editor_entry(
    server: Server,
    mut lost: Vec<String>,
) -> Result<(Value, Vec<String>), String> {
    let server = launcher::with_defaults_in_a_shell(server, &mut lost)?;
    let server = launcher::without_defaults(server, &mut lost)?;
    let server = launcher::respelled(server, |variable| match variable.name {
        launcher::PROJECT_VARIABLE => "${workspaceFolder}".to_owned(),
        name => format!("${{env:{name}}}"),
    });
    Ok((
        launcher::restore_dollars(server_entry(&server, None, "url")),
        lost,
    ))
}

impl Dialect for Cursor {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Rule {
            return rule(name, bytes).map(Definition::Rule);
        }
        if kind == Kind::Command {
            return FACTS.read(kind, name, bytes);
        }
        let page = reading::page(Page::parse(bytes))?;
        let mut agent = reading::subagent(&page, name, &["readonly"], &[]);
        if page.is_on("readonly") {
            agent.denied = vec![Tool::Whole(Ability::Edit), Tool::Whole(Ability::Write)];
            // A read-only Cursor subagent may run only commands that change nothing.
            agent.vetted = vec![Tool::Whole(Ability::Shell)];
        }
        Ok(Definition::Subagent(agent))
    }

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        let denied = policy
            .iter()
            .flat_map(|settings| strings(&settings["permissions"]["deny"]));
        // Cursor's matcher names a tool without its server, so it vets that tool of every server.
        let mut rules = vetting::rules_by(policy, "preToolUse", |matcher| {
            let tool = matcher.trim_start_matches('^').strip_prefix("MCP:")?;
            tool.contains(char::is_alphabetic).then_some(tool)
        });
        rules.extend(
            denied.filter_map(|rule| Some((guards::tool_named(rule, name)?, Access::Deny))),
        );
        rules
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        reading::server(name, entry, &[], |text| {
            reading::editor_variables(name, text)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::trim_blank_lines;
    use proptest::prelude::*;
    use std::mem::discriminant;

    #[test]
    fn fuzzed_rules_keep_their_text_and_trigger_when_written_and_read_again() {
        let samples = &[
            "---\ndescription: Größe: how to measure\nglobs: *.ts,src/**/*.{js,jsx}\nalwaysApply: false\n---\n\n# 日本語\n",
            "---\ndescription: \"Say \\\"é\\\"\"\nglobs: [\"**/*.rs\", 'a b/*']\n---\nText.\n",
            "---\r\ndescription: >\r\n  Two\r\n  lines\r\nglobs:\r\n  - \"*.py\"\r\n  - docs/**\r\n---\r\nText.\r\n",
            "---\ndescription: When to test\nglobs:\nalwaysApply: false\n---\n\nText.\n\n---\n\nMore.\n",
            "---\nalwaysApply: true\n# comment\n---\n- Item\n",
        ];
        let pieces = &[
            ":", ": ", ",", "[", "]", "{", "}", "- ", "\n- ", "\n---\n", "|", ">", "#", "*", "&a ",
            "null", "\r",
        ];
        let failed = &[
            "---\ndescription: \"> 100 lines\"\n---\n",
            "---\ndescription: \"[Draft] on [tests]\"\n---\n",
        ];
        crate::testing::fuzz::run(samples, pieces, failed, |text| {
            let Ok(first) = rule("a", text.as_bytes()) else {
                return Ok(());
            };
            let written = Cursor.write_rule(&first).unwrap();
            let second = rule("a", written.text.as_bytes());
            let second = second.map_err(|problem| TestCaseError::fail(problem.cause))?;
            let words = |rule: &Rule| trim_blank_lines(&rule.text).replace('\r', "");
            prop_assert_eq!(words(&second), words(&first));
            // Cursor's format has no quotes, so it cannot hold a value that parses as empty or as the start of a block.
            let is_words = |text: &String| {
                text.contains(char::is_alphabetic)
                    && !text.contains("null")
                    && !(text.starts_with(['>', '|']) && text.contains('#'))
            };
            let can_be_said = match &first.trigger {
                Trigger::Paths(globs) => globs.iter().all(is_words),
                Trigger::Model => first.description.iter().all(is_words),
                _ => true,
            };
            if written.lost.is_empty() && can_be_said {
                prop_assert_eq!(
                    discriminant(&second.trigger),
                    discriminant(&first.trigger),
                    "{}",
                    written.text
                );
            }
            Ok(())
        });
    }
}
