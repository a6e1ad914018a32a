"""With the hook that `wire` prints, a finding reaches the model once, and a pass is silent."""

import html
import re
import shutil
from pathlib import Path

import pytest
from consent import trust_codex_hooks
from launch import HOSTS, converse, shell
from mock_model import in_order
from opencode_server import converse_with_server


@pytest.fixture(autouse=True)
def project(box):
    box.write({"CLAUDE.md": "# Forge\n\nWeigh every anvil twice.\n"})
    box.agentlay("init", "--yes")


def channel(box, host):
    (own,) = [channel for channel in box.agentlay("wire", "--host", host)["channels"] if channel["host"] == host]
    return own


def install(box, host):
    """Twice, since that must be safe."""
    command = channel(box, host)["command"]
    box.succeed("sh", "-c", command)
    box.succeed("sh", "-c", command)
    assert channel(box, host)["installed"]


def careless_model(host):
    """It edits the source and stops. Told of that, it calls a tool that mends nothing, and stops again."""
    return in_order(shell(host, "echo 'Oil the bellows.' >> CLAUDE.md"), None, shell(host, "pwd"), None)


def talk(box, host, script, expected_requests):
    if host == "opencode":
        return converse_with_server(box, script, expected_requests)
    if host == "codex":
        trust_codex_hooks(box)
    run = converse(box, host, script=script)
    assert [line for line in run.complaints if re.search(r"(?i)hook.* failed", line)] == []
    return run.prompts


def times_told(box, prompts):
    (finding,) = [finding for finding in box.agentlay("check", status=1)["findings"] if finding["severity"] == "error"]
    return [html.unescape(prompt.text).count(finding["message"]) for prompt in prompts]


@pytest.mark.parametrize("host", HOSTS)
def test_finding_reaches_the_model_once(box, host):
    install(box, host)
    # Claude Code itself passes one block on in two messages: as feedback, and as the hook's error.
    once = 2 if host == "claude" else 1
    assert times_told(box, talk(box, host, careless_model(host), 4)) == [0, 0, once, once]


@pytest.mark.parametrize("host", HOSTS)
def test_model_that_syncs_is_left_alone(box, host):
    install(box, host)
    script = in_order(shell(host, "echo 'Oil the bellows.' >> CLAUDE.md && agentlay sync"))
    assert len(talk(box, host, script, 2)) == 2
    assert "Oil the bellows." in box.path("AGENTS.md").read_text()


@pytest.mark.parametrize("installed", [["copilot", "claude"], ["claude"]], ids="+".join)
def test_copilot_is_told_once_though_it_runs_the_hook_of_claude_code(box, installed):
    for host in installed:
        install(box, host)
    assert times_told(box, talk(box, "copilot", careless_model("copilot"), 4)) == [0, 0, 1, 1]


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot"])
def test_teammate_without_agentlay_notices_nothing(box, host):
    install(box, host)
    if host == "codex":
        trust_codex_hooks(box)
    while program := shutil.which("agentlay", path=box.env["PATH"]):
        folders = box.env["PATH"].split(":")
        box.env["PATH"] = ":".join(folder for folder in folders if Path(folder) != Path(program).parent)
    run = converse(box, host, script=careless_model(host))
    assert len(run.prompts) == 2
    assert not re.search(r"(?i)agentlay: .*not found|hook.* failed", run.exit.stdout + run.exit.stderr)


def test_wire_says_that_codex_skips_an_untrusted_hook(box):
    install(box, "codex")
    assert times_told(box, converse(box, "codex", script=careless_model("codex")).prompts) == [0, 0]
    assert "trust this hook" in channel(box, "codex")["note"]


def test_wire_says_that_opencode_run_cannot_be_told(box):
    install(box, "opencode")
    assert times_told(box, converse(box, "opencode", script=careless_model("opencode")).prompts) == [0, 0]
    assert "`opencode run`" in channel(box, "opencode")["note"]
