//! Cursor, from docs.

mod guards;

use super::context::{Context, Why};
use super::translation::{object, slug};
use super::*;
use crate::model::{Ability, Tool, Transport, Trigger};
use crate::text::front_matter::{compose, scalar};

pub struct Cursor;

const RULES: &str = ".cursor/rules";
const LEGACY_FILE: &str = ".cursorrules";

static FACTS: Facts = Facts {
    id: "cursor",
    name: "Cursor",
    program: "cursor-agent",
    markers: &["CURSOR_AGENT"],
    own_paths: &[".cursor", LEGACY_FILE],
    instructions: Instructions {
        beside: &[LEGACY_FILE, "CLAUDE.md"],
        sources: &[LEGACY_FILE],
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[
            BASELINE_SKILLS,
            ".cursor/skills",
            ".claude/skills",
            ".codex/skills",
        ],
        personal: &[
            "~/.agents/skills",
            "~/.cursor/skills",
            "~/.claude/skills",
            "~/.codex/skills",
        ],
        nested: true,
        manual: Some(Manual::Key("disable-model-invocation")),
        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".cursor/agents",
        keys: &["name", "description", "readonly"],
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".cursor/commands",
        ..EntryFolder::BASE
    }),
    rules: Some(EntryFolder {
        folder: RULES,
        extension: "mdc",
        keys: &["description", "globs", "alwaysApply"],
        in_subfolders: true,
        ..EntryFolder::BASE
    }),
    also_reads: &[(Kind::Subagent, "claude"), (Kind::Subagent, "codex")],
    // It now makes skills of commands, and may read Claude Code's too.
    only_read: &[Kind::Command],
    settings: Some(Settings {
        files: &[".cursor/mcp.json"],
        ..Settings::SERVERS
    }),
    ..Facts::BASE
};

fn rule(name: &str, bytes: &[u8]) -> Result<Rule, Problem> {
    let page = reading::page(Page::parse_by_lines(bytes))?;
    let description = page.string("description");
    let globs = reading::globs(&page, "globs");
    let trigger = if page.is_on("alwaysApply") {
        Trigger::Always
    } else if !globs.is_empty() {
        Trigger::Paths(globs)
    } else if description.is_some() {
        Trigger::Model
    } else {
        Trigger::Manual
    };
    let other_keys =
        reading::other_keys(&page.fields, &["description", "globs", "alwaysApply"], &[]).0;
    Ok(Rule {
        name: name.to_owned(),
        description,
        trigger,
        text: page.body().to_owned(),
        other_keys,
    })
}

