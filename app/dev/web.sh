# How commands build the playground.

site=build/playground/site

# Leaves a static site in $site.
build_playground() {
  local prefix=$cache/emscripten launcher=()
  need_cpp
  need_conda emscripten emscripten=3.1.58
  # Its Node is also recent enough for the browser tests.
  export PATH=$prefix/bin:$PATH
  need_node
  if have ccache; then launcher=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  # The event loop gets -O2 in any build; the rest is quick enough at -O1, and compiles sooner.
  [ -f build/playground/build.ninja ] ||
    emcmake cmake -S . -B build/playground -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -DNDEBUG" \
      -DACKSIM_UNITY=ON "${launcher[@]}" 2>&1 >/dev/null | sed '/^configure: /d' >&2
  ninja -C build/playground -j "$jobs" --quiet program >&2
  node app/web/build.js playground $site build/playground
}
