# shellcheck shell=bash
# What the scripts in lives/ are written with. They start in the project of the golden case four-profiles.

# Every file of the project and of home, with its bytes.
files() { (cd "$HOME/.." && find project home -name .agentlay -prune -o -type f -print0 | sort -z | xargs -0r tail -v -n +1); }

# Runs agentlay, which must exit with STATUS, and shows the files after it.
step() {
  local status=0
  echo "\$ agentlay ${*:2}"
  agentlay "${@:2}" || status=$?
  [ "$status" -eq "$1" ] || { echo "exit $status, not $1"; exit 1; }
  files
}

put() { mkdir -p "$(dirname "$1")" && printf '%b' "$2" > "$1"; }

skill() { put "$1/SKILL.md" "---\nname: ${1##*/}\ndescription: A skill.\n---\n\nDo it.\n"; }
