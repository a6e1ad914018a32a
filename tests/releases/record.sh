#!/bin/sh
# Stores what a released binary writes, for tests/cli/releases.rs: record.sh BINARY RELEASE CASE...
#
# Each case becomes the folder RELEASE/CASE.
#
#   plain    `before` without git, with a work item and the JSON of five commands
#   faults   `faults`, which 0.1.0 rendered wrongly; only the project is kept
#   ignored  `before` and `guarded`, with --guards and git-ignored host folders
#   pack     `before`, with `pack` installed and one of its files edited
#   local    `before`, with --local
#   global   `home`, with --global
#   secret   instructions with a made-up password and an import, which the test puts under a git filter
#
# Git would obey a stored .gitignore, and would not commit a .git folder. So the first is stored as `dot-gitignore`,
# and a repository as a stream for `git fast-import`, which gives the same commit ids again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
binary=$1 release=$2
shift 2
temporary=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$temporary"' EXIT

isolated() {
  env -i PATH="$PATH" HOME="$work/home" CODEX_HOME="$work/home/.codex" TMPDIR="$work/tmp" \
    XDG_STATE_HOME="$work/state" XDG_CACHE_HOME="$work/cache" GIT_CONFIG_NOSYSTEM=1 "$@"
}
run() { isolated "$binary" "$@"; }

# commit FOLDER STREAM makes FOLDER a repository with one commit, and stores that.
commit() {
  isolated git -C "$1" init -qb main
  isolated git -C "$1" add -A
  isolated git -C "$1" -c user.name=Test -c user.email=test@example.com commit -qm Start
  isolated git -C "$1" fast-export main > "$out/$2"
}

# sync_a_change FILE [OPTION] leaves a `sync` as the last run in the journal.
sync_a_change() {
  printf '\nShip on Fridays.\n' >> "$1"
  shift
  run sync "$@"
}

keep_project() {
  cp -RP "$work/project" "$out/project"
  rm -rf "$out/project/.git"
  if [ -f "$out/project/.gitignore" ]; then mv "$out/project/.gitignore" "$out/project/dot-gitignore"; fi
}

# The state names files by absolute path. The test puts its own folders in place of {project}, {state} and {home}.
keep_state() {
  cp -RP "$work"/state/agentlay/projects/* "$out/state"
  # A journal holds copies of the record and their lengths, so the name for home is padded to the length of the path.
  home=${work#/}/home
  padded="{home$(printf '%s' "${home#??????}" | tr -c '-' '-')}"
  for file in "$out"/state/memory "$out"/state/journal/*; do
    sed "1s|$work/project|{project}|g; 1s|$work/state/agentlay/projects/[0-9a-f]*|{state}|g; s|$home|$padded|g" \
      "$file" > "$work/file"
    cat "$work/file" > "$file"
  done
}

record() {
  case $1 in
    plain)
      cp -RP "$here/before/." .
      run init --yes --tools all
      run new add-login
      sync_a_change docs/style.md
      mkdir "$out/json"
      for command in check status sync list; do run "$command" --json > "$out/json/$command.json"; done
      run uninstall --dry-run --json | sed '/"diff":/s/: ".*"/: ""/' > "$out/json/uninstall.json"
      ;;
    faults)
      cp -RP "$here/faults/." .
      run init --yes --tools all
      keep_project
      return
      ;;
    ignored)
      cp -RP "$here/before/." "$here/guarded/." .
      mv dot-gitignore .gitignore
      commit . history
      run init --yes --tools all --no-phases --guards
      sync_a_change docs/style.md
      ;;
    pack)
      cp -RP "$here/before/." .
      commit . history
      cp -RP "$here/pack" "$work/pack"
      commit "$work/pack" pack-history
      # The pack's address is stored in the config and the lock, so it must be the same on every machine.
      isolated git config --global "url.file://$work/pack.insteadOf" file:///packs/acme
      run init --yes --tools all --no-phases
      run add file:///packs/acme --only review,linter
      sed 's/^One\.$/One, as we do it./' "$here/pack/skills/review/SKILL.md" > .agents/skills/review/SKILL.md
      sync_a_change docs/style.md
      ;;
    local)
      cp -RP "$here/before/." .
      # --local changes no tracked file, so these hosts get their outputs only where the team has no file.
      rm -r AGENTS.md .codex .gemini
      commit . history
      run init --yes --tools all --no-phases --local
      sync_a_change docs/style.md
      cp .git/info/exclude "$out/exclude"
      ;;
    secret)
      printf 'Use postgres://app:Zq3kT88XyAbc7Lm9@db.internal/shop here.\n\nAsk first.\n\n@plans.md\n' > CLAUDE.md
      echo 'Buy the rival.' > plans.md
      run init --yes --tools claude,codex --no-phases
      ;;
    global)
      cp -RP "$here/home/." "$work/home"
      run init --global --yes --tools all
      sync_a_change "$work/home/.claude/style.md" --global
      cp -RP "$work/home" "$out/home"
      keep_state
      return
      ;;
    *)
      echo "record.sh: there is no case named $1" >&2
      exit 2
      ;;
  esac
  keep_project
  keep_state
}

for name in "$@"; do
  work=$temporary/$name out=$here/$release/$name
  mkdir -p "$work/project" "$work/home" "$work/tmp" "$here/$release"
  # This fails if the case is stored already: what a release wrote never changes.
  mkdir "$out"
  cd "$work/project"
  record "$name" > /dev/null
  if grep -rlF "${temporary#/}" "$out" >&2; then
    echo "record.sh: the files above name a folder of this machine" >&2
    exit 1
  fi
done
