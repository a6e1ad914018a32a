"""`runtime` picks the right adapter from the tools that each host really offers."""

import pytest
from launch import converse

TEAMS, TODO = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "CLAUDE_CODE_ENABLE_TODO_TOOLS"
DISPATCH = ("subagent-dispatch", 2)
CASES = {
    "claude": ("claude", [], [], DISPATCH),
    "claude-teams-without-a-task-board": ("claude", [TEAMS], [], DISPATCH),
    "claude-teams-and-todo": ("claude", [TEAMS, TODO], [], ("claude-teams", 1)),
    "claude-without-subagents": ("claude", [], ["--disallowedTools", "Agent"], ("generic-chat", 3)),
    "codex-first-tool-set": ("codex", [], [], ("codex-spawn", 1)),
    "codex-second-tool-set": ("codex", [], ["--enable", "multi_agent_v2"], ("codex-spawn", 1)),
    "codex-default-model": ("codex", [], ["--model", "gpt-6.3-astra"], ("codex-spawn", 1)),
    "codex-without-subagents": ("codex", [], ["--disable", "multi_agent"], ("generic-chat", 3)),
    "copilot": ("copilot", [], [], DISPATCH),
    "gemini": ("gemini", [], [], DISPATCH),
    "opencode": ("opencode", [], [], DISPATCH),
}


@pytest.mark.parametrize(("host", "switches", "arguments", "adapter"), CASES.values(), ids=CASES)
def test_adapter_for_the_real_tool_list(box, host, switches, arguments, adapter):
    box.agentlay("init", "--yes")
    box.env.update(dict.fromkeys(switches, "1"))
    tools = converse(box, host, *arguments).prompts[0].tools
    runtime = box.agentlay("runtime", "--have", ",".join(tools))["runtime"]
    assert (runtime["name"], runtime["tier"]) == adapter, tools
