# fuzz SECONDS KIND...
# Fuzzes each kind of input for that long. The readers are compiled again with libFuzzer, ASan and UBSan, and
# the default build's library supplies the rest.
fuzz() {
  local seconds=$1 kind folder part objects=() compiler
  shift
  need_apt clang-19 libclang-rt-19-dev
  build default acksim_core
  compiler=("$(command -v clang++-19 || echo clang++)" -std=c++20 -O1 -gline-tables-only -w -I. -Ibuild/generated
    -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  if have ccache; then compiler=(ccache "${compiler[@]}"); fi
  mkdir -p build/fuzz
  for folder in models/scenario study/{text,sweep} study/tune/question.cpp validation/import tests/fuzz; do
    part=build/fuzz/${folder//[\/.]/_}
    find "$folder" -name '*.cpp' ! -name '*_test.cpp' | sort | sed 's/.*/#include "&"/' >"$part.cpp"
    "${compiler[@]}" -DTOML_HEADER_ONLY=0 -c "$part.cpp" -o "$part.o"
    objects+=("$part.o")
  done
  "${compiler[@]}" -Wl,--allow-multiple-definition "${objects[@]}" build/libacksim.a -lfmt -ltomlplusplus \
    -o build/fuzz/fuzzer
  for kind in "$@"; do
    local seeds=("tests/fuzz/inputs/$kind") longest=4096
    case $kind in
      times | rates) longest=96 ;;
      scenarios) seeds+=(scenarios) ;;
    esac
    mkdir -p "build/fuzz/$kind"
    ACKSIM_FUZZ=$kind build/fuzz/fuzzer -max_total_time="$seconds" -max_len=$longest -timeout=60 -entropic_scale_per_exec_time=1 \
      -artifact_prefix="build/fuzz/$kind-" "build/fuzz/$kind" "${seeds[@]}"
  done
}
