# clang-tidy reads each folder as one unit, because nearly all of its time goes into libraries' headers.
sources=$(files cpp hpp | grep -v '^app/web/') || return 0
need_apt clang-tidy-19
configure_python lint
# Nothing is built in that folder, so nothing else would make CMake notice new files.
cmake build/lint >/dev/null

unit_of() {
  local wanted=$1
  [[ $1 = *.cpp ]] || wanted=$(dirname "$1")/'[^/]*\.cpp'
  grep -rlE --include='unity_*.cxx' "^#include \"$root/$wanted\"" build/lint/CMakeFiles && return
  # A folder of headers alone is covered by the units that include them, if those are read too.
  if [[ $1 = *.cpp ]] || [ ${#paths[@]} -gt 0 ]; then echo "$1"; fi
}

# CMake leaves the units of removed folders behind.
find build/lint -name 'unity_*.cxx' | while read -r unit; do
  grep -qF "$unit" build/lint/compile_commands.json || rm "$unit"
done

for source in $sources; do unit_of "$source"; done | sort -u |
  xargs -n 1 -P "$jobs" "$(command -v clang-tidy-19 || echo clang-tidy)" -p build/lint --quiet \
    --header-filter="/($(paste -sd '|' <<<"$sources"))\$" 2> >(grep -v 'warnings\? generated' >&2)
