//! Hosts that differ only in data. None of them has been run: these rows are from docs.

use super::{BASELINE_FILE, BASELINE_SKILLS, Facts, Instructions, Skills};
use crate::patch::imports::Syntax;

pub static HOSTS: [Facts; 4] = [
    Facts {
        id: "amp",
        name: "Amp",
        program: "amp",
        markers: &["AGENT=amp", "AMP_CURRENT_THREAD_ID"],
        borrowed_markers: &["CLAUDECODE"],
        own_paths: &[".amp"],
        instructions: Instructions {
            imports: Syntax::Prose,
            ..Instructions::BASE
        },
        skills: Skills {
            personal: &[
                "~/.config/agents/skills",
                "~/.agents/skills",
                "~/.config/amp/skills",
            ],
            ..Skills::BASE
        },
        ..Facts::BASE
    },
    Facts {
        id: "windsurf",
        name: "Windsurf",
        program: "windsurf",
        own_paths: &[".windsurf", ".windsurfrules", ".devin"],
        skills: Skills {
            folders: &[BASELINE_SKILLS, ".devin/skills", ".windsurf/skills"],
            personal: &["~/.agents/skills", "~/.codeium/windsurf/skills"],
            ..Skills::BASE
        },
        ..Facts::BASE
    },
    Facts {
        id: "kiro",
        name: "Kiro",
        program: "kiro-cli",
        markers: &["KIRO_SESSION_ID"],
        own_paths: &[".kiro"],
        skills: Skills {
            folders: &[".kiro/skills"],
            personal: &["~/.kiro/skills"],
            ..Skills::BASE
        },
        ..Facts::BASE
    },
    Facts {
        id: "zed",
        name: "Zed",
        program: "zed",
        own_paths: &[".rules"],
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
            root_only: true,
            ..Instructions::BASE
        },
        skills: Skills {
            personal: &["~/.agents/skills"],
            ..Skills::BASE
        },
        ask_tool: Some("ask_user"),
        ..Facts::BASE
    },
];
