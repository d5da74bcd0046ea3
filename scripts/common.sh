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

can_install_packages() {
  have apt-get && { ((EUID == 0)) || sudo -v 2>/dev/null; }
}

# install_packages DEBIAN_PACKAGE...
install_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
  if ! can_install_packages; then
    say "Cannot install without apt-get and root or sudo. Provide these (docs/install.md): $*"
    exit 1
  fi
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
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

has_toolchain() {
  local compiler
  printf 'cmake version 4.4\n%s\n' "$(cmake --version 2>/dev/null | head -n 1)" | sort -CV || return
  for compiler in "${CC:-cc}" "${CXX:-c++}"; do
    $compiler -E - &>/dev/null <<<$'#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif' || return
  done
}

# conda-forge's compilers and libraries. Once they are here, every script uses them.
conda_folder=$PWD/build/conda

use_conda() {
  export PATH=$conda_folder/bin:$PATH CMAKE_PREFIX_PATH=$conda_folder
  export CC=$conda_folder/bin/gcc CXX=$conda_folder/bin/g++
}

install_conda() {
  local conda
  say "Installing conda-forge's GCC, CMake, Open MPI and libraries into $conda_folder"
  say "To use a cluster's own MPI, delete that folder and load modules instead (docs/install.md)"
  rm -rf "$conda_folder"
  conda=$(type -P micromamba || type -P mamba || type -P conda || :)
  if [[ -n $conda ]]; then
    "$conda" env create --quiet --yes --file scripts/conda.yml --prefix "$conda_folder" >&2
  else
    need_python_packages build/venv-conda conda
    build/venv-conda/bin/python scripts/make-conda "$conda_folder"
  fi
  cp scripts/conda.yml "$conda_folder/installed.yml"
  use_conda
}

# Installs conda-forge's stack if the compiler or CMake is too old, or that stack is out of date.
need_toolchain() {
  if ! has_toolchain; then
    say "kernridge needs GCC 16 and CMake 4.4, and this machine has older ones or none"
    install_conda
  elif [[ -f $conda_folder/installed.yml ]]; then
    cmp -s scripts/conda.yml "$conda_folder/installed.yml" || install_conda
  fi
}

if [[ -f $conda_folder/installed.yml ]]; then
  use_conda
fi
