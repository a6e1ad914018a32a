"""Awkward projects. Every text starts with a marker word of its own, and every project has a folder `sub`."""

import json
import re

from sandbox import Files, Link

MARKER = re.compile(r"ZQ-[a-z0-9-]+-QZ")
SKILL_PREFIX = "zq-"


def page(name: str, rest: str = "") -> str:
    return f"ZQ-{name}-QZ\n\n{rest}\n"


def pages(*paths: str) -> dict[str, str]:
    return {
        path: page(re.sub(r"[^a-z0-9]+", "-", path.replace("~", "home").replace("..", "up").lower()).strip("-"))
        for path in paths
    }


def long_page(name: str, lines: int) -> str:
    """A marker every 1,000 bytes shows where the text is cut."""
    return "".join(f"ZQ-{name}-{line}-QZ ".ljust(999, "x") + "\n" for line in range(lines))


def skill(name: str, more: str = "", description: str = "Does one thing.") -> str:
    return f"---\nname: {SKILL_PREFIX}{name}\ndescription: {description}\n{more}---\n\nDo it.\n"


def everywhere(skills: Files) -> Files:
    """The same skills in both of the folders that hosts share."""
    return {f"{root}/skills/{path}": text for root in (".agents", ".claude") for path, text in skills.items()}


MAIN = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
IMPORTS = """@docs/own-line.md

See @./docs/mid-sentence.md for more, or @docs/full-stop.md.

Not `@docs/span.md` but (@docs/brackets.md) and **@docs/bold.md** and @acme/forge too.

```
@docs/fence.md
```

~~~
@docs/tildes.md
~~~

    @docs/indented.md

<!-- @docs/comment.md -->
"""
IMPORTED = [f"docs/{name}" for name in re.findall(r"docs/([\w-]+\.md)", IMPORTS)]

