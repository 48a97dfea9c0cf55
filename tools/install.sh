#!/usr/bin/env bash
# Installs the named Debian packages, unless all of them are there.
set -euo pipefail

installed=$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
[ "$installed" != $# ] || exit 0
apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "$@"
