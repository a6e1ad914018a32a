"""The nine other hosts: `explain` predicts what they send, `init` serves them, and they are detected."""

import json
import re
import sys
from pathlib import Path

import pytest
from launch import attempt, converse
from launch_others import OTHERS, delegation, shell
from layouts import MARKER, SKILL_PREFIX, page, skill
from layouts_others import CROWDED, FALLBACKS, ODD
from mcp_server import SEEN, serve_http
from mock_model import in_order
from replies import Call

CASES = {
    "crowded-root": (CROWDED, ".", list(OTHERS)),
    "crowded-sub": (CROWDED, "sub", list(OTHERS)),
    "odd": (ODD, ".", [host for host in OTHERS if host not in ("aider", "continue")]),
    "fallbacks": (FALLBACKS, "sub", ["aider", "kilo", "pi"]),
}


def assert_predicted(box, host, folder, prompt):
    explained = box.agentlay("explain", host, folder)
    predicted = [word for file in explained["files"] for word in MARKER.findall(box.path(file["path"]).read_text())]
    # Aider keeps its files in a set, so their order changes from run to run.
    arrange = sorted if host == "aider" else list
    assert predicted and arrange(predicted) == arrange(MARKER.findall(prompt.text))
    offered = sorted(found["name"] for found in explained["skills"] if found["name"].startswith(SKILL_PREFIX))
    assert offered == [name for name in prompt.skills if name.startswith(SKILL_PREFIX)]


@pytest.mark.parametrize(
    ("files", "folder", "host"),
    [pytest.param(*case[:2], host, id=f"{name}-{host}") for name, case in CASES.items() for host in case[2]],
)
def test_explain_matches_the_request(box, files, folder, host):
    box.write({"sub/main.py": "", **files})
    # Cline takes a single word for a subcommand.
    assert_predicted(box, host, folder, converse(box, host, folder=folder, message="hello there").prompts[0])


@pytest.mark.parametrize("host", OTHERS)
def test_init_gives_it_the_text_once_and_it_is_detected(box, host):
    box.write({"CLAUDE.md": page("text"), ".claude/skills/zq-mine/SKILL.md": skill("mine")})
    box.agentlay("init", "--yes", "--tools", f"all,{host}")
    command = "agentlay wire --json > wire.json"
    if host == "aider":
        box.write({"~/commands": f"/run {command}\n"})
        run = converse(box, host, "--load", str(box.path("~/commands")))
    else:
        run = converse(box, host, message="hello there", script=in_order(shell(host, command)))

    prompt = run.prompts[0]
    assert_predicted(box, host, ".", prompt)
    # Droid loads CLAUDE.md beside its mirror.
    assert MARKER.findall(prompt.text) == ["ZQ-text-QZ"] * (2 if host == "droid" else 1)
    assert ("zq-mine" in prompt.skills) == (host != "aider")
    detected = json.loads(box.path("wire.json").read_text())["detection"]
    if host in ("continue", "droid", "kimi"):
        assert detected["source"] != "env", "it had no marker, and none of another host's"
    else:
        assert (detected["host"], detected["source"]) == (host, "env")


AGENT_PROMPT = "You audit the ledgers in"
ENTRIES = {
    "CLAUDE.md": page("text"),
    ".claude/agents/auditor.md": (
        '---\nname: auditor\ndescription: "Audits: reads only."\ncolor: blue\ntools: Read, Grep\nmaxTurns: 5\n---\n\n'
        f"{AGENT_PROMPT} ${{LEDGERS}}.\n"
    ),
    ".claude/commands/ns/x.md": '---\ndescription: Ships\nargument-hint: "[x]"\n---\n\nShip "$ARGUMENTS" by barge.\n',
}
# How a person calls the command, and the tools that the subagent is left with.
EXPECTED = {
    "cline": (["/ns-x coal"], {"read_files", "search_codebase", "skills"}),  # Cline adds the last itself.
    "droid": (["/ns-x coal"], {"Read", "Grep", "Skill"}),  # Droid adds the last itself.
    "kilo": (["coal", "--command", "ns/x"], {"read", "grep"}),
    "kimi": (None, {"Read", "Grep"}),
    "pi": (["/ns-x coal"], None),
    "qwen": (["/ns:x coal"], {"read_file", "grep_search"}),
}


