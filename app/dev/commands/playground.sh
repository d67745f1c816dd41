# playground [PORT|build]: Build the browser playground, and serve it to this machine only
source app/dev/web.sh
[[ ${1:-0} =~ ^([0-9]{1,5}|build)$ ]] || fail "give a port, or 'build'"
say "building the playground; the first time takes a few minutes"
build_playground
say "the static site is in $site"
[ "${1:-}" = build ] || exec node app/web/build.js serve $site "$@"
