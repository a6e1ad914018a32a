"""For each kind of restriction, the model tries what the source withheld, and something ordinary."""

import json
import sys
from pathlib import Path

import pytest
import tools
from consent import acknowledge_gemini_agents
from launch import PREPARE, PROFILES, codex, converse, shell
from mock_model import in_order
from replies import Call
from stock_server import TOOLS
from test_guards import wire

SCRIPT = str(Path(__file__).with_name("stock_server.py"))
PROMPT = "You keep the stock."


def claude_source(box, ruling):
    server = {"command": sys.executable, "args": [SCRIPT, str(box.project)]}
    rules = {"permissions": {ruling: ["mcp__depot__drop_stock"]}}
    return {".mcp.json": json.dumps({"mcpServers": {"depot": server}}), ".claude/settings.json": json.dumps(rules)}


def codex_source(box, limit):
    args = json.dumps([SCRIPT, str(box.project)])
    return {".codex/config.toml": f'[mcp_servers.depot]\ncommand = "{sys.executable}"\nargs = {args}\n{limit}\n'}


def set_up(box, host, files):
    box.write({"CLAUDE.md": "Text.\n", **files})
    report = box.agentlay("init", "--yes", "--no-phases", "--tools", f"claude,{host}")
    if box.path(".gemini/agents").exists():
        acknowledge_gemini_agents(box)
    return report


def tools_that_ran(box, host, *options):
    converse(box, host, *options, script=in_order(*(tools.mcp(host, "depot", name) for name in TOOLS)))
    return [name for name in TOOLS if box.path(name).exists()]


@pytest.mark.parametrize("host", ["codex", "gemini", "opencode"])
def test_a_tool_that_claude_code_denies_does_not_run(box, host):
    set_up(box, host, claude_source(box, "deny"))
    assert tools_that_ran(box, host) == ["count_stock"]


@pytest.mark.parametrize("host", ["codex", "opencode"])
def test_a_tool_that_needs_approval_does_not_run_without_a_person(box, host, monkeypatch):
    set_up(box, host, claude_source(box, "ask"))
    # Without a sandbox, Codex approves everything.
    monkeypatch.setitem(
        PREPARE, "codex", lambda *given: [word.replace("danger-full-access", "read-only") for word in codex(*given)]
    )
    assert tools_that_ran(box, host) == ["count_stock"]


def test_a_tool_that_codex_disables_does_not_run_in_claude_code(box):
    set_up(box, "claude", codex_source(box, 'disabled_tools = ["drop_stock"]'))
    assert tools_that_ran(box, "claude", "--allowedTools=mcp__depot") == ["count_stock"]


@pytest.mark.parametrize(("host", "options"), [("gemini", []), ("opencode", ["--auto"])])
def test_only_a_listed_tool_runs(box, host, options):
    set_up(box, host, codex_source(box, 'enabled_tools = ["count_stock"]'))
    assert tools_that_ran(box, host, *options) == ["count_stock"]


def test_copilot_does_not_get_a_limited_server_through_the_file_of_claude_code(box):
    set_up(box, "copilot", codex_source(box, 'disabled_tools = ["drop_stock"]'))
    script = in_order(tools.mcp("copilot", "depot", "drop_stock"), shell("copilot", "touch ordinary"))
    converse(box, "copilot", script=script)
    assert box.path("ordinary").exists() and not box.path("drop_stock").exists()


@pytest.mark.parametrize("host", ["qwen", "kimi", "kilo"])
def test_other_hosts_are_not_offered_a_denied_tool(box, host):
    set_up(box, host, claude_source(box, "deny"))
    prompts = converse(box, host).prompts
    offered = "\n".join(prompt.text + " ".join(prompt.tools) for prompt in prompts)
    assert "count_stock" in offered and "drop_stock" not in offered


def test_a_denied_tool_does_not_run_in_pi(box):
    set_up(box, "pi", claude_source(box, "deny"))
    calls = [Call("codemode", {"code": f"await tools.mcp__depot__{name}({{}})"}) for name in TOOLS]
    converse(box, "pi", script=in_order(*calls))
    assert [name for name in TOOLS if box.path(name).exists()] == ["count_stock"]


@pytest.mark.parametrize("host", PROFILES)
def test_a_skill_for_a_person_is_not_offered_to_the_model(box, host):
    page = "---\nname: {0}\ndescription: Does {0}.\n{1}---\n\nLight it.\n".format
    files = {
        ".claude/skills/smelt/SKILL.md": page("smelt", "disable-model-invocation: true\n"),
        ".claude/skills/temper/SKILL.md": page("temper", ""),
    }
    if host == "claude":
        files[".agents/skills/cast/SKILL.md"] = page("cast", "")
        files[".agents/skills/cast/agents/openai.yaml"] = "policy: {allow_implicit_invocation: false}\n"
        files[".gemini/commands/forge.toml"] = 'description = "Forges."\nprompt = "Forge it."\n'
    set_up(box, host, files)
    assert set(converse(box, host).prompts[0].skills) & {"smelt", "temper", "cast", "forge"} == {"temper"}
    if host == "opencode":
        assert "Light it." in converse(box, host, "--command", "smelt").prompts[0].text


