# demo: Build, then predict the prefetch matrix, crash profiles A to D and the flaky task
without_report=1 # Its page takes Node, which is a long install.
say "building; the first time takes a few minutes"
build default acksim
for scenario in scenarios/{prefetch-matrix*,profile-*,flaky*}.toml; do
  printf '\n$ build/acksim run %s\n' "$scenario"
  build/acksim run "$scenario"
done
