//! Kimi Code CLI. It sets no marker.

use super::*;

pub struct Kimi;

static FACTS: Facts = Facts {
    id: "kimi",
    name: "Kimi Code CLI",
    program: "kimi",
    tested_with: Some("2.1.0"),
    own_paths: &[".kimi-code"],
    instructions: Instructions {
        beside: &[".kimi-code/AGENTS.md"],
        personal: &["~/.kimi-code/AGENTS.md", "~/.agents/AGENTS.md"],
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[".kimi-code/skills", BASELINE_SKILLS],
        personal: &["~/.kimi-code/skills", "~/.agents/skills"],
        root_only: true,
        nested: true,
        manual: Some(Manual::Key("disable-model-invocation")),
        ..Skills::BASE
    },
    ..Facts::BASE
};

impl Host for Kimi {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        skills::strict_defect(page).or_else(|| skills::lacks(page, &["name", "description"]))
    }
}
