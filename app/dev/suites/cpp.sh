# The Catch2 tests. Arguments go to Catch2.
build default acksim acksim_tests
build/acksim_tests "$@"
