# How commands build.

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# Checkouts in different folders share what ccache holds, also what uses a precompiled header.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=pch_defines,time_macros

build_folder() { if [ "$1" = default ]; then echo build; else echo "build/$1"; fi; }

# configure PRESET [OPTION...]
# A folder that is configured already keeps its settings, but for the options given.
configure() {
  local preset=$1 folder launcher=()
  folder=$(build_folder "$preset")
  shift
  need_cpp
  [ -n "${without_report:-}" ] || need_node
  if [ ! -f "$folder/build.ninja" ]; then
    if have ccache; then launcher=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
    cmake --preset "$preset" "${launcher[@]}" "$@" >/dev/null
  elif [ $# -gt 0 ]; then
    cmake -S . -B "$folder" "$@" >/dev/null
  fi
}

# build PRESET TARGET...
build() {
  local preset=$1 quiet=()
  shift
  configure "$preset"
  [ -t 2 ] || quiet=(--quiet)
  ninja -C "$(build_folder "$preset")" -j "$jobs" "${quiet[@]}" "$@" >&2
}

# configure_python PRESET
configure_python() {
  configure "$1"
  need_python
  local python=Python_EXECUTABLE:FILEPATH=$(command -v python)
  grep -qxF "$python" "$(build_folder "$1")/CMakeCache.txt" ||
    configure "$1" -U '*PYTHON*' -U '*Python*' -DACKSIM_PYTHON=ON -D"$python" \
      -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
}

# Builds the program and the Python package, and puts `acksim`, `acksim-lab` and `import acksim` in reach.
use_package() {
  configure_python default
  build default acksim acksim_python
  export PATH=$root/build:$PATH PYTHONPATH=$root/build/python${PYTHONPATH:+:$PYTHONPATH}
}

# run_part FOLDER NAME [ARGUMENT...]
# Runs app/dev/FOLDER/NAME.sh. Its failure does not stop the parts after it, but is kept for `finish_parts`.
failed_parts=()
run_part() {
  local file=app/dev/$1/$2.sh name=$2 start=$SECONDS status
  [ -f "$file" ] || fail "'$name' is none of: $(part_names "$1" | xargs)"
  shift 2
  set +e
  (
    set -e
    source "$file"
  )
  status=$?
  set -e
  [ $status != 130 ] || exit 130
  [ $status = 0 ] || failed_parts+=("$name")
  say "$name took $((SECONDS - start)) s"
}

part_names() { basename -s .sh -a app/dev/"$1"/*.sh; }

finish_parts() { [ ${#failed_parts[@]} = 0 ] || { say "failed: ${failed_parts[*]}" && exit 1; }; }
