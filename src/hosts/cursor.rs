//! Cursor, from docs.

use super::*;

pub struct Cursor;

static FACTS: Facts = Facts {
    id: "cursor",
    name: "Cursor",
    program: "cursor-agent",
    markers: &["CURSOR_AGENT"],
    own_paths: &[".cursor", ".cursorrules"],
    skills: Skills {
        folders: &[
            BASELINE_SKILLS,
            ".cursor/skills",
            ".claude/skills",
            ".codex/skills",
        ],
        personal: &["~/.cursor/skills"],
        ..Skills::BASE
    },
    ..Facts::BASE
};

impl Host for Cursor {
    fn facts(&self) -> &Facts {
        &FACTS
    }
}
