# sanitize: Run the C++ tests under ASan and UBSan, and those of the threads under TSan
build asan acksim_tests
# One file's cases at a time on each core. Catch2 2 takes the hidden soak tests for part of such a filter.
basename -s .cpp -a tests/*/*_test.cpp | sort -u |
  xargs -P "$jobs" -I{} build/asan/acksim_tests --filenames-as-tags --reporter compact '[#{}]~[long]~[.]'
build tsan acksim_tests
build/tsan/acksim_tests '[threads]'
