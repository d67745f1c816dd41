# demo: Build, then predict the prefetch matrix, crash profiles A to D and the flaky task
build default acksim
for scenario in scenarios/{prefetch-matrix*,profile-*,flaky*}.toml; do
  printf '\n$ build/acksim run %s\n' "$scenario"
  build/acksim run "$scenario"
done
