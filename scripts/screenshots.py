#!/usr/bin/env python3
"""Draw docs/wizard.svg and docs/diff.svg from real runs in tmux.

scripts/screenshots.py [PATH_TO_AGENTLAY]
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
COLUMNS, CELL, LINE, MARGIN = 110, 8.4, 19, 16
BACKGROUND, FOREGROUND = "#16181d", "#d8dee9"
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 36: "#79c0ff"}
CODEX_CONFIG = '[features]\nhooks = true\n\n# daily driver\nmodel = "gpt-5.5"\n'


def draw(screen: str) -> str:
    lines, shapes, active = screen.rstrip().split("\n"), [], set[int]()
    for row, line in enumerate(lines):
        column = 0
        for index, part in enumerate(re.split(r"\x1b\[([0-9;]*)m", line)):
            if index % 2:
                for code in map(int, (part or "0").split(";")):
                    ended = active if code == 0 else set(COLOURS) if code in (39, *COLOURS) else set()
                    active = active - ended | {code}
                continue
            colour = next((COLOURS[code] for code in active if code in COLOURS), FOREGROUND)
            x, y, width = MARGIN + column * CELL, MARGIN + row * LINE, len(part) * CELL
            if part and 7 in active:
                shapes.append(f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{LINE}" fill="{colour}"/>')
                colour = BACKGROUND
            style = ' font-weight="bold"' * (1 in active) + ' opacity=".6"' * (2 in active)
            if part.strip():
                place = f'x="{x:.1f}" y="{y + 14}" textLength="{width:.1f}"'
                shapes.append(f'<text {place} fill="{colour}"{style} xml:space="preserve">{html.escape(part)}</text>')
            column += len(part)
    size = f'width="{COLUMNS * CELL + 2 * MARGIN:.0f}" height="{len(lines) * LINE + 2 * MARGIN}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="14">'
    return "\n".join([head, f'<rect {size} rx="8" fill="{BACKGROUND}"/>', *shapes, "</svg>\n"])


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else REPOSITORY / "target/release/agentlay").resolve()
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary).resolve()
        project = home / "shop"
        (project / ".git").mkdir(parents=True)
        (project / "CLAUDE.md").write_text("# Shop\n\nRun the unit tests before you commit.\n")
        env = {"HOME": str(home), "PATH": f"{binary.parent}:{os.environ['PATH']}", "PS1": "$ ", "LANG": "C.UTF-8"}

        def tmux(*arguments: str) -> str:
            command = ["tmux", "-S", str(home / "socket"), *arguments]
            return subprocess.run(command, cwd=project, env=env, check=True, capture_output=True, text=True).stdout

        def press(*keys: str) -> str:
            for key in keys:
                tmux("send-keys", key)
                time.sleep(0.4)
            return tmux("capture-pane", "-ep")

        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "60", "PS1='$ ' exec sh")
        try:
            wizard = press("agentlay init", "Enter", "Space", "Down", "Space", "Enter", "Enter")
            press("Enter", "clear", "Enter")
            (project / "CLAUDE.md").write_text((project / "CLAUDE.md").read_text().replace("unit", "integration"))
            (home / ".codex").mkdir()
            (home / ".codex/config.toml").write_text(CODEX_CONFIG)
            diff = press("agentlay repair --dry-run", "Enter")
        finally:
            tmux("kill-server")
    (REPOSITORY / "docs/wizard.svg").write_text(draw(wizard))
    (REPOSITORY / "docs/diff.svg").write_text(draw(diff))


if __name__ == "__main__":
    main()
