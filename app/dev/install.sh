# How commands get what they need. Each function does nothing when it is there already.

cache=${ACKSIM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/acksim}

say() { echo "dev: $*" >&2; }
fail() { say "$@" && exit 2; }
have() { command -v "$1" >/dev/null; }

# Whether the environment of environment.yml is active; it replaces apt and the cached environment.
in_full_environment() { [ -d "${CONDA_PREFIX:-/nonexistent}/include/toml++" ]; }

# need_apt PACKAGE...
need_apt() {
  if in_full_environment || ! have apt-get; then return; fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) = installed* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    have sudo || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists that are here"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

conda_client() { command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"; }

no_conda="this needs packages from conda-forge, and none of micromamba, mamba and conda is on PATH.
     Install one (micromamba is a single file: see 'Micromamba Installation' in the Mamba manual,
     or 'brew install micromamba'), then run this again. './dev demo' and './dev build' need none."

# runs_without_conda WHAT
# For tests: whether WHAT must be left out, which it then says. CI leaves nothing out.
runs_without_conda() {
  if [ -n "${CI:-}" ] || conda_client >/dev/null; then return 1; fi
  say "leaving out $1: $no_conda"
}

# need_conda ENVIRONMENT SPEC...
# Installs from conda-forge into $cache/ENVIRONMENT, which all of a user's checkouts share.
need_conda() {
  local prefix=$cache/$1 spec missing=() client verb=create
  shift
  for spec; do grep -qxF "$spec" "$prefix/acksim-specs" 2>/dev/null || missing+=("$spec"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  client=$(conda_client) || fail "$no_conda"
  [ ! -d "$prefix/conda-meta" ] || verb=install
  say "installing into $prefix: ${missing[*]}"
  "$client" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${missing[@]}" >&2
  printf '%s\n' "${missing[@]}" >>"$prefix/acksim-specs"
}

need_cpp() {
  need_apt g++ cmake ninja-build ccache catch2 libboost-dev libcli11-dev libeigen3-dev libfmt-dev \
    libtomlplusplus-dev nlohmann-json3-dev rapidjson-dev zlib1g-dev
  have cmake || fail "cmake is missing; without apt, activate the environment of environment.yml"
}

# Node, and the libraries of the report's page and the playground.
need_node() {
  have npm || need_apt nodejs npm
  have npm || fail "npm is missing; without apt, activate the environment of environment.yml"
  cmp -s app/web/package-lock.json app/web/node_modules/.acksim-lock && return
  say "installing the libraries of app/web"
  npm ci --loglevel=error --prefix app/web >/dev/null
  cp app/web/package-lock.json app/web/node_modules/.acksim-lock
}

# need_python [SPEC...]
# Puts Python, the brokers and any further packages on PATH.
need_python() {
  local prefix=$cache/python
  [ "$(command -v python)" != "$cache/distribution/python" ] || return 0
  if in_full_environment; then
    [ $# = 0 ] || "$(conda_client)" install --yes --quiet --prefix "$CONDA_PREFIX" --channel conda-forge "$@" >&2
    return
  fi
  # shellcheck disable=SC2046
  need_conda python $(sed -n '/# Python and brokers/,$ s/^  - //p' environment.yml) "$@"
  export PATH=$prefix/bin:$PATH
}

# Makes the distribution's Python the one of `need_python`. It has no brokers and no Jupyter.
use_distribution_python() {
  have apt-get || fail "$no_conda"
  need_apt python3-dev python3-jsonschema python3-pandas python3-pybind11 python3-pytest
  mkdir -p "$cache/distribution"
  ln -sf /usr/bin/python3 "$cache/distribution/python"
  export PATH=$cache/distribution:$PATH
}
