# test [SUITE [ARGUMENT...]]: Run every suite in app/dev/suites, or one
if [ $# -gt 0 ]; then
  run_part suites "$@"
else
  for suite in $(part_names suites); do run_part suites "$suite"; done
fi
finish_parts
