# fuzz-scenario [SECONDS]: Fuzz the readers of times, rates and scenarios, each for that long (default 600)
source app/dev/fuzz.sh
fuzz "${1:-600}" times rates scenarios
