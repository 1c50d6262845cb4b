#!/usr/bin/env bash
# Run by clean_root.sh, in the root. Git is all that a reader of the README has.
set -euo pipefail
if ! command -v git >/dev/null; then
  apt-get -qq update
  apt-get -qq install --no-install-recommends git >/dev/null
fi
git config --global safe.directory '*'
rm -rf "$CLONE"
git clone file:///srv/input "$CLONE"
cd "$CLONE"

mapfile -t commands < <(awk '/^```/ { ++fences; next } fences == 1' README.md)
((${#commands[@]} == 2))
for command in "${commands[@]}"; do
  echo "\$ $command"
  bash -c "$command"
done
