"""A config that stops a real host no longer does after `repair`."""

import json
from pathlib import Path

import pytest
from launch import attempt, converse

CASES = Path(__file__).parents[1] / "codex-cases"
EXPECTED = {case.name: json.loads((case / "expect.json").read_text()) for case in CASES.iterdir() if case.is_dir()}
REPAIRABLE = sorted(name for name, expected in EXPECTED.items() if expected["verdict"] == "repair")
assert REPAIRABLE, f"no case to repair in {CASES}"


@pytest.mark.parametrize("case", REPAIRABLE)
def test_codex_loads_the_repaired_config(box, case):
    broken = (CASES / case / "input.toml").read_bytes()
    box.write({"~/.codex/config.toml": broken})
    assert (box.run("codex", "features", "list").status == 0) == EXPECTED[case]["codex_loads_input"]
    box.agentlay("repair")
    assert box.path("~/.codex/config.toml").read_bytes() != broken
    box.succeed("codex", "features", "list")


@pytest.mark.parametrize(
    ("host", "file", "text", "symptom"),
    [
        ("opencode", "opencode.json", '{"agent": {"paths": [".claude/agents/"]}}\n', "agent.paths"),
        ("gemini", ".gemini/settings.json", '\ufeff{\n  "ui": {"hideTips": true},\n}\n', "settings.json"),
        ("codex", ".codex/config.toml", '[features]\nmodel_reasoning_effort = "high"\n', "expected a boolean"),
    ],
    ids=["opencode-agent-paths", "gemini-bom-and-comma", "codex-trapped-key"],
)
def test_host_starts_only_after_the_project_is_repaired(box, host, file, text, symptom):
    box.agentlay("init", "--yes", "--tools", host)
    box.write({file: text})
    stopped = attempt(box, host)
    assert stopped.exit.status != 0 and stopped.prompts == []
    assert symptom in stopped.exit.stderr
    box.agentlay("repair")
    assert converse(box, host).complaints == []
