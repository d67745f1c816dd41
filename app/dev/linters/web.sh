[ -n "$(files ts tsx js css html)" ] || return 0
need_node
npm run --silent --prefix app/web lint
