# sanitize: Run the C++ tests under ASan and UBSan, and those of the threads under TSan
build asan acksim_tests
# Catch2 2 takes the hidden soak tests for part of any filter that only excludes.
build/asan/acksim_tests '~[long]~[.]'
build tsan acksim_tests
build/tsan/acksim_tests '[threads]'
