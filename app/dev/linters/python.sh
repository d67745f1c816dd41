sources=$(files py pyi)
[ -n "$sources" ] || return 0
configure_linters
status=0
xargs ruff check --quiet <<<"$sources" || status=1
xargs ruff format --quiet --diff <<<"$sources" || status=1
# The package is whole only in a build folder, where validation/lab stands as acksim.lab.
MYPYPATH=build/lint/python mypy --cache-dir "$cache/mypy" --no-error-summary -p acksim || status=1
mypy --cache-dir "$cache/mypy" --no-error-summary validation/recorded/*.py || status=1
return $status
