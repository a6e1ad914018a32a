"""The six other hosts: `explain` predicts what they send, `init` serves them, and they are detected."""

import json

import pytest
from launch import converse
from launch_others import OTHERS, shell
from layouts import MARKER, SKILL_PREFIX, page, skill
from layouts_others import CROWDED, FALLBACKS, ODD
from mock_model import in_order

CASES = {
    "crowded-root": (CROWDED, ".", list(OTHERS)),
    "crowded-sub": (CROWDED, "sub", list(OTHERS)),
    "odd": (ODD, ".", [host for host in OTHERS if host != "aider"]),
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
    assert MARKER.findall(prompt.text) == ["ZQ-text-QZ"]
    assert ("zq-mine" in prompt.skills) == (host != "aider")
    detected = json.loads(box.path("wire.json").read_text())["detection"]
    if host == "kimi":
        assert detected["source"] != "env", "Kimi had no marker, and none of another host's"
    else:
        assert (detected["host"], detected["source"]) == (host, "env")
