# bench [TABLE...]: Time acksim beside a plain C++ loop and SimPy; prints the tables of docs/speed.md
need_apt time
use_package
grep -qx 'CMAKE_BUILD_TYPE:STRING=Release' build/CMakeCache.txt ||
  fail "build/ is not an optimised build; remove it and run this again"
python tests/bench/bench.py "$@"
