"""A set-up written for Claude Code works in each host after `init`."""

import json
import re
import sys
from pathlib import Path

import pytest
from consent import acknowledge_gemini_agents
from launch import PROFILES, converse, shell
from mcp_server import serve_http
from mock_model import in_order
from replies import Call

RULE, SCOPED_RULE = "Quench in oil only.", "Name migrations by date."
AGENT_DESCRIPTION, AGENT_PROMPT = "Audits the ledger: reads, never writes.", "You audit ledgers for the forge."
SERVER = {
    "command": sys.executable,
    "args": [str(Path(__file__).with_name("mcp_server.py"))],
    "env": {"DEPOT_REGION": "${DEPOT_REGION}"},
}
SET_UP = {
    "CLAUDE.md": "# Forge\n\nWeigh every anvil twice.\n",
    ".claude/skills/temper/SKILL.md": "---\nname: temper\ndescription: Tempers steel.\n---\n\nHeat it.\n",
    ".claude/agents/auditor.md": (
        f'---\nname: auditor\ndescription: "{AGENT_DESCRIPTION}"\ncolor: blue\ntools: Read, Grep\n---\n\n'
        f"{AGENT_PROMPT}\n"
    ),
    ".claude/commands/ns/x.md": '---\ndescription: Ships\nargument-hint: "[x]"\n---\n\nShip "$ARGUMENTS" by barge.\n',
    ".claude/rules/quench.md": f"{RULE}\n",
    ".claude/rules/db.md": f'---\npaths: ["db/**"]\n---\n\n{SCOPED_RULE}\n',
    ".mcp.json": json.dumps({"mcpServers": {"depot": SERVER}}),
}
TASK = {"description": "Audit", "prompt": "Audit it.", "subagent_type": "auditor"}


@pytest.fixture(autouse=True)
def report(box):
    box.write(SET_UP)
    report = box.agentlay("init", "--yes", "--tools", ",".join(PROFILES))
    acknowledge_gemini_agents(box)
    # Only now, so that the value cannot have been copied into a file.
    box.env["DEPOT_REGION"] = "Upper Silesia"
    return report


def stock_tool(box, host, prompt):
    """The description of the MCP server's tool, as the model gets it."""
    (tool,) = [tool for tool in prompt.tools if re.search("depot.+count_stock", tool)]
    if tool not in prompt.declarations:
        prompt = converse(box, host, script=in_order(Call("ToolSearch", {"query": f"select:{tool}"}))).prompts[-1]
    return prompt.declarations[tool]["description"]


@pytest.mark.parametrize("host", PROFILES)
def test_http_server_gets_its_headers(box, host):
    headers = {"Authorization": "Bearer ${DEPOT_PASS}", "X-Region": "${DEPOT_REGION}", "X-Team": "smiths"}
    with serve_http() as url:
        server = {"type": "http", "url": url, "headers": headers}
        box.write({".mcp.json": json.dumps({"mcpServers": {"depot": server}})})
        box.agentlay("sync")
        box.env["DEPOT_PASS"] = "dummy"
        run = converse(box, host)
        assert run.complaints == []
        assert stock_tool(box, host, run.prompts[0]).endswith("in Bearer dummy, Upper Silesia, smiths.")


@pytest.mark.parametrize("host", PROFILES)
def test_server_gets_a_default_a_renamed_variable_and_the_projects_folder(box, host):
    box.write({"tools/server.py": Path(SERVER["args"][0]).read_text(), "api/notes.md": ""})
    env = {"DEPOT_REGION": "${AREA}, ${SIDE:-the north}"}
    server = {"command": sys.executable, "args": ["${CLAUDE_PROJECT_DIR:-.}/tools/server.py"], "env": env}
    box.write({".mcp.json": json.dumps({"mcpServers": {"depot": server}})})
    box.agentlay("sync")
    box.env["AREA"] = "Lower Silesia"
    # Only these two read the project's servers from a subfolder and can find its root there.
    prompt = converse(box, host, folder="api" if host in ("codex", "opencode") else ".").prompts[0]
    assert stock_tool(box, host, prompt).endswith("Counts the stock in Lower Silesia, the north.")


