"""After `init`, each host starts cleanly and its model gets the instructions once, and the skills."""

import pytest
from launch import PROFILES, converse

RULE, IMPORTED, PROSE = "Weigh every anvil twice.", "Indent with otters.", "Releases go to @acme/forge on Fridays."
PAYLOAD_SKILLS = ["agentlay", "frame-task", "hand-over", "plan-work", "verify-work", "work"]
# They expand no import, and a source is never rewritten, so `check` must say what they miss.
READ_AGENTS_MD = ["codex", "opencode"]
INIT = ["init", "--yes", "--tools", ",".join(PROFILES)]


def write_project(box, source):
    box.write({source: f"# Forge\n\n{RULE}\n\n@docs/style.md\n\n{PROSE}\n", "docs/style.md": f"{IMPORTED}\n"})


def assert_ready(box, host, misses_import=False):
    run = converse(box, host)
    prompt = run.prompts[0]
    guide = box.path("AGENTS.md").read_text().partition("<!-- agentlay:begin guide")[2]
    texts = [RULE, IMPORTED, PROSE, max(guide.splitlines(), key=len)]
    assert run.complaints == []
    sent = prompt.text.replace("\\@", "@") if host == "gemini" else prompt.text
    assert [sent.count(text) for text in texts] == [1, 0 if misses_import else 1, 1, 1]
    assert "Import failed" not in prompt.text
    assert [skill for skill in prompt.skills if skill in PAYLOAD_SKILLS] == PAYLOAD_SKILLS
    # Some hosts write into the project as they start.
    findings = box.agentlay("check")["findings"]
    warnings = [finding["message"] for finding in findings if finding["code"] == "import-unexpanded"]
    assert any(host in warning.lower() for warning in warnings) == misses_import


@pytest.mark.parametrize("host", PROFILES)
def test_claude_md_as_the_source(box, host):
    write_project(box, "CLAUDE.md")
    box.agentlay(*INIT)
    assert_ready(box, host)


@pytest.mark.parametrize("host", PROFILES)
def test_agents_md_as_the_source(box, host):
    write_project(box, "AGENTS.md")
    box.agentlay(*INIT)
    assert_ready(box, host, misses_import=host in READ_AGENTS_MD)


@pytest.mark.parametrize("host", PROFILES)
def test_source_moved_to_agents_md(box, host):
    write_project(box, "CLAUDE.md")
    box.agentlay(*INIT)
    box.agentlay("init", "--yes", "--source", "AGENTS.md")
    assert 'mirror from="CLAUDE.md"' not in box.path("AGENTS.md").read_text()
    assert_ready(box, host, misses_import=host in READ_AGENTS_MD)
