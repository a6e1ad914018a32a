#!/usr/bin/env python3
"""Rewrite src/hosts/codex/keys.json from what a real Codex accepts.

    scripts/refresh_codex_keys.py PATH_TO_CODEX

Codex ships no schema, so each name is tried with sample values in a throw-away CODEX_HOME.
Enum values and the lists of retired names cannot be probed; they are kept from the old file.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "src/hosts/codex/keys.json"
SAMPLES = {"bool": "true", "integer": "1", "string": '"x"', "array": '["x"]', "table": "{}"}
# No setting takes this, so only a name that Codex ignores loads with it.
NONSENSE = "[[[1.5]]]"
# Tables with a name of the user's in their path, each with the least that makes it load.
NESTED = {
    "agents.*": "[agents.x]\ndescription = 'x'",
    "apps.*": "[apps.x]",
    "hooks.*": "[[hooks.Stop]]",
    "hooks.*.hooks": "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'x'",
    "hooks.state.*": "[hooks.state.x]",
    "marketplaces.*": "[marketplaces.x]",
    "mcp_servers.*": "[mcp_servers.x]\ncommand = 'x'",
    "mcp_servers.*.env": "[mcp_servers.x]\ncommand = 'x'\n[mcp_servers.x.env]",
    "mcp_servers.*.http_headers": "[mcp_servers.x]\nurl = 'http://localhost'\n[mcp_servers.x.http_headers]",
    "mcp_servers.*.tools.*": "[mcp_servers.x]\ncommand = 'x'\n[mcp_servers.x.tools.x]",
    "model_providers.*": "[model_providers.x]\nname = 'x'",
    "model_providers.*.http_headers": "[model_providers.x]\nname = 'x'\n[model_providers.x.http_headers]",
    "model_providers.*.query_params": "[model_providers.x]\nname = 'x'\n[model_providers.x.query_params]",
    "notice.model_migrations": "[notice.model_migrations]",
    "plugins.*": "[plugins.x]",
    "profiles.*": "[profiles.x]",
    "projects.*": "[projects.'/x']",
    "shell_environment_policy.set": "[shell_environment_policy.set]",
    "skills.config": "[[skills.config]]\npath = '/x'\nenabled = true",
    "tui.model_availability_nux": "[tui.model_availability_nux]",
}
# Tried in every table, to learn which settings are booleans.
SWITCHES = [
    "enabled",
    "required",
    "animations",
    "notifications",
    "show_tooltips",
    "network_access",
    "exclude_slash_tmp",
    "exclude_tmpdir_env_var",
    "ignore_default_excludes",
    "experimental_use_profile",
    "requires_openai_auth",
    "supports_websockets",
    "hide_full_access_warning",
    "hide_rate_limit_model_nudge",
    "view_image",
    "use_memories",
    "generate_memories",
    "log_user_prompt",
    "supports_parallel_tool_calls",
    "async",
]


class Codex:
    def __init__(self, program: str) -> None:
        self.program = program

    def start(self, home: str, *arguments: str) -> "subprocess.Popen[str]":
        env = {"PATH": os.environ["PATH"], "HOME": home, "CODEX_HOME": home}
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [self.program, *arguments], env=env, cwd=home, text=True, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )

    def run(self, config: str, *arguments: str) -> tuple[int, str]:
        with tempfile.TemporaryDirectory() as home:
            Path(home, "config.toml").write_text(config)
            process = self.start(home, *arguments)
            output, _ = process.communicate()
            return process.returncode, output

    def loads(self, config: str) -> bool:
        return self.run(config, "features", "list")[0] == 0

    def root_names(self) -> list[str]:
        hello = {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "agentlay", "version": "0"}}}
        requests = [hello, {"method": "initialized"}, {"id": 1, "method": "config/read", "params": {}}]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            server = self.start(home, "app-server", "--disable", "plugins", "--disable", "apps")
            assert server.stdin
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests))
            server.stdin.flush()
            time.sleep(5)
            answers = [json.loads(line) for line in server.communicate()[0].splitlines()]
        return next(list(answer["result"]["config"]) for answer in answers if answer.get("id") == 1)

    def types(self, head: str, name: str) -> list[str]:
        return [kind for kind, sample in SAMPLES.items() if self.loads(f"{head}\n{name} = {sample}\n")]

    def fields(self, head: str, names: list[str]) -> list[str]:
        """The names that a lenient table knows: those that fail with a nonsense value."""
        if self.loads(head + "".join(f"\n{name} = {NONSENSE}" for name in names)):
            return []
        half = len(names) // 2
        return names if half == 0 else self.fields(head, names[:half]) + self.fields(head, names[half:])

    def table(self, head: str, root: dict[str, Any]) -> dict[str, list[str]]:
        """Which root names and which booleans a table has of its own, and which types it takes under any name."""
        names = [name for name in [*root, *SWITCHES] if f"\n{name} =" not in head]
        if self.loads(f"{head}\nno_such_name = {NONSENSE}"):
            own, any_name = self.fields(head, names), []
        else:
            any_name = self.types(head, "no_such_name")
            samples = {name: root[name]["types"][0] if name in root else "bool" for name in names}
            own = [n for n, t in samples.items() if t not in any_name and self.loads(f"{head}\n{n} = {SAMPLES[t]}")]
        booleans = [name for name in own if self.types(head, name) == ["bool"]]
        booleans += [name for name in SWITCHES if f"\n{name} = true" in head]
        return {"root_names": [name for name in own if name in root], "any_name": any_name, "booleans": booleans}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    codex, old = Codex(sys.argv[1]), json.loads(DATA.read_text())
    root = {name: {k: v for k, v in facts.items() if k in ("types", "values")} for name, facts in old["root"].items()}
    features = {name: {"types": facts["types"]} for name, facts in old["features"].items()}
    for name in codex.root_names():
        if name not in root and (types := codex.types("", name)):
            root[name] = {"types": types}
    for name in (line.split()[0] for line in codex.run("", "features", "list")[1].splitlines()):
        if name not in features:
            features[name] = {"types": codex.types("[features]", name)}
    heads = {name: f"[{name}]" for name, facts in root.items() if facts["types"] == ["table"] and name != "features"}
    heads |= {f"features.{name}": f"[features.{name}]" for name, facts in features.items() if "table" in facts["types"]}
    heads = {path: head for path, head in sorted((heads | NESTED).items()) if codex.loads(head)}
    with ThreadPoolExecutor(2) as pool:
        tables = dict(zip(heads, pool.map(lambda head: codex.table(head, root), heads.values()), strict=True))
    sections = {"root": root, "features": features, "tables": tables}
    lines = [f' "codex_version": {json.dumps(codex.run("", "--version")[1].split()[-1])}']
    lines.append(f' "feature_aliases": {json.dumps(list(old["feature_aliases"]))}')
    for title, section in sections.items():
        rows = ",\n".join(f"  {json.dumps(name)}: {json.dumps(section[name])}" for name in sorted(section))
        lines.append(f' "{title}": {{\n{rows}\n }}')
    DATA.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
