# fuzz-import [SECONDS]: Fuzz the readers of tables, logs, events and settings (default 600)
need_apt clang-19 libclang-rt-19-dev
build default acksim_core
mkdir -p build/fuzz/import-corpus
printf '#include "%s"\n' validation/import/*.cpp models/scenario/csv.cpp tests/validation/read_anything.cpp >build/fuzz/import.cpp
# The library holds these sources too, and the instrumented ones must win.
"$(command -v clang++-19 || echo clang++)" -std=c++20 -O1 -gline-tables-only -DACKSIM_FUZZ_IMPORT -I. \
  -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all \
  -Wl,--allow-multiple-definition build/fuzz/import.cpp build/libacksim.a -lfmt -ltomlplusplus -o build/fuzz/import
ASAN_OPTIONS=detect_container_overflow=0 build/fuzz/import -max_total_time="${1:-600}" -max_len=4096 -timeout=20 \
  -artifact_prefix=build/fuzz/ build/fuzz/import-corpus tests/validation/inputs
