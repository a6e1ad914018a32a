"""A throw-away project and home folder, and the only way in which this suite starts a program."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

TIMEOUT = 90


@dataclass(frozen=True)
class Link:
    target: str


Files = Mapping[str, str | bytes | Link]


@dataclass(frozen=True)
class Exit:
    status: int
    stdout: str
    stderr: str


class Sandbox:
    def __init__(self, root: Path, agentlay: Path) -> None:
        self.project, self.home = root / "project", root / "home"
        for folder in (self.project, self.home / ".codex", root / "tmp", root / "bin"):
            folder.mkdir(parents=True)
        (root / "bin/agentlay").symlink_to(agentlay)
        self.env = {
            "PATH": f"{root / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "CODEX_HOME": str(self.home / ".codex"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "TMPDIR": str(root / "tmp"),
        }
        self.succeed("git", "init", "--quiet")

    def path(self, name: str) -> Path:
        """A name is relative to the project, unless it starts with `~/`."""
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def write(self, files: Files) -> None:
        for name, content in files.items():
            path = self.path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def start(
        self, *command: str, folder: str = ".", stdin: int, stdout: int | IO[str], stderr: int | IO[str]
    ) -> Iterator["subprocess.Popen[str]"]:
        """The program and its children end with the block."""
        cwd = self.path(folder)
        env = {**self.env, "PWD": str(cwd)}
        with subprocess.Popen(
            command, cwd=cwd, env=env, text=True, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command: str, folder: str = ".") -> Exit:
        # Files, since a child that outlives the program would hold a pipe open.
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            with self.start(*command, folder=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err) as process:
                status = process.wait(TIMEOUT)
            out.seek(0)
            err.seek(0)
            return Exit(status, out.read(), err.read())

    def succeed(self, *command: str) -> str:
        ended = self.run(*command)
        assert ended.status == 0, f"{command} exited {ended.status}\n{ended.stdout}{ended.stderr}"
        return ended.stdout

    def agentlay(self, *arguments: str, status: int = 0) -> Any:
        """The JSON report."""
        ended = self.run("agentlay", *arguments, "--json")
        assert ended.status == status, f"agentlay {arguments} exited {ended.status}\n{ended.stdout}{ended.stderr}"
        return json.loads(ended.stdout)
