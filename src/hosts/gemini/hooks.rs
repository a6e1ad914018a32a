//! Gemini CLI's hooks.

use super::{Gemini, SETTINGS};
use crate::hosts::hooks::{Call, HookFacts, HookProtocol, Installation, Moment, ToolName};
use serde_json::Value;

pub const EVENTS: [&str; 4] = ["BeforeTool", "AfterTool", "SessionStart", "AfterAgent"];
const IN_A_FOLDER: &[(&str, &str)] = &[("dir_path", "path")];

static HOOKS: HookFacts = HookFacts {
    id: "guard-gemini",
    file: SETTINGS,
    installation: Installation::Groups { ticks: 1000 },
    events: EVENTS,
    tools: &[
        ToolName("run_shell_command", "Bash", &[("dir_path", "workdir")]),
        ToolName("read_file", "Read", &[]),
        ToolName("write_file", "Write", &[]),
        ToolName("replace", "Edit", &[("allow_multiple", "replace_all")]),
        ToolName(
            "grep_search",
            "Grep",
            &[("dir_path", "path"), ("include_pattern", "glob")],
        ),
        ToolName("glob", "Glob", IN_A_FOLDER),
        ToolName("list_directory", "LS", IN_A_FOLDER),
        ToolName("web_fetch", "WebFetch", &[]),
        ToolName("google_web_search", "WebSearch", &[]),
        ToolName("write_todos", "TodoWrite", &[]),
        ToolName("activate_skill", "Skill", &[("name", "skill")]),
        ToolName("invoke_agent", "Agent", &[("agent_name", "subagent_type")]),
        ToolName("ask_user", "AskUserQuestion", &[]),
    ],
    patch: None,
    result: "/tool_response/llmContent",
    // Gemini has `decision: "ask"`, but a run without a terminal hangs on it.
    can_ask: false,
    expands_variables: true,
    caveat: "Trust the folder in Gemini CLI (--skip-trust is not enough), and start it in the project's root.",
};

impl HookProtocol for Gemini {
    fn hook_facts(&self) -> &'static HookFacts {
        &HOOKS
    }

    fn mcp_tool(&self, event: &Value, _servers: &dyn Fn() -> Vec<String>) -> Option<[String; 2]> {
        let context = &event["mcp_context"];
        let joined = event["tool_name"].as_str()?;
        let apart = context["server_name"]
            .as_str()
            .zip(context["tool_name"].as_str());
        let (server, tool) = apart.or_else(|| joined.strip_prefix("mcp_")?.split_once('_'))?;
        Some([server, tool].map(str::to_owned))
    }

    /// Gemini's `web_fetch` has its URLs inside the `prompt` argument.
    fn complete(&self, call: &mut Call) {
        if call.tool == "WebFetch" && call.input["url"].is_null() {
            let prompt = call.input["prompt"].as_str().unwrap_or_default();
            let url = prompt.split_whitespace().find(|word| word.contains("://"));
            call.input["url"] = url.unwrap_or_default().into();
        }
    }

    fn adapt_reply(&self, _moment: Moment, reply: &mut Value) {
        if let Some(Value::Object(own)) = reply.get_mut("hookSpecificOutput") {
            let input = own.shift_remove("updatedInput");
            own.extend(input.map(|input| ("tool_input".into(), input)));
        }
    }
}
