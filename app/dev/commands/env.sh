# env COMMAND...: Run a command with acksim, its Python package and the brokers in reach
[ $# -gt 0 ] || fail "name a command, such as: ./dev env python"
use_package
cd "$OLDPWD"
exec "$@"
