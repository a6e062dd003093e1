# Sourced by the other scripts: makes .venv, and installs what Debian or Ubuntu lacks.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
# Git Bash on Windows: Python keeps its programs in another folder there, and has no python3.
case $OSTYPE in
    msys* | cygwin*) bin=$venv/Scripts system_python=python ;;
    *) bin=$venv/bin system_python=python3 ;;
esac

need_packages() {
    command -v dpkg-query >/dev/null || return 0
    local missing=() name sudo=()
    for name in "$@"; do
        # Newer releases add t64 to some names.
        [[ $(dpkg-query -W -f '${Status}\n' "$name" "${name}t64" 2>/dev/null) == *'ok installed'* ]] || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing system packages with apt-get: ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    # The lint and the tests may set up at the same time, and apt-get fails where it should wait.
    (
        flock 9
        "${sudo[@]}" apt-get update -qq >&2
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
    ) 9<"$root/scripts/setup.sh"
}

need_runtime() {
    need_packages libgl1 libegl1 libgl1-mesa-dri libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libsm6 \
        libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 "$@"
}

# The KTX2 decoder has no wheel for Linux on ARM, so pip compiles it there, once.
need_ktx2_compiler() {
    [[ $OSTYPE == linux* && $(uname -m) != x86_64 ]] || return 0
    cmp -s "$root/pyproject.toml" "$venv/installed-all" && return 0
    need_packages g++
    "${PYTHON:-$system_python}" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
        need_packages python3-dev
    echo "The first start compiles the KTX2 decoder, which takes about half a minute." >&2
}

need_browser() {
    local name
    for name in "${OKEDITOR_BROWSER:-}" google-chrome chromium chromium-browser; do
        command -v "$name" >/dev/null && return 0
    done
    need_packages chromium
}

# Takes a folder with a package.json.
need_node_modules() {
    command -v npm >/dev/null || need_packages nodejs npm
    (cd "$root/$1" && { npm ls >/dev/null 2>&1 || npm install --no-package-lock --silent; })
}

# Takes the name of an extra from pyproject.toml.
need_environment() {
    local extra=$1 python=${PYTHON:-$system_python}
    local stamp=$venv/installed-$extra
    cmp -s "$root/pyproject.toml" "$stamp" && return 0
    if [ ! -x "$bin/pip" ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            { echo "okeditor needs Python 3.11 or newer: set PYTHON to one." >&2; exit 2; }
        "$python" -m venv "$venv"
    fi
    echo "Installing Python packages into $venv" >&2
    (cd "$root" && PYTHONWARNINGS=ignore "$bin/pip" install --quiet --disable-pip-version-check -e ".[$extra]" >&2)
    # pip compiles no editable package, and Python may have been told to keep no bytecode itself.
    (cd "$root" && "$bin/python" -m compileall -q okeditor core ui)
    cp "$root/pyproject.toml" "$stamp"
}
