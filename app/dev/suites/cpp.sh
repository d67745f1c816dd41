# The Catch2 tests. Arguments go to Catch2.
build default acksim acksim_tests
if [ $# = 0 ]; then ctest --preset default; else build/acksim_tests "$@"; fi
