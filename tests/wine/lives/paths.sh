# shellcheck shell=bash
# Paths of more than 260 characters, odd names, a file that cannot be written, and programs that PATHEXT finds.
deep=$(printf 'a-folder-with-a-long-name-%s/' {1..12})
put "$deep/CLAUDE.md" 'Deep.\n'
step 0 init --yes --tools all --no-phases
sed -i 's/Deep/Deeper/' "$deep/AGENTS.md"
step 0 sync
grep Deeper "$deep/CLAUDE.md"

# Windows takes the first name for a device, and drops the dot of the second.
step 0 new v1
step 1 new aux
step 1 new v1.

echo 'More.' >> api/CLAUDE.md
chmod a-w api/AGENTS.md
step 2 sync
chmod u+w api/AGENTS.md

put .mcp.json '{"mcpServers": {"a": {"command": "old"}, "b": {"command": "batch"}, "c": {"command": "text"}}}\n'
put ../bin/text.txt ''
if [ "$PLATFORM" = windows ]; then programs=(old.com batch.cmd); else programs=(old batch); fi
(cd ../bin && touch "${programs[@]}" && chmod +x "${programs[@]}")
step 0 list --json

# On a case-blind disk, the copy's old name must go before the new one can come.
skill .claude/skills/ship
put .claude/skills/ship/Notes.md 'Notes.\n'
step 0 sync
mv .claude/skills/ship/{Notes,NOTES}.md
agentlay sync > /dev/null
agentlay sync > /dev/null
step 0 check
test -e .agents/skills/ship/NOTES.md
