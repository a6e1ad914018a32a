"""`explain` predicts what each host sends: the files, their order, how often, the cut, and the skills."""

import pytest
from launch import HOSTS, converse
from layouts import LAYOUTS, MARKER, SKILL_PREFIX, skill


def assert_predicted(box, host, folder):
    prompt = converse(box, host, folder=folder).prompts[0]
    explained = box.agentlay("explain", host, folder)

    predicted = []
    for file in explained["files"]:
        content, cut = box.path(file["path"]).read_bytes(), file["loaded_bytes"]
        assert file["bytes"] == len(content)
        predicted += MARKER.findall(content[:cut].decode())
        if 0 < cut < len(content):
            is_sent = {length: content[:length].decode() in prompt.text for length in (cut, cut + 1)}
            assert is_sent == {cut: True, cut + 1: False}
    sent = {
        "markers": MARKER.findall(prompt.text),
        "skills": [name for name in prompt.skills if name.startswith(SKILL_PREFIX)],
    }
    assert {"markers": predicted, "skills": sorted(found["name"] for found in explained["skills"])} == sent


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("folder", [".", "sub"], ids=["root", "sub"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_explain_matches_the_request(box, layout, folder, host):
    box.write({"sub/main.py": "", **LAYOUTS[layout]})
    assert_predicted(box, host, folder)


def test_skill_inside_a_skill_in_copilot(box):
    outer = ".agents/skills/zq-outer"
    box.write({f"{outer}/SKILL.md": skill("outer"), f"{outer}/zq-inner/SKILL.md": skill("inner")})
    assert_predicted(box, "copilot", ".")
