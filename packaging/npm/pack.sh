#!/usr/bin/env bash
# Packs agentlay-VERSION.tgz (the launcher) and agentlay-PLATFORM-VERSION.tgz (the binary) into OUT_DIR.
set -euo pipefail

die() {
  echo "pack.sh: $*" >&2
  exit 2
}

[[ $# -eq 3 ]] || die "usage: pack.sh BINARY PLATFORM OUT_DIR"
binary=$1 platform=$2 out=$3
root=$(cd "$(dirname "$0")/../.." && pwd)
launcher=$root/packaging/npm/agentlay

crate_field() {
  sed -n "/^\[package\]/,/^\[/s/^$1 = \"\(.*\)\".*/\1/p" "$root/Cargo.toml" | grep . || die "no $1 in Cargo.toml"
}

version=$(crate_field version)
license=$(crate_field license)
description=$(crate_field description)
platforms=$(cd "$launcher" && node -p \
  'Object.keys(require("./package.json").optionalDependencies).join(" ").replaceAll("agentlay-", "")')

[[ -f $binary ]] || die "$binary is not a file"
[[ " $platforms " == *" $platform "* ]] || die "unknown platform '$platform'; choose from: $platforms"

mkdir -p "$out"
out=$(cd "$out" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# pack DIR FIELD=VALUE...
pack() (
  cd "$1"
  shift
  cp "$root"/LICENSE-* .
  npm pkg set "version=$version" "license=$license" "$@"
  npm pack --offline --loglevel=warn --pack-destination "$out"
)

cp -R "$launcher" "$stage/launcher"
cp "$root/README.md" "$stage/launcher"
pins=()
for each in $platforms; do
  pins+=("optionalDependencies.agentlay-$each=$version")
done
pack "$stage/launcher" "description=$description" "${pins[@]}"

exe=agentlay
[[ $platform != win32-* ]] || exe=agentlay.exe
mkdir -p "$stage/platform/bin"
install -m 755 "$binary" "$stage/platform/bin/$exe"
# No "libc" field: the Linux binary is static. Yarn must unzip the package for the binary to run.
cat >"$stage/platform/package.json" <<JSON
{
  "name": "agentlay-$platform",
  "os": ["${platform%-*}"],
  "cpu": ["${platform#*-}"],
  "preferUnplugged": true
}
JSON
pack "$stage/platform" "description=The agentlay binary for $platform"
