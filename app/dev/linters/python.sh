sources=$(files py pyi)
[ -n "$sources" ] || return 0
need_python
status=0
xargs ruff check --quiet <<<"$sources" || status=1
xargs ruff format --quiet --diff <<<"$sources" || status=1
MYPYPATH=app/python mypy --cache-dir "$cache/mypy" --no-error-summary -p acksim || status=1
mypy --cache-dir "$cache/mypy" --no-error-summary validation/recorded/*.py || status=1
return $status
