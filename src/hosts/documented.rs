//! Hosts that differ only in data. None of them has been run: these rows are from docs.

use super::{BASELINE_FILE, BASELINE_SKILLS, Facts, Format, Instructions, Settings, Skills};
use crate::patch::imports::Syntax;

pub static HOSTS: [Facts; 7] = [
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
        id: "cline",
        name: "Cline",
        program: "cline",
        markers: &["CLINE_ACTIVE"],
        own_paths: &[".cline", ".clinerules"],
        skills: Skills {
            folders: &[BASELINE_SKILLS, ".cline/skills", ".clinerules/skills"],
            personal: &["~/.cline/skills", "~/.agents/skills"],
            ..Skills::BASE
        },
        ask_tool: Some("ask_question"),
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
        id: "qwen",
        name: "Qwen Code",
        program: "qwen",
        markers: &["QWEN_CODE"],
        own_paths: &["QWEN.md", ".qwen"],
        instructions: Instructions {
            beside: &["QWEN.md"],
            imports: Syntax::Prose,
            ..Instructions::BASE
        },
        skills: Skills {
            folders: &[".qwen/skills", BASELINE_SKILLS],
            personal: &["~/.qwen/skills", "~/.agents/skills"],
            ..Skills::BASE
        },
        ask_tool: Some("ask_user_question"),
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
            ..Instructions::BASE
        },
        skills: Skills {
            personal: &["~/.agents/skills"],
            ..Skills::BASE
        },
        ask_tool: Some("ask_user"),
        ..Facts::BASE
    },
    Facts {
        id: "aider",
        name: "Aider",
        program: "aider",
        own_paths: &[".aider.conf.yml", ".aiderignore"],
        skills: Skills {
            folders: &[],
            ..Skills::BASE
        },
        settings: Some(Settings {
            files: &[".aider.conf.yml"],
            format: Format::Opaque,
            skeleton: "read: AGENTS.md\n",
            always: true,
            servers_key: None,
            server_keys: &[],
            server_switch: None,
        }),
        first_step: Some(
            "Start Aider in the project's root. It reads AGENTS.md only through `read:` in .aider.conf.yml, and has no skills.",
        ),
        ..Facts::BASE
    },
];
