# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root, and installs things on demand.
set -euo pipefail

# Resolved first, so that a relative path means what the caller meant.
if [[ -n ${KERNRIDGE_SHARED:-} ]]; then
  KERNRIDGE_SHARED=$(realpath -e "$KERNRIDGE_SHARED")
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Open MPI refuses to run as root, as in a container, without these.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

say() {
  printf '== %s\n' "$*" >&2
}

have() {
  command -v "$1" >/dev/null
}

# install_packages DEBIAN_PACKAGE...
install_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  if ((EUID != 0)); then
    apt=(sudo "${apt[@]}")
  fi
  if ! have apt-get || ! have "${apt[0]}"; then
    say "Cannot install without apt-get and root or sudo. Provide these (docs/install.md): $*"
    exit 1
  fi
  say "Installing $*"
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "$@" >&2
}

# need_programs NAME...: for programs whose Debian package has the same name.
need_programs() {
  local name missing=()
  for name; do
    have "$name" || missing+=("$name")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# need_python_packages VENV LIST [PIP_OPTION...]
# Installs scripts/requirements/LIST.txt into VENV, again only when the list has changed.
need_python_packages() {
  local venv=$1 list=scripts/requirements/$2.txt installed=$1/installed-$2.txt
  shift 2
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv
    python3 -m venv --clear "$venv"
  fi
  if ! cmp -s "$list" "$installed"; then
    say "Installing $list into $venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" -r "$list" >&2
    cp "$list" "$installed"
  fi
}
