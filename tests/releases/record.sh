#!/bin/sh
# Stores what a released binary writes, for tests/cli/releases.rs: record.sh BINARY NAME [PROJECT]
# With PROJECT, another folder than `before`, only the resulting project is kept.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
binary=$1 out=$here/$2 work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
cp -RP "$here/${3:-before}" "$work/project"
mkdir -p "$work/home" "$out"
cd "$work/project"
run() { env -i HOME="$work/home" TMPDIR="$work/home" XDG_STATE_HOME="$work/state" "$binary" "$@"; }

run init --yes --tools all > /dev/null
if [ $# -gt 2 ]; then
  cp -RP "$work/project" "$out/project"
  exit
fi
mkdir "$out/json"
run new add-login > /dev/null
printf '\nShip on Fridays.\n' >> docs/style.md
run sync > /dev/null
for command in check status sync list; do run "$command" --json > "$out/json/$command.json"; done
run uninstall --dry-run --json | sed '/"diff":/s/: ".*"/: ""/' > "$out/json/uninstall.json"

cp -RP "$work/project" "$out/project"
cp -RP "$work"/state/agentlay/projects/* "$out/state"
# The first line of a journal names its files by absolute path. The test puts its own folders there.
for journal in "$out"/state/journal/*; do
  sed "1s|$work/project|{project}|g; 1s|$work/state/agentlay/projects/[0-9a-f]*|{state}|g" "$journal" > "$work/journal"
  cat "$work/journal" > "$journal"
done
