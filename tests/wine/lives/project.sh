# shellcheck shell=bash
# A project from `init` to `uninstall`.
skill .claude/skills/ship
put .claude/skills/ship/scripts/größe.sh '#!/bin/sh\n'
put web/CLAUDE.md '# Web\r\n\r\nSaved with CRLF.\r\n'
step 0 init --yes --tools all
step 0 check --verbose

sed -i 's/Saved with/Written with/' web/AGENTS.md
echo 'And test it.' >> .agents/skills/ship/SKILL.md
step 1 check --json
step 0 sync --dry-run
step 0 sync
grep 'Written with' web/CLAUDE.md
grep 'And test it' .claude/skills/ship/SKILL.md
step 0 undo
step 0 sync

cp -R "$GOLDEN/codex-repair/in/home/.codex" "$HOME"
step 0 repair
step 0 undo

step 0 new add-login
step 0 status --json
step 0 list --json
step 0 explain --json
(cd api && step 0 explain)
step 0 wire --host claude --shell powershell
step 0 uninstall
test ! -e .agents/agentlay.lock