@pytest.mark.parametrize(
    "ban", [{"deniedMcpServers": [{"serverName": "depot"}]}, {"permissions": {"deny": ["mcp__*"]}}]
)
def test_a_ban_that_claude_code_obeys_reaches_the_other_hosts(box, ban):
    box.write({".claude/settings.json": json.dumps(ban)})
    box.agentlay("sync")
    assert [tool for tool in converse(box, "claude").prompts[0].tools if "count_stock" in tool] == []
    assert "depot" not in box.path("opencode.json").read_text()


@pytest.mark.parametrize("host", PROFILES)
def test_server_that_is_switched_off_runs_in_no_host(box, host):
    box.write({".claude/settings.json": json.dumps({"disabledMcpjsonServers": ["depot"]})})
    box.agentlay("sync")
    assert [tool for tool in converse(box, host).prompts[0].tools if "count_stock" in tool] == []


@pytest.mark.parametrize("host", PROFILES)
def test_host_offers_the_whole_set_up(box, host):
    run = converse(box, host)
    prompt = run.prompts[0]
    assert run.complaints == []
    assert prompt.skills.count("temper") == 1
    assert AGENT_DESCRIPTION in prompt.text
    assert (prompt.text.count(RULE), prompt.text.count(SCOPED_RULE)) == (1, 0)
    assert stock_tool(box, host, prompt).endswith("Counts the stock in Upper Silesia.")
    assert box.agentlay("check")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("host", "delegation", "tools"),
    [
        ("claude", Call("Agent", {**TASK, "run_in_background": False}), {"Read", "Grep"}),
        (
            "gemini",
            Call("invoke_agent", {"agent_name": "auditor", "prompt": "Audit it."}),
            {"read_file", "grep_search", "complete_task"},
        ),
        ("opencode", Call("task", TASK), {"read", "grep"}),
    ],
    ids=["claude", "gemini", "opencode"],
)
def test_read_only_subagent_has_only_its_tools(box, host, delegation, tools):
    prompts = converse(box, host, script=in_order(delegation)).prompts
    assert {frozenset(prompt.tools) for prompt in prompts if AGENT_PROMPT in prompt.text} == {frozenset(tools)}


def test_list_knows_that_codex_offers_no_subagent_when_the_feature_is_off(box):
    box.write({"~/.codex/config.toml": "[features]\nmulti_agent = false\n"})
    assert AGENT_DESCRIPTION not in converse(box, "codex").prompts[0].text
    auditor = next(entry for entry in box.agentlay("list")["entries"] if entry["name"] == "auditor")
    assert [host["available"] for host in auditor["hosts"] if host["host"] == "codex"] == [False]


def test_codex_lets_a_read_only_subagent_write_and_init_says_so(box, report):
    """https://github.com/openai/codex/issues/45482. When Codex honours `sandbox_mode` again, drop the finding."""
    child = in_order(shell("codex", "touch by-child"))
    waited = []

    def script(prompt):
        if AGENT_PROMPT in prompt.text:
            return child(prompt)
        spawned = re.search(r'"agent_id":"(.*?)"', prompt.text)
        if not spawned:
            return Call("spawn_agent", {"agent_type": "auditor", "message": "Audit it."}, "multi_agent_v1")
        if not waited:
            waited.append(spawned[1])
            return Call("wait_agent", {"targets": waited}, "multi_agent_v1")

    prompts = converse(box, "codex", script=script).prompts
    assert all("You are read-only" in prompt.text for prompt in prompts if AGENT_PROMPT in prompt.text)
    assert box.path("by-child").exists()
    (warning,) = [finding["message"] for finding in report["findings"] if finding["severity"] == "warning"]
    assert "Codex" in warning and "read-only" in warning


@pytest.mark.parametrize(
    ("host", "message", "options"),
    [("claude", "/ns:x coal", []), ("gemini", "/ns:x coal", []), ("opencode", "coal", ["--command", "ns/x"])],
    ids=["claude", "gemini", "opencode"],
)
def test_command_gets_its_arguments(box, host, message, options):
    assert 'Ship "coal" by barge.' in converse(box, host, *options, message=message).prompts[0].text
    box.write({".claude/commands/ns/x.md": "Ship $0 for $100 at most.\n"})
    notes = [found["message"] for found in box.agentlay("sync")["findings"] if "literal `$`" in found["message"]]
    assert len(notes) == 1
    is_price_kept = "for $100 at most." in converse(box, host, *options, message=message).prompts[0].text
    assert is_price_kept == (host != "opencode")
