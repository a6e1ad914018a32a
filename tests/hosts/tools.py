"""Calls of each host's tools for files, the web and MCP. `launch.shell` has the shell."""

from pathlib import Path

from launch import shell
from replies import Call


def patch(text: str) -> Call:
    """Codex turns this command into a call of its patch tool."""
    return shell("codex", f"apply_patch <<'EOF'\n*** Begin Patch\n{text}\n*** End Patch\nEOF")


def read(host: str, path: Path | str) -> Call:
    return {
        "claude": Call("Read", {"file_path": str(path)}),
        "codex": shell("codex", f"cat '{path}'"),
        "copilot": Call("view", {"path": str(path)}),
        "gemini": Call("read_file", {"file_path": str(path)}),
        "opencode": Call("read", {"filePath": str(path)}),
    }[host]


def write(host: str, path: Path | str, text: str = "written") -> Call:
    return {
        "claude": Call("Write", {"file_path": str(path), "content": text}),
        "codex": patch(f"*** Add File: {path}\n+{text}"),
        "copilot": Call("create", {"path": str(path), "file_text": text}),
        "gemini": Call("write_file", {"file_path": str(path), "content": text}),
        "opencode": Call("write", {"filePath": str(path), "content": text}),
    }[host]


def fetch(host: str, url: str) -> Call:
    return {
        "gemini": Call("web_fetch", {"prompt": f"Summarise {url}"}),
        "opencode": Call("webfetch", {"url": url, "format": "text"}),
    }[host]


def mcp(host: str, server: str, tool: str) -> Call:
    return {
        "claude": Call(f"mcp__{server}__{tool}", {}),
        "codex": Call(tool, {}, f"mcp__{server.replace('-', '_')}"),
        "copilot": Call(f"{server}-{tool}", {}),
        "gemini": Call(f"mcp_{server}_{tool}", {}),
        "opencode": Call(f"{server}_{tool}", {}),
    }[host]
