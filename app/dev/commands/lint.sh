# lint [PATH...]: Run the formatters' and linters' checks on everything, or on some files or folders

# files EXTENSION...
# Lists the chosen files that end so, new ones too.
paths=("$@")
files() {
  local pattern
  pattern=$(IFS='|' && echo "\.($*)$")
  git ls-files --cached --others --exclude-standard -- "${paths[@]}" | grep -E "$pattern" | grep -vxFf <(git ls-files --deleted) || true
}

for path; do [ -e "$path" ] || fail "there is no '$path'; give paths from the root of the checkout"; done
for linter in $(part_names linters); do run_part linters "$linter"; done
finish_parts
