"""`check` against the real hosts, on healthy files with one value changed, removed or added.

MUTATIONS=1000 tries them all, and `-s` prints the agreement. The default is a seeded sample of each file's.
"""

import copy
import json
import os
import random

import pytest
from launch import converse

SAMPLE = int(os.environ.get("MUTATIONS", "6"))
VALUES = ["word", 7, -1.5, True, ["word"], [7], {"word": 7}]
OPENCODE_AGENT = {
    "description": "Audits",
    "mode": "subagent",
    "temperature": 0.1,
    "color": "#ff0000",
    "steps": 5,
    "tools": {"write": False},
    "permission": {"edit": "deny", "bash": {"git *": "ask"}},
}
HEALTHY = {
    "opencode.json": {
        "$schema": "https://opencode.ai/config.json",
        "share": "disabled",
        "instructions": ["a.md"],
        "permission": {"edit": "ask"},
        "command": {"go": {"template": "Go."}},
        "mcp": {
            "a": {"type": "local", "command": ["a"], "environment": {"A": "1"}, "enabled": False},
            "b": {"type": "remote", "url": "http://localhost:1", "timeout": 5},
        },
    },
    ".opencode/agents/audit.md": OPENCODE_AGENT,
    ".opencode/commands/go.md": {"description": "Goes", "agent": "build", "subtask": True},
    ".codex/config.toml": {
        "model": "m",
        "approval_policy": "never",
        "sandbox_workspace_write": {"network_access": True},
        "features": {"hooks": True},
        "mcp_servers": {
            "a": {"command": "a", "args": ["b"], "env": {"A": "1"}, "env_vars": ["B"], "startup_timeout_sec": 5},
            "b": {
                "url": "http://localhost:1",
                "http_headers": {"A": "1"},
                "tools": {"t": {"approval_mode": "approve"}},
            },
        },
    },
    ".gemini/settings.json": {
        "context": {"fileName": ["AGENTS.md"]},
        "tools": {"exclude": ["web_fetch"]},
        "mcpServers": {"a": {"command": "true", "args": ["b"]}},
    },
    ".gemini/agents/audit.md": {"name": "audit", "description": "Audits", "tools": ["read_file"], "max_turns": 5},
}


def spelled(path, data):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(member)}" for key, member in value.items()) + "}"
        return json.dumps(value)

    if path.endswith(".json"):
        return json.dumps(data)
    if path.endswith(".toml"):
        return "".join(f"{key} = {toml(value)}\n" for key, value in data.items())
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in data.items()) + "---\n\nAudit.\n"


def mutations(data):
    """Each as the keys that lead to a place, and what to put there. `None` removes it."""
    yield ("newer_key",), True
    for key, value in data.items():
        yield from (((key,), other) for other in [None, *VALUES] if other != value and key != "$schema")
        if isinstance(value, dict):
            yield from (((key, *keys), other) for keys, other in mutations(value))


def mutated(data, keys, value):
    data = place = copy.deepcopy(data)
    for key in keys[:-1]:
        place = place[key]
    if value is None:
        del place[keys[-1]]
    else:
        place[keys[-1]] = value
    return data


def verdict_of_host(box, host):
    command = {"opencode": "debug config --pure", "codex": "features list", "gemini": "skills list"}[host]
    ended = box.run(host, *command.split())
    return "error" if ended.status else "warning" if "Agent loading error" in ended.stdout + ended.stderr else None


def severities(box, path):
    findings = json.loads(box.run("agentlay", "check", "--json").stdout)["findings"]
    return {finding["severity"] for finding in findings if finding["path"] == path}


@pytest.mark.parametrize("path", HEALTHY)
def test_check_agrees_with_the_host(box, path):
    host = path.lstrip(".").replace(".", "/").split("/")[0]
    box.agentlay("init", "--yes", "--no-phases", "--tools", host)
    box.write({"~/.codex/config.toml": f'[projects."{box.project}"]\ntrust_level = "trusted"\n'})
    box.env |= {"GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    box.write({path: spelled(path, HEALTHY[path])})
    assert (verdict_of_host(box, host), severities(box, path)) == (None, set())

    every = list(mutations(HEALTHY[path]))
    faults, missed, refused = 0, [], []
    tried = random.Random(0).sample(every, min(SAMPLE, len(every)))
    for keys, value in tried:
        box.write({path: spelled(path, mutated(HEALTHY[path], keys, value))})
        ours, theirs = severities(box, path), verdict_of_host(box, host)
        faults += theirs is not None
        # Half a server stops Codex only where the user's own config lacks the rest, so that is a warning.
        if theirs and theirs not in ours and not (host == "codex" and keys[0] == "mcp_servers" and ours):
            missed.append((keys, value))
        if theirs != "error" and "error" in ours:
            refused.append((keys, value))
    print(f"\n{path}: {len(tried)} tried, {faults} faults, missed {missed}, wrongly refused {refused}")
    assert refused == [] and len(missed) * 20 <= faults, missed


@pytest.mark.parametrize("keys", ["", "name = 'audit'", "name = 'audit'\ncolor = 'blue'", "name = 'audit'\nmodel = 7"])
def test_codex_drops_the_agents_that_check_names(box, keys):
    box.agentlay("init", "--yes", "--no-phases", "--tools", "codex")
    path = ".codex/agents/audit.toml"
    box.write({path: f"description = 'Audits the forge.'\ndeveloper_instructions = 'Audit.'\n{keys}\n"})
    assert ("Audits the forge." in converse(box, "codex").prompts[0].text) == (severities(box, path) == set())
