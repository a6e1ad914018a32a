//! Cline's CLI. Its editor extension was not run.

use super::tool_lists::ToolLists;
use super::translation::{as_plain_command, command_page, has_positionals};
use super::*;
use crate::model::{Ability, RelPath};
use crate::text::front_matter::Syntax;
use crate::text::trim_blank_lines;
use std::collections::BTreeMap;

pub struct Cline;

const RULE_ENDINGS: &[&str] = &[".md", ".markdown", ".txt"];
/// Cline fills in no placeholder, and puts the arguments after the text.
const ARGUMENTS_FOLLOW: &str = "\nAbove, $ARGUMENTS stands for the text that follows, $0 for its first word, $1 for the second, and so on.\n";
const AGENTS: ToolLists = ToolLists {
    names: &[
        (Ability::Read, "read_files"),
        (Ability::Search, "search_codebase"),
        (Ability::Edit, "editor"),
        (Ability::Write, "editor"),
        (Ability::Shell, "run_commands"),
        (Ability::Fetch, "fetch_web_content"),
        (Ability::Skill, "skills"),
        (Ability::Ask, "ask_question"),
    ],
    can_deny: false,
    also_denied: &[],
    whole_server: "",
    turns_key: Some("maxIterations"),
    limits: &["skills"],
};

static FACTS: Facts = Facts {
    id: "cline",
    name: "Cline",
    program: "cline",
    tested_with: Some("3.0.76"),
    // Only the editor extension sets the first.
    markers: &[
        "CLINE_ACTIVE",
        "CLINE_WRAPPER_PATH",
        "CLINE_CONNECTOR_CLI_LAUNCH",
    ],
    own_paths: &[".cline", ".clinerules"],
    instructions: Instructions::personal(&["~/.agents/AGENTS.md"]),
    skills: Skills {
        folders: &[
            BASELINE_SKILLS,
            ".claude/skills",
            ".cline/skills",
            ".clinerules/skills",
        ],
        personal: &["~/.cline/skills", "~/.agents/skills"],
        root_only: true,
        ..Skills::BASE
    },
    ask_tool: Some("ask_question"),
    first_step: Some(
        "Start Cline in the project's root. From a subfolder it does not read the root's AGENTS.md.",
    ),
    subagents: Some(EntryFolder {
        folder: ".cline/agents",
        extension: "yml",
        keys: &["name", "description", "tools", "maxIterations"],
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".cline/workflows",
        alias: ".clinerules/workflows",
        keys: &["description"],
        ..EntryFolder::BASE
    }),
    ..Facts::BASE
};

impl Host for Cline {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    /// To Cline every file is a rule with a name. It keeps the last of each name, and sorts them.
    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let in_place = |place: RelPath| {
            let paths = if start.files.is_file(&place) {
                vec![place]
            } else {
                start.files_in(&place, RULE_ENDINGS)
            };
            paths.into_iter().map(|path| (stem(&path).to_owned(), path))
        };
        let workspace = start.folder.child(BASELINE_FILE);
        let mut rules = vec![("Workspace AGENTS.md".to_owned(), workspace)];
        rules.extend(in_place(start.folder.child(".clinerules")));
        rules.extend(in_place(start.folder.child(".cline/rules")));
        if let Some(path) = start.personal(&FACTS, "~/.agents/AGENTS.md") {
            rules.push(("Global AGENTS.md".to_owned(), path));
        }
        if let Some(folder) = start.personal(&FACTS, "~/.cline/rules") {
            rules.extend(in_place(folder));
        }
        let mut by_name = BTreeMap::new();
        for (name, path) in rules {
            let Some(page) = start.page(&path) else {
                continue;
            };
            let name = page.string("name").unwrap_or(name).to_lowercase();
            if let Some((_, cause)) = yaml_fault(&page) {
                context.pass_over(&path, &cause);
            } else if let Some((loser, _)) = by_name.insert(name, (path, page)) {
                context.pass_over(&loser, "another rule has the same name");
            }
        }
        for (path, page) in by_name.into_values() {
            if page.is_on("disabled") {
                context.pass_over(&path, "its front matter switches it off");
            } else {
                context.add(&path);
            }
        }
        for folder in start.repository_parents() {
            if folder != start.folder {
                let reason = "Cline reads only the folder in which it starts";
                context.pass_over(&folder.child(BASELINE_FILE), reason);
            }
        }
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        let is_empty = page.body().trim().is_empty();
        yaml_fault(page).or_else(|| is_empty.then(|| (1, "it has no text".into())))
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        Some(AGENTS.write(agent, &slug(&agent.name), "yml"))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut prompt = trim_blank_lines(&command.prompt);
        let has_arguments = prompt.contains("$ARGUMENTS") || has_positionals(&prompt);
        if has_arguments {
            prompt += ARGUMENTS_FOLLOW;
        }
        let mut translation = as_plain_command(command, command_page(command, "md", &prompt));
        if has_arguments {
            translation.lose("filling in its arguments (the model is told how)");
        }
        Some(translation)
    }
}

impl Dialect for Cline {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Subagent {
            return AGENTS.read(name, bytes);
        }
        let page = reading::page(Page::parse(bytes))?;
        let prompt = match page.body().split_once(ARGUMENTS_FOLLOW) {
            Some((above, below)) => format!("{above}{below}"),
            None => {
                reading::with_literal_dollars(page.body()).replace("$ARGUMENTS", "\\$ARGUMENTS")
            }
        };
        reading::command(name, &page.fields, prompt, &["name"], &["disabled"])
    }

    fn read_server(&self, _name: &str, _entry: &Value) -> Result<Server, String> {
        Err("Cline has no project servers".into())
    }
}

/// It needs no front matter, but what there is must be YAML.
fn yaml_fault(page: &Page) -> Option<(usize, String)> {
    skills::strict_defect(page)
        .filter(|_| !matches!(page.syntax, Syntax::Absent | Syntax::NotFirst))
}

fn stem(path: &RelPath) -> &str {
    match path.name().rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => path.name(),
    }
}
