# lab [mixes ARGUMENT...]: Check the predictions on real brokers: five examples, or random mixes of features
use_package
if [ $# != 0 ]; then
  [ "$1" = mixes ] || fail "lab takes no argument but 'mixes'"
  shift
  PYTHONPATH=$PYTHONPATH:$root/validation/recorded exec python tests/lab/mixes/run.py "$@"
fi

output=build/lab/$(date -u +%Y%m%d-%H%M%S)
disagreeing=()

# record EXAMPLE [OPTION...]
record() {
  local status=0
  acksim-lab run "$@" --output "$output/$1" || status=$?
  [ $status -le 1 ] || exit $status
  [ $status = 0 ] || disagreeing+=("$1")
  echo
}

# Plain consumers that sleep hardly disturb one another. Celery's boot would, so its runs go one at a time.
record prefetch-matrix --jobs 3
record profile-a
record profile-b
record profile-c --set until=15s # Its poison message never stops.
record profile-d

[ ${#disagreeing[@]} = 0 ] || { say "prediction and real run differ: ${disagreeing[*]}" && exit 1; }
say "every prediction agrees with its real runs, which are in $output"
