//! Zed, from docs.

use super::*;

pub struct Zed;

static FACTS: Facts = Facts {
    id: "zed",
    name: "Zed",
    program: "zed",
    own_paths: &[".rules"],
    home: ("XDG_CONFIG_HOME", ".config"),
    instructions: Instructions {
        first_of: &[
            ".rules",
            ".cursorrules",
            ".windsurfrules",
            ".clinerules",
            ".github/copilot-instructions.md",
            "AGENT.md",
            BASELINE_FILE,
            "CLAUDE.md",
            "GEMINI.md",
        ],
        personal: &["zed/AGENTS.md"],
        root_only: true,
        ..Instructions::BASE
    },
    skills: Skills {
        personal: &["~/.agents/skills"],
        root_only: true,
        manual: Some(Manual::Key("disable-model-invocation")),
        ..Skills::BASE
    },
    ask_tool: Some("ask_user"),
    ..Facts::BASE
};

impl Host for Zed {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let is_word = |part: &str| !part.is_empty() && part.chars().all(is_plain);
        let bad_name = || {
            let name = page.string("name")?;
            (name.len() > 64 || !name.split('-').all(is_word)).then(|| {
                let cause = "its name is not 1 to 64 lower-case letters and digits with single hyphens between";
                (page.line_of("name"), cause.to_owned())
            })
        };
        skills::lacks_name_or_description(page).or_else(bad_name)
    }
}
