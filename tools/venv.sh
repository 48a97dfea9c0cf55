#!/usr/bin/env bash
# Usage: tools/venv.sh DIR PIP_ARGUMENT...
# Makes a Python environment in DIR, unless one is there, and installs packages into it.
set -euo pipefail

venv=$1
shift
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