LAYOUTS: dict[str, Files] = {
    "every-file-at-two-levels": pages(
        *(
            folder + name
            for folder in ("", "sub/")
            for name in (*MAIN, "CLAUDE.local.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md")
        ),
        ".gemini/GEMINI.md",
        ".codex/AGENTS.md",
        "other/AGENTS.md",
    ),
    "fallbacks-and-lower-case": {
        **pages("AGENTS.md", ".claude/AGENTS.md", "gemini.md", "sub/CLAUDE.local.md", "sub/agents.md"),
        "CLAUDE.md": "<!-- Nothing yet. -->\n",
    },
    "overrides-and-empty-files": {
        **pages("AGENTS.override.md", "CLAUDE.md", "sub/AGENTS.md", "sub/GEMINI.md"),
        "AGENTS.md": "",
        "sub/AGENTS.override.md": "",
    },
    "over-the-budget": {"AGENTS.md": long_page("root", 20), "sub/AGENTS.md": long_page("sub", 20)},
    "links-and-twins": {
        "docs/rules.md": page("rules", "@detail.md"),
        "detail.md": Link("vendor/detail.md"),
        "vendor/detail.md": page("vendor-detail", "@leaf.md"),
        **pages("docs/detail.md", "leaf.md", "vendor/leaf.md"),
        **{name: Link("docs/rules.md") for name in MAIN},
        **{f"sub/{name}": page("twin") for name in MAIN},
    },
    "files-that-import-each-other": {
        "AGENTS.md": page("agents", "@shared.md"),
        "CLAUDE.md": page("claude", "@AGENTS.md\n\n@shared.md"),
        "GEMINI.md": page("gemini", "@./AGENTS.md\n\n@shared.md"),
        "sub/CLAUDE.md": page("sub-claude", "@../shared.md"),
        "sub/GEMINI.md": page("sub-gemini", "@../shared.md"),
        **pages("shared.md"),
    },
    "import-spellings": {
        "CLAUDE.md": page("claude", IMPORTS),
        "GEMINI.md": page("gemini", IMPORTS),
        **pages(*IMPORTED),
    },
    "long-chain-and-cycle": {
        **{name: page(name[:-3].lower(), "@chain/hop1.md\n\n@ping.md") for name in ("CLAUDE.md", "GEMINI.md")},
        **{f"chain/hop{hop}.md": page(f"hop-{hop}", f"@hop{hop + 1}.md") for hop in range(1, 11)},
        "ping.md": page("ping", "@pong.md"),
        "pong.md": page("pong", "@ping.md"),
    },
    "rules": {
        # One rule to a folder: Claude Code takes several in the order of the file system.
        **pages("AGENTS.md", ".claude/rules/a/deep.md", "sub/.claude/rules/near.md"),
        ".claude/rules/scoped.md": '---\npaths: ["src/**"]\n---\n' + page("scoped"),
        ".github/instructions/all.instructions.md": '---\napplyTo: "**"\n---\n' + page("all"),
        ".github/instructions/some.instructions.md": '---\napplyTo: "*.py"\n---\n' + page("some"),
    },
    "settings-that-name-files": {
        **pages("GEMINI.md", "TEAM.md", "docs/a.md", "sub/TEAM.md"),
        "AGENTS.md": long_page("root", 3),
        ".codex/config.toml": 'project_doc_max_bytes = 2500\nproject_doc_fallback_filenames = ["TEAM.md"]\n',
        ".gemini/settings.json": json.dumps({"context": {"fileName": ["AGENTS.md", "TEAM.md"]}}),
        "opencode.json": json.dumps({"instructions": ["AGENTS.md", "docs/*.md", "TEAM.md", "missing.md"]}),
    },
    "personal-and-parent-files": {
        **pages(*MAIN, *(f"../{name}" for name in MAIN)),
        **pages("~/.claude/CLAUDE.md", "~/.claude/rules/mine.md", "~/.codex/AGENTS.md", "~/.gemini/GEMINI.md"),
        **pages("~/.copilot/copilot-instructions.md"),
        **{
            f"~/{root}/skills/zq-{name}/SKILL.md": skill(name)
            for root in (".agents", ".claude", ".codex", ".copilot", ".gemini", ".config/opencode")
            for name in [root[1:].replace("/", "-")]
        },
    },
    "skills-in-every-folder": {
        **pages(*MAIN),
        **{
            f"{root}/skills/zq-{name}/SKILL.md": skill(name)
            for root in (
                ".agents",
                ".claude",
                ".codex",
                ".gemini",
                ".github",
                ".opencode",
                "sub/.agents",
                "sub/.claude",
            )
            for name in [root.replace(".", "").replace("/", "-")]
        },
        ".codex/skills/zq-twice/SKILL.md": skill("twice", description="The other one."),
        **{f".{root}/skills/zq-{root}/zq-inner/SKILL.md": skill("inner") for root in ("codex", "gemini", "opencode")},
        "vendor/zq-linked/SKILL.md": skill("linked"),
        "vendor/file.md": skill("linked-file"),
        **everywhere(
            {
                "zq-twice/SKILL.md": skill("twice"),
                "group/zq-grouped/SKILL.md": skill("grouped"),
                "zq-linked": Link("../../vendor/zq-linked"),
                "zq-linked-file/SKILL.md": Link("../../../vendor/file.md"),
            }
        ),
    },
    "odd-encodings-and-front-matter": {
        **{name: "\ufeff" + page(name[:-3].lower()).replace("\n", "\r\n") for name in MAIN},
        **everywhere(
            {
                "zq-bom/SKILL.md": "\ufeff" + skill("bom"),
                "zq-crlf/SKILL.md": skill("crlf").replace("\n", "\r\n"),
                "zq-comment/SKILL.md": "<!-- Generated. -->\n" + skill("comment"),
                "zq-bare/SKILL.md": "Do it.\n",
                "zq-nameless/SKILL.md": "---\ndescription: Does one thing.\n---\n\nDo it.\n",
                "zq-undescribed/SKILL.md": "---\nname: zq-undescribed\n---\n\nDo it.\n",
                "zq-colon/SKILL.md": skill("colon", description="Use when: asked."),
                "zq-long/SKILL.md": skill("long", description="word " * 220),
                "zq-folder/SKILL.md": skill("renamed"),
                "zq-manual/SKILL.md": skill("manual", "disable-model-invocation: true\n"),
                "zq-policy/SKILL.md": skill("policy"),
                "zq-policy/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
                "zq-allowed/SKILL.md": skill("allowed"),
                "zq-allowed/agents/openai.yaml": "policy: {allow_implicit_invocation: true}\n",
                "zq-bad-policy/SKILL.md": skill("bad-policy"),
                "zq-bad-policy/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\nx: 'open\n",
                "zq-lower/skill.md": skill("lower"),
            }
        ),
    },
}