impl Host for Cursor {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        context.load_by_facts(&FACTS);
        let files = context.start.files;
        let folder = context.start.project().child(RULES);
        for (path, _) in context.start.pages(&folder, "") {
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
            context.skip(&path, Why::Passed, || reason.into());
        }
    }

    fn guards(&self) -> Option<&dyn GuardDialect> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn keeps_limits_of_others(&self) -> bool {
        false
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let name = slug(&agent.name);
        let mut translation = Translation::of_subagent(agent, format!("{name}.md"));
        let mut yaml = vec![
            format!("name: {}", scalar(&name)),
            format!("description: {}", scalar(&agent.description)),
        ];
        if agent.is_read_only() {
            yaml.push("readonly: true".to_owned());
        }
        let bars_more = agent.allowed.is_some()
            || agent
                .denied
                .iter()
                .any(|tool| !matches!(tool, Tool::Whole(Ability::Edit | Ability::Write)));
        if bars_more || agent.is_restricted() && !agent.is_read_only() {
            translation.loosened.push("its list of tools".to_owned());
        }
        if agent.max_turns.is_some() {
            translation.loosened.push("its limit on turns".to_owned());
        }
        Some(Translation {
            text: compose(&yaml, &agent.prompt),
            ..translation
        })
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        Some(Translation {
            text: compose(&[], &command.prompt),
            ..Translation::of_command(command, "md")
        })
    }

    /// Cursor cuts each line at its first colon, so nothing is quoted.
    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        let one_line = |text: &str| text.replace(char::is_control, " ").replace("---", "-");
        let mut translation = Translation::of_rule(rule, format!("{}.mdc", rule.name));
        let globs = if let Trigger::Paths(globs) = &rule.trigger {
            globs.as_slice()
        } else {
            &[]
        };
        let (negated, globs): (Vec<&str>, Vec<&str>) = globs
            .iter()
            .map(String::as_str)
            .partition(|glob| glob.starts_with('!'));
        translation
            .lost
            .extend(negated.iter().map(|glob| format!("the pattern `{glob}`")));
        let description = rule
            .description
            .as_deref()
            .filter(|_| rule.trigger != Trigger::Manual)
            .unwrap_or_default();
        let fields = [
            ("description", one_line(description)),
            ("globs", one_line(&globs.join(","))),
            ("alwaysApply", (rule.trigger == Trigger::Always).to_string()),
        ];
        let yaml = fields.map(|(key, value)| format!("{key}: {value}").trim_end().to_owned());
        Some(Translation {
            text: compose(&yaml, &rule.text),
            ..translation
        })
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let server = launcher::with_default_url(server.clone(), &mut lost);
        let (entry, defaults) = editor_entry(&server);
        Ok((entry, [lost, defaults].concat()))
    }
}

/// A server with its variables as Cursor and VS Code spell them, and the defaults that this loses.
pub(super) fn editor_entry(server: &Server) -> (Value, Vec<String>) {
    let has_default = |variable: &translation::Variable| {
        variable.name != launcher::PROJECT_VARIABLE
            && variable.default.is_some_and(|default| !default.is_empty())
    };
    let lost = server
        .strings()
        .into_iter()
        .flat_map(variables)
        .filter(has_default)
        .map(|variable| format!("the default of {}", variable.name));
    let convert = |text: &String| {
        variables(text)
            .iter()
            .fold(text.clone(), |text, variable| match variable.name {
                launcher::PROJECT_VARIABLE => text.replace(variable.spelled, "${workspaceFolder}"),
                name => text.replace(variable.spelled, &format!("${{env:{name}}}")),
            })
    };
    let map = |pairs: &[(String, String)]| {
        pairs
            .iter()
            .map(|(name, value)| (name.clone(), convert(value)))
            .collect()
    };
    let entry = match &server.transport {
        Transport::Stdio { command, args, env } => object([
            ("command", convert(command).into()),
            ("args", args.iter().map(convert).collect()),
            ("env", map(env)),
        ]),
        Transport::Http { url, headers, .. } => {
            object([("url", convert(url).into()), ("headers", map(headers))])
        }
    };
    (entry, lost.collect())
}

impl Dialect for Cursor {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Rule {
            return rule(name, bytes).map(Definition::Rule);
        }
        let page = reading::page(Page::parse(bytes))?;
        if kind == Kind::Command {
            return reading::command(
                name,
                &page.fields,
                reading::with_literal_dollars(&reading::without_shell_calls(page.body())),
                &[],
                &[],
            );
        }
        let is_read_only = page.is_on("readonly");
        Ok(Definition::Subagent(Subagent {
            name: page.string("name").unwrap_or_else(|| name.to_owned()),
            description: reading::description(&page, name),
            prompt: page.body().to_owned(),
            denied: if is_read_only {
                vec![Tool::Whole(Ability::Edit), Tool::Whole(Ability::Write)]
            } else {
                Vec::new()
            },
            other_keys: reading::other_keys(
                &page.fields,
                &["name", "description", "readonly"],
                &[],
            )
            .0,
            ..Subagent::default()
        }))
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        reading::server(name, entry, &[], reading::editor_variables)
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
            // Without quotes, the format cannot say a value that reads as nothing, or as the start of a block.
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
