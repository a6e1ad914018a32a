# shellcheck shell=bash
# The single layout, and back.
step 0 init --yes --tools all --layout single
step 0 check
step 0 init --yes --layout mirrors
step 0 check
step 0 uninstall
