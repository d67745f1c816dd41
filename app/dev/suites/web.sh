# Reports and the playground, in Chromium and Firefox. Arguments go to `node --test`; `bench` times the lessons instead.
if runs_without_conda "the tests in a browser"; then return; fi
source app/dev/web.sh
[ -n "${CHROMIUM:-}" ] || have chromium || need_apt chromium fonts-dejavu-core
[ -n "${FIREFOX:-}" ] || have firefox-esr || need_apt firefox-esr
build default acksim
build_playground
rm -rf app/web/dist/tests
node app/web/build.js tests app/web/dist/tests
kind=test
if [ "${1:-}" = bench ]; then kind=bench && shift; fi
export CHROMIUM=${CHROMIUM:-$(command -v chromium)} FIREFOX=${FIREFOX:-$(command -v firefox-esr)}
node --test --test-concurrency=1 "$@" app/web/dist/tests/*.$kind.js
