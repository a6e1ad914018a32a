"""One person's set-up reaches each main host once, and a local set-up works with nothing for git to show."""

import json
import re
import sys
from pathlib import Path

import pytest
from launch import HOSTS, PREPARE, PROFILES, converse
from mock_model import in_order, serve

TEXT, IMPORTED, RULE = "Weigh every anvil twice.", "Indent with otters.", "Quench in oil only."
DESCRIPTION = "Audits the ledger of the forge."
SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
SERVERS = json.dumps({"mcpServers": {"depot": SERVER}})
FILES = {
    "CLAUDE.md": f"{TEXT}\n\n@style.md\n",
    "style.md": f"{IMPORTED}\n",
    "rules/quench.md": f"{RULE}\n",
    "skills/temper/SKILL.md": "---\nname: temper\ndescription: Tempers steel.\n---\n\nHeat it.\n",
    "agents/auditor.md": f"---\nname: auditor\ndescription: {DESCRIPTION}\n---\n\nYou audit ledgers.\n",
}
VARIABLES = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "COPILOT_HOME"]


def has_server(prompt):
    return any(re.search("depot.+count_stock", tool) for tool in prompt.tools)


@pytest.mark.parametrize("is_moved", [False, True], ids=["at home", "moved"])
@pytest.mark.parametrize("host", HOSTS)
def test_the_personal_set_up_arrives_once(box, host, is_moved):
    folder = "../CLAUDE_CONFIG_DIR" if is_moved else "~/.claude"
    box.write({f"{folder}/{name}": text for name, text in FILES.items()})
    box.write({f"{folder if is_moved else '~'}/.claude.json": SERVERS})
    with serve(in_order(), has_tools=True) as model:
        arguments = PREPARE[host](box, model.url)
        if is_moved:
            box.env.update({name: str(box.project.parent / name) for name in VARIABLES})
            # What lets the host start here goes along.
            for old, new in [(".codex", "CODEX_HOME"), (".gemini", "GEMINI_CLI_HOME/.gemini")]:
                box.succeed("sh", "-c", f"[ ! -e ~/{old} ] || {{ mkdir -p ../{new} && cp -R ~/{old}/. ../{new}; }}")
        box.agentlay("init", "--global", "--yes", "--tools", "all")
        box.succeed(host, *arguments, "hello")
    prompt = model.prompts[0]
    assert [prompt.text.count(line) for line in (TEXT, IMPORTED, RULE)] == [1, 1, 1]
    assert prompt.skills.count("temper") == 1
    assert DESCRIPTION in prompt.text
    assert has_server(prompt)
    # Hosts rewrite their own files as they start.
    assert box.agentlay("sync", "--global")["changes"] == []


@pytest.mark.parametrize(
    ("host", "message"), [("gemini", "/ship coal"), ("opencode", "coal")], ids=["gemini", "opencode"]
)
def test_a_personal_command_runs(box, host, message):
    box.write({"~/.claude/commands/ship.md": "Ship $ARGUMENTS by barge.\n"})
    box.agentlay("init", "--global", "--yes", "--tools", host)
    options = ["--command", "ship"] if host == "opencode" else []
    assert "Ship coal by barge." in converse(box, host, *options, message=message).prompts[0].text


@pytest.mark.parametrize("host", PROFILES)
def test_a_local_set_up_loads_and_git_shows_nothing(box, host):
    box.write({"AGENTS.md": f"{TEXT}\n", "CLAUDE.md": "See AGENTS.md.\n", ".mcp.json": SERVERS})
    box.write({"opencode.json": '{"$schema": "https://opencode.ai/config.json"}\n'})
    box.succeed("git", "add", "-A")
    box.succeed("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Theirs")
    box.agentlay("init", "--local", "--yes", "--tools", "all")
    assert box.succeed("git", "status", "--porcelain") == ""
    prompt = converse(box, host).prompts[0]
    assert prompt.text.count(TEXT) == 1
    assert has_server(prompt)
