//! The remaining project files and settings keys of the six source hosts: those that are not entries, instructions,
//! servers or guards. Together with those four, and the keys in each host's schema, they are everything that agentlay
//! recognises for a host.

use super::{claude, codex, copilot, gemini, opencode};

#[derive(Clone, Copy)]
pub enum Use {
    /// Something that matters only to the host, such as a theme, a cache or a script that its settings name.
    Own,
    /// Something that only this host gets. Holds a description, and advice on how to share it. Without advice, the note
    /// about it is a quiet one.
    Alone(&'static str, Option<&'static str>),
    /// A file that people put here by mistake, and that no host reads. Holds the correct location.
    Unread(&'static str),
}

pub struct Inventory {
    pub host: &'static str,
    /// The host's folder. Any name in it that agentlay does not recognise is reported as unknown.
    pub folder: &'static str,
    /// Paths relative to the project's root. A final `*` matches any ending.
    pub files: &'static [(&'static str, Use)],
    /// The settings files that hold the `keys`.
    pub settings: &'static [&'static str],
    /// The keys that need a note. Any other key that `knows` accepts is either shared or matters only to the host.
    pub keys: &'static [(&'static str, Use)],
    pub knows: fn(&str) -> bool,
}

const AS_A_RULE: Option<&str> = Some("move that text into the instructions, or into a rule");
const AS_A_PACK: Option<&str> =
    Some("install what the other hosts need of it with `agentlay add SOURCE`");
const AS_A_HOOK: Option<&str> = Some(
    "define the hooks in .claude/settings.json, then run `agentlay wire` to adapt them for other hosts",
);
const AS_A_GUARD: Option<&str> = Some(
    "write `Read(PATH)` deny rules in .claude/settings.json, and run `agentlay init --guards`",
);
const IN_THE_USUAL_FOLDER: Option<&str> = Some("move them into that host's usual folder");

/// File names that can appear in any host's folder, and that are not settings.
pub const LITTER: [&str; 6] = [
    ".gitignore",
    ".gitattributes",
    ".gitkeep",
    ".DS_Store",
    "README.md",
    "LICENSE",
];

/// The `.agents` folder. Because it has `skills`, people guess that other things belong there too.
pub static NEUTRAL: Inventory = Inventory {
    host: "",
    folder: ".agents",
    files: &[
        (".agents/agentlay.*", Use::Own),
        (".agents/skills", Use::Own),
        (".agents/guards", Use::Own),
        (".agents/hooks", Use::Own),
        (crate::model::pack::LICENCES, Use::Own),
        (".agents/plugins", Use::Own),
        (super::custom::HOST_FILES, Use::Own),
        (".agents/mcp.json", Use::Unread(".mcp.json")),
        (".agents/subagents", Use::Unread(".claude/agents")),
        (".agents/commands", Use::Unread(".claude/commands")),
        (".agents/AGENTS.md", Use::Unread("AGENTS.md")),
    ],
    settings: &[],
    keys: &[],
    knows: |_| true,
};

