# fuzz-import [SECONDS]: Fuzz the readers of logs, settings and tables, each for that long (default 600)
source app/dev/fuzz.sh
fuzz "${1:-600}" logs settings tables
