# shellcheck shell=bash
# A pack that is a plain folder.
skill ../pack/skills/pdf
put ../pack/agents/critic.md '---\nname: critic\ndescription: Finds faults.\n---\n\nBe strict.\n'
step 0 init --yes --tools all --no-phases
step 0 add ../pack --list
step 0 add ../pack --all
echo 'Mind the margins.' >> ../pack/skills/pdf/SKILL.md
step 0 update pack
grep 'Mind the margins' .claude/skills/pdf/SKILL.md
step 0 check
step 0 remove pack