pub static INVENTORIES: [Inventory; 6] = [
    Inventory {
        host: "claude",
        folder: ".claude",
        files: &[
            (".claude/agent-memory*", Use::Own),
            (".claude/hooks", Use::Own),
            (".claude/launch.json", Use::Own),
            (".claude/output-styles", Use::Own),
            (".claude/plans", Use::Own),
            (".claude/scheduled_tasks.*", Use::Own),
            (".claude/statusline*", Use::Own),
            (".claude/worktrees", Use::Own),
            (
                ".claude/loop.md",
                Use::Alone("the default prompt of `/loop`", None),
            ),
            (".claude/workflows", Use::Alone("the workflows", None)),
            (".claude/.mcp.json", Use::Unread(".mcp.json")),
            (".claude/mcp.json", Use::Unread(".mcp.json")),
            (".claude/agent", Use::Unread(".claude/agents")),
            (".claude/subagents", Use::Unread(".claude/agents")),
            (".claude/command", Use::Unread(".claude/commands")),
            (".claude/skill", Use::Unread(".claude/skills")),
            (".claude/rule", Use::Unread(".claude/rules")),
            (
                ".claude/hooks.json",
                Use::Unread("`hooks` in .claude/settings.json"),
            ),
            (
                ".claudeignore",
                Use::Unread("`permissions.deny` in .claude/settings.json, as `Read(PATH)` rules"),
            ),
        ],
        settings: &[".claude/settings.json"],
        keys: &[
            ("enabledPlugins", Use::Alone("the plugins", AS_A_PACK)),
            ("agent", Use::Alone("the main agent", None)),
            (
                "claudeMdExcludes",
                Use::Alone("the exclusion of instruction files", None),
            ),
            ("env", Use::Alone("the environment variables", None)),
            (
                "language",
                Use::Alone("the language of its answers", AS_A_RULE),
            ),
            ("sandbox", Use::Alone("the sandbox's settings", None)),
        ],
        knows: claude::knows_key,
    },
    Inventory {
        host: "codex",
        folder: ".codex",
        files: &[
            (".codex/environments", Use::Own),
            (".codex/hooks", Use::Own),
            (
                ".agents/plugins/marketplace.json",
                Use::Alone("the marketplace of plugins", None),
            ),
            (".codex/prompts", Use::Unread(".agents/skills, as skills")),
            (".codex/instructions.md", Use::Unread("AGENTS.md")),
        ],
        settings: &[".codex/config.toml"],
        keys: &[
            (
                "developer_instructions",
                Use::Alone("the text of `developer_instructions`", AS_A_RULE),
            ),
            (
                "instructions",
                Use::Alone("the text of `instructions`", AS_A_RULE),
            ),
            (
                "model_instructions_file",
                Use::Alone("the system prompt in `model_instructions_file`", None),
            ),
            (
                "project_doc_fallback_filenames",
                Use::Alone("the instruction files", AS_A_RULE),
            ),
            ("hooks", Use::Alone("the hooks", AS_A_HOOK)),
            ("plugins", Use::Alone("the plugins", AS_A_PACK)),
            ("apps", Use::Alone("the settings of the apps", None)),
            ("permissions", Use::Alone("the permission profiles", None)),
            (
                "shell_environment_policy",
                Use::Alone("the policy on environment variables", None),
            ),
            (
                "skills.config",
                Use::Alone("the settings that enable or disable skills", None),
            ),
        ],
        knows: codex::knows_key,
    },
    Inventory {
        host: "gemini",
        folder: ".gemini",
        files: &[
            (".gemini/.env", Use::Own),
            (".gemini/hooks", Use::Own),
            (".gemini/sandbox*", Use::Own),
            // These two are for Gemini Code Assist's reviews.
            (".gemini/config.yaml", Use::Own),
            (".gemini/styleguide.md", Use::Own),
            (".gemini/system.md", Use::Alone("the system prompt", None)),
            (
                ".geminiignore",
                Use::Alone("the list of files to keep from the model", AS_A_GUARD),
            ),
            (
                ".gemini/mcp.json",
                Use::Unread("`mcpServers` in .gemini/settings.json"),
            ),
        ],
        settings: &[".gemini/settings.json"],
        keys: &[
            (
                "context.fileName",
                Use::Alone("the instruction files", AS_A_RULE),
            ),
            (
                "context.includeDirectories",
                Use::Alone("the additional folders", None),
            ),
            ("tools.core", Use::Alone("the list of allowed tools", None)),
            (
                "tools.discoveryCommand",
                Use::Alone("the tools of `discoveryCommand`", None),
            ),
            (
                "mcp.serverCommand",
                Use::Alone(
                    "the server of `serverCommand`",
                    Some("define it under `mcpServers`"),
                ),
            ),
        ],
        knows: gemini::knows_key,
    },
    Inventory {
        host: "opencode",
        folder: ".opencode",
        files: &[
            (".opencode/bun.lock*", Use::Own),
            (".opencode/node_modules", Use::Own),
            (".opencode/package*", Use::Own),
            (".opencode/plans", Use::Own),
            (".opencode/themes", Use::Own),
            (".opencode/tui.json*", Use::Own),
            (".opencode/plugin", Use::Alone("the plugins", None)),
            (".opencode/plugins", Use::Alone("the plugins", None)),
            (".opencode/tool", Use::Alone("the tools", None)),
            (".opencode/tools", Use::Alone("the tools", None)),
            (
                ".opencode/mode",
                Use::Alone("the modes", Some("move them into .opencode/agents")),
            ),
            (
                ".opencode/modes",
                Use::Alone("the modes", Some("move them into .opencode/agents")),
            ),
        ],
        settings: opencode::CONFIGS,
        keys: &[
            (
                "instructions",
                Use::Alone(
                    "the instruction files",
                    Some("import them in the instructions, with a line such as `@docs/style.md`"),
                ),
            ),
            ("plugin", Use::Alone("the plugins", None)),
            ("references", Use::Alone("the references", None)),
            (
                "skills.paths",
                Use::Alone("the skills in the folders", IN_THE_USUAL_FOLDER),
            ),
            (
                "skills.urls",
                Use::Alone("the skills at `skills.urls`", AS_A_PACK),
            ),
        ],
        knows: opencode::knows_key,
    },
    Inventory {
        host: "cursor",
        folder: ".cursor",
        files: &[
            (".cursor/BUGBOT.md", Use::Own),
            (".cursor/Dockerfile", Use::Own),
            (".cursor/environment.json", Use::Own),
            (".cursor/hooks", Use::Own),
            (".cursor/plans", Use::Own),
            (".cursor/worktrees.json", Use::Own),
            (".cursor/hooks.json", Use::Alone("the hooks", AS_A_HOOK)),
            (
                ".cursor/permissions.json",
                Use::Alone("the permissions", None),
            ),
            (
                ".cursor/sandbox.json",
                Use::Alone("the sandbox's settings", None),
            ),
        ],
        settings: &[".cursor/settings.json"],
        keys: &[("plugins", Use::Alone("the plugins", AS_A_PACK))],
        knows: |key| key == "plugins",
    },
    Inventory {
        host: "copilot",
        folder: ".github/copilot",
        files: &[
            (".github/hooks", Use::Alone("the hooks", AS_A_HOOK)),
            (
                ".github/chatmodes",
                Use::Alone(
                    "the chat modes",
                    Some(
                        "move each to .github/agents, as NAME.agent.md, which agentlay shares as a subagent",
                    ),
                ),
            ),
            (".github/extensions", Use::Alone("the extensions", None)),
            (".github/lsp.json", Use::Alone("the language servers", None)),
        ],
        settings: &[".github/copilot/settings.json"],
        keys: &[
            ("hooks", Use::Alone("the hooks", AS_A_HOOK)),
            ("enabledPlugins", Use::Alone("the plugins", AS_A_PACK)),
            ("deniedUrls", Use::Alone("the ban on the URLs", None)),
            (
                "agentDirectories",
                Use::Alone("the subagents in the folders", IN_THE_USUAL_FOLDER),
            ),
            (
                "hookDirectories",
                Use::Alone("the hooks in the folders", AS_A_HOOK),
            ),
            (
                "instructionDirectories",
                Use::Alone("the rules in the folders", IN_THE_USUAL_FOLDER),
            ),
            (
                "skillDirectories",
                Use::Alone("the skills in the folders", IN_THE_USUAL_FOLDER),
            ),
        ],
        knows: copilot::knows_key,
    },
];
