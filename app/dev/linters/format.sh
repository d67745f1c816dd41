sources=$(files cpp hpp)
[ -n "$sources" ] || return 0
need_apt clang-format-19
xargs "$(command -v clang-format-19 || echo clang-format)" --dry-run --Werror <<<"$sources"
