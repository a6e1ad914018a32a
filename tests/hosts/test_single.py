"""Under the single layout, each main host gets each line once, from the root and from a subfolder."""

import pytest
from launch import HOSTS, converse

LINES = ["Weigh every anvil twice.", "Indent with otters.", "Otters nest in pairs.", "Ship on Fridays"]
NESTED = "The bellows speak JSON."


@pytest.mark.parametrize("start", [".", "api"])
@pytest.mark.parametrize("host", HOSTS)
def test_each_line_arrives_once(box, host, start):
    box.write(
        {
            "CLAUDE.md": f"# Forge\n\n{LINES[0]}\n\n@docs/style.md\n\nSee @release.md for more.\n",
            "docs/style.md": f"{LINES[1]}\n\n@deep.md\n",
            "docs/deep.md": f"{LINES[2]}\n",
            "release.md": f"{LINES[3]}, as @docs/deep.md says.\n",
            "api/CLAUDE.md": f"{NESTED}\n",
        }
    )
    box.agentlay("init", "--yes", "--tools", "all", "--layout", "single")
    text = converse(box, host, folder=start).prompts[0].text
    assert [text.count(line) for line in [*LINES, NESTED]] == [1, 1, 1, 1, int(start == "api")]
    assert "Import failed" not in text


def test_check_knows_when_claude_code_does_not_fall_back(box):
    box.write({"CLAUDE.md": f"{LINES[0]}\n"})
    box.agentlay("init", "--yes", "--minimal")
    box.write({"CLAUDE.local.md": "Mine.\n"})
    assert LINES[0] not in converse(box, "claude").prompts[0].text
    assert [finding["code"] for finding in box.agentlay("check")["findings"]] == ["file-hidden"]
