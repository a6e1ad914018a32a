//! pi.

use super::*;

pub struct Pi;

/// It takes one of these from each folder.
const FILES: &[&str] = &["AGENTS.override.md", BASELINE_FILE, "CLAUDE.md"];

static FACTS: Facts = Facts {
    id: "pi",
    name: "pi",
    program: "pi",
    tested_with: Some("1.10.0"),
    markers: &["PI_CODING_AGENT"],
    own_paths: &[".pi"],
    skills: Skills {
        folders: &[".pi/skills", BASELINE_SKILLS],
        start_only: &[".pi/skills"],
        personal: &["~/.pi/agent/skills", "~/.agents/skills"],
        nested: true,
        manual: Some(Manual::Key("disable-model-invocation")),
        ..Skills::BASE
    },
    first_step: Some("Trust the project in pi. Until then it loads none of the project's skills."),
    ..Facts::BASE
};

impl Host for Pi {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let home = start.personal(&FACTS, "~/.pi/agent");
        for folder in [start.folder.child(".pi")].iter().chain(&home) {
            if context.add_first(folder, &["APPEND_SYSTEM.md"]) {
                break;
            }
        }
        for folder in home.iter().chain(&start.all_parents()) {
            context.add_first(folder, FILES);
        }
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        skills::strict_defect(page).or_else(|| skills::lacks(page, &["description"]))
    }
}
