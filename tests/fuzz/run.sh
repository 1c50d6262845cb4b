#!/usr/bin/env bash
# usage: run.sh BUILD [SECONDS [NAME...]]
#
# Runs the fuzzers that the preset `fuzz` has built. With no time, each makes a fixed number of runs
# from its seeds alone. With one, they all run at once and keep their corpora in BUILD/fuzzing. An
# input that finds something is saved there too: give it to the fuzzer as its only argument.
set -euo pipefail
build=$1 seconds=${2:-}
names=("${@:3}")
((${#names[@]})) || mapfile -t names < <(ls "$build/fuzzers")
work=$build/fuzzing
export ASAN_SYMBOLIZER_PATH=${ASAN_SYMBOLIZER_PATH:-$(command -v llvm-symbolizer-19)}

fuzz() {
  local name=$1 corpus=$work/$1 log=$work/$1.log length=(-max_total_time="$seconds") status=0
  if [[ -z $seconds ]]; then
    corpus=$work/$name-brief length=(-seed=1 -runs=10000)
    rm -rf "$corpus"
  fi
  mkdir -p "$corpus"
  local TIMEFORMAT='%0R s, of which %0U s in the fuzzer and %0S s in the kernel'
  { time "$build/fuzzers/$name" "${length[@]}" -max_len=4096 -timeout=300 -print_final_stats=1 \
    -print_funcs=0 -artifact_prefix="$work/$name-" "$corpus"; } >"$log" 2>&1 || status=$?
  if ((status != 0)); then
    echo "$name: FAILED; the end of $log:"
    tail -n 60 "$log"
    return 1
  fi
  echo "$name: $(awk '/number_of_executed_units/ { print $2 }' "$log") runs in $(tail -n 1 "$log")"
}

for name in "${names[@]}"; do
  [[ -x $build/fuzzers/$name ]] || { echo "there is no fuzzer '$name'" >&2 && exit 2; }
done
runs=()
for name in "${names[@]}"; do
  fuzz "$name" &
  runs+=($!)
done
failed=0
for run in "${runs[@]}"; do wait "$run" || ((++failed)); done
echo "fuzzers: $((${#runs[@]} - failed)) passed, $failed failed"
((failed == 0))