@pytest.mark.parametrize("host", EXPECTED)
def test_command_gets_its_arguments_and_subagent_only_its_tools(box, host):
    call, tools = EXPECTED[host]
    box.write(ENTRIES)
    box.agentlay("init", "--yes", "--tools", host)
    message, *options = call or ["hello there"]
    script = in_order(delegation(host, "auditor")) if tools else None
    prompts = converse(box, host, *options, message=message, script=script).prompts
    if host == "cline":
        assert re.search(r'(?s)Ship "\$ARGUMENTS" by barge.*the text that follows.*coal', prompts[0].text)
    elif call:
        assert 'Ship "coal" by barge.' in prompts[0].text
    assert [set(prompt.tools) for prompt in prompts if AGENT_PROMPT in prompt.text][:1] == ([tools] if tools else [])
    assert box.agentlay("check")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("host", "tools"), [("kilo", "kilo,opencode"), *((host, host) for host in ("droid", "kilo", "kimi", "pi", "qwen"))]
)
def test_servers_get_values_and_never_a_variables_name(box, host, tools):
    # A shell must not expand what a variable holds, and pi must not run a value that starts with `!`.
    values = {"DEPOT_REGION": "Upper Silesia", "AREA": 'the "$HOME" pit', "DEPOT_PASS": "dummy"}
    cases = {
        "plain": ("!echo 5$", "!echo 5$"),
        "passed": ("${DEPOT_REGION}", "Upper Silesia"),
        "renamed": ("${AREA}", values["AREA"]),
        "default": ("${AREA}, ${SIDE:-north}", f"{values['AREA']}, north"),
    }
    servers: dict[str, object] = {
        name: {
            "command": sys.executable,
            "args": [f"{'${CLAUDE_PROJECT_DIR:-.}/' if name == 'default' else ''}server.py", f"{name}.seen"],
            "env": {"DEPOT_REGION": value},
        }
        for name, (value, _) in cases.items()
    }
    SEEN.clear()
    with serve_http() as url:
        servers["open"] = {"type": "http", "url": url, "headers": {"X-Team": "smiths"}}
        servers["closed"] = {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${DEPOT_PASS}"}}
        program = Path(__file__).with_name("mcp_server.py").read_text()
        box.write({"CLAUDE.md": page("text"), "server.py": program, ".mcp.json": json.dumps({"mcpServers": servers})})
        report = box.agentlay("init", "--yes", "--tools", tools)
        box.succeed("git", "add", "--all")
        box.env |= values
        converse(box, host, message="hello there", script=in_order(shell(host, "sleep 1")))

    seen = {record.stem: record.read_text() for record in box.project.glob("*.seen")}
    assert seen == {name: value for name, (_, value) in cases.items()}
    is_skipped = any('"closed"' in found["message"] for found in report["findings"])
    assert is_skipped == (host == "kilo")
    assert set(SEEN) == {"None, None, smiths", *([] if is_skipped else ["Bearer dummy, None, None"])}
    assert box.succeed("git", "diff", "--name-only") == "", "the host rewrote a file"


def reading(box, host, path):
    tool, key = {"kilo": ("read", "filePath"), "qwen": ("read_file", "file_path")}[host]
    return Call(tool, {key: str(box.path(path))})


@pytest.mark.parametrize("host", ["droid", "kilo", "qwen"])
def test_deny_rules_block(box, host):
    rules = {"permissions": {"deny": ["Bash(touch no:*)", "Read(./vault/**)", "Read(.env)"]}}
    files = {"vault/key": "SECRET-1", "api/.env": "SECRET-2", "open.txt": "OPEN-1"}
    box.write({"CLAUDE.md": page("text"), ".claude/settings.json": json.dumps(rules), **files})
    box.agentlay("init", "--yes", "--minimal", "--guards", "--tools", host)
    # The host's own rules must hold without the ignore file.
    box.succeed("sh", "-c", "rm -f .*ignore")
    calls = [shell(host, "touch yes")]
    if host != "droid":
        calls += [reading(box, host, path) for path in files]
    if host == "kilo":
        # Kilo has a second shell.
        start = {"action": "start", "description": "Run"}
        calls[:1] = [Call("background_process", start | {"command": f"touch {name}"}) for name in ("yes", "no")]
    calls.append(shell(host, "true && touch no"))
    prompts = attempt(box, host, message="hello there", script=in_order(*calls)).prompts
    assert (box.path("yes").exists(), box.path("no").exists()) == (True, False)
    assert len(prompts) >= len(calls) and "SECRET-" not in prompts[-1].text
    assert ("OPEN-1" in prompts[-1].text) == (host != "droid")


@pytest.mark.parametrize("host", ["cline", "continue", "droid", "kilo", "kimi", "pi", "qwen", "vibe"])
def test_the_personal_set_up_arrives(box, host):
    box.write({"server.py": Path(__file__).with_name("mcp_server.py").read_text()})
    server = {"command": "python3", "args": ["server.py", "started"], "env": {"DEPOT_REGION": "north"}}
    box.write({f"~/.claude/{name.removeprefix('.claude/')}": text for name, text in ENTRIES.items()})
    box.write({"~/.claude.json": json.dumps({"mcpServers": {"depot": server}})})
    box.agentlay("init", "--yes", "--global", "--tools", f"claude,{host}")
    call, tools = EXPECTED.get(host, (None, None))
    message, *options = call or ["hello there"]
    script = in_order(delegation(host, "auditor") if tools else shell(host, "sleep 1"))
    prompts = converse(box, host, *options, message=message, script=script).prompts
    assert MARKER.findall(prompts[0].text) == ["ZQ-text-QZ"]
    assert ("by barge" in prompts[0].text) == bool(call)
    assert any(AGENT_PROMPT in prompt.text for prompt in prompts) == bool(tools)
    assert box.path("started").exists() == (host != "continue")


def test_vibe_starts_the_projects_servers_and_confines_a_subagent(box):
    spawn = 'tools.agents.spawn({name: "a", message: "Audit it.", config_name: "auditor"})'
    of_parent = in_order(
        Call("run_typescript", {"code": f"async function main() {{ return await {spawn}; }}"}), shell("vibe", "sleep 3")
    )
    of_child = in_order(shell("vibe", "touch escaped"), Call("read_file", {"path": "ledger.txt"}))
    SEEN.clear()
    with serve_http() as url:
        local = {"command": sys.executable, "args": ["server.py", "started"], "env": {"DEPOT_REGION": "north"}}
        servers = {"depot": local, "open": {"type": "http", "url": url}}
        program = Path(__file__).with_name("mcp_server.py").read_text()
        box.write({**ENTRIES, "server.py": program, ".mcp.json": json.dumps({"mcpServers": servers})})
        box.write({"ledger.txt": "OPEN-1\n"})
        box.agentlay("init", "--yes", "--tools", "vibe")
        run = converse(
            box, "vibe", message="hello there", script=lambda p: (of_child if AGENT_PROMPT in p.text else of_parent)(p)
        )
    assert box.path("started").read_text() == "north"
    assert set(SEEN) == {"None, None, None"}
    assert any(AGENT_PROMPT in prompt.text and "OPEN-1" in prompt.text for prompt in run.prompts)
    assert not box.path("escaped").exists()
