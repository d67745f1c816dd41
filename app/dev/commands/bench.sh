# bench [GROUP...] [--write]: Time acksim, also beside a plain C++ loop and SimPy; prints or rewrites the table of docs/speed.md
need_apt time
use_package
grep -qx 'CMAKE_BUILD_TYPE:STRING=Release' build/CMakeCache.txt ||
  fail "build/ is not an optimised build; remove it and run this again"
python tests/bench/bench.py "$@"