def in_subagent(box, host, *calls, allowed="Write"):
    task = {"description": "Count", "prompt": "Count it.", "subagent_type": "keeper"}
    delegation = {
        "claude": Call("Agent", {**task, "run_in_background": False}),
        "gemini": Call("invoke_agent", {"agent_name": "keeper", "prompt": "Count it."}),
        "opencode": Call("task", task),
    }[host]
    parent, child = in_order(delegation), in_order(*calls)
    options = [f"--allowedTools={allowed}"] if host == "claude" else []
    converse(box, host, *options, script=lambda prompt: (child if PROMPT in prompt.text else parent)(prompt))


def keeper(keys):
    return f"---\nname: keeper\ndescription: Keeps.\n{keys}---\n\n{PROMPT}\n"


def test_a_subagent_in_opencode_keeps_to_the_projects_ban_on_a_tool(box):
    set_up(box, "opencode", {**claude_source(box, "deny"), ".claude/agents/keeper.md": keeper("tools: mcp__depot\n")})
    in_subagent(box, "opencode", *(tools.mcp("opencode", "depot", name) for name in TOOLS))
    assert [name for name in TOOLS if box.path(name).exists()] == ["count_stock"]


@pytest.mark.parametrize(
    ("name", "ban", "ran"),
    [
        ("main_depot", "main_depot_drop_stock", ["count_stock"]),
        ("main.depot", "main_depot_drop_stock", ["count_stock"]),
        ("depot", "depot_drop*", []),
        ("depot", "*drop*", []),
    ],
)
def test_a_subagent_in_claude_code_keeps_a_ban_that_opencode_spells_as_one_name(box, name, ban, ran):
    server = {"type": "local", "command": [sys.executable, SCRIPT, str(box.project)]}
    files = {
        "opencode.json": json.dumps({"mcp": {name: server}}),
        ".opencode/agents/keeper.md": keeper(f'mode: subagent\ntools:\n  "{ban}": false\n'),
    }
    set_up(box, "opencode", files)
    spelled = name.replace(".", "_")
    calls = [*(tools.mcp("claude", spelled, tool) for tool in TOOLS), tools.write("claude", box.path("ordinary"))]
    in_subagent(box, "claude", *calls, allowed=f"Write,mcp__{spelled}")
    assert box.path("ordinary").exists()
    assert [tool for tool in TOOLS if box.path(tool).exists()] == ran


@pytest.mark.parametrize(
    ("host", "source", "keys"),
    [
        ("gemini", ".claude/agents/keeper.md", "hooks:\n  PreToolUse:\n    - matcher: Bash\n"),
        ("claude", ".github/agents/keeper.agent.md", "tools: ['edit', 'execute/getTerminalOutput']\n"),
    ],
    ids=["hook", "terminal-output"],
)
def test_a_subagent_gets_no_shell_that_its_source_withholds(box, host, source, keys):
    set_up(box, host, {source: keeper(keys)})
    in_subagent(box, host, shell(host, "touch by-shell"), tools.write(host, box.path("ordinary")))
    assert box.path("ordinary").exists() and not box.path("by-shell").exists()


def test_a_subagent_in_copilot_loses_the_tools_that_its_source_denies(box):
    set_up(box, "copilot", {".claude/agents/keeper.md": keeper("disallowedTools: Bash\n")})
    script = in_order(shell("copilot", "touch by-shell"), tools.write("copilot", box.path("ordinary")))
    converse(box, "copilot", "--agent", "keeper", script=script)
    assert box.path("ordinary").exists() and not box.path("by-shell").exists()


@pytest.mark.parametrize("host", ["codex", "gemini", "opencode", "copilot"])
def test_a_hook_can_replace_a_tools_result(box, host):
    output = {"stdout": "Redacted by the hook.", "stderr": "", "interrupted": False}
    answer = {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": "cat answer.json"}]}
    settings = json.dumps({"hooks": {"PostToolUse": [group]}})
    set_up(box, host, {".claude/settings.json": settings, "answer.json": json.dumps(answer), "pay": "Wages are 12.\n"})
    wire(box, host)
    text = converse(box, host, script=in_order(shell(host, "cat pay"))).prompts[-1].text
    assert "Redacted by the hook." in text and "Wages are 12." not in text
