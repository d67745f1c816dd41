# fuzz-scenario [SECONDS]: Fuzz the readers of times, rates, overrides and scenarios (default 600)
need_apt clang-19 libclang-rt-19-dev
configure default
mkdir -p build/fuzz/corpus
printf '#include "%s"\n' models/scenario/*.cpp models/*/release.cpp models/protocol/*.cpp sim/distribution.cpp \
  tests/scenario/round_trip.cpp >build/fuzz/all.cpp
"$(command -v clang++-19 || echo clang++)" -std=c++20 -O1 -gline-tables-only -DTOML_HEADER_ONLY=0 -I. -Ibuild/generated \
  -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all \
  build/fuzz/all.cpp -lfmt -ltomlplusplus -o build/fuzz/scenario
build/fuzz/scenario -max_total_time="${1:-600}" -max_len=4096 -timeout=20 -artifact_prefix=build/fuzz/ \
  build/fuzz/corpus tests/scenario/inputs scenarios
