# shellcheck shell=bash
# Runs that start at once take turns: each passes, and an edit is carried once.
step 0 init --yes --tools all
for round in 1 2 3; do
  echo "Round $round." >> api/AGENTS.md
  runs=()
  for _ in 1 2 3; do
    agentlay sync > /dev/null &
    runs+=($!)
  done
  for run in "${runs[@]}"; do wait "$run"; done
done
[ "$(grep -c Round api/CLAUDE.md)" -eq 3 ]
step 0 check
