#!/usr/bin/env bash
# Runs a benchmark as a Slurm job array, and merges the shards when the last has ended.
#
#   slurm.sh SUITE.toml OUT SHARDS [SBATCH OPTIONS...]
#   slurm.sh suite.toml results 8 --partition=short --time=2:00:00 --cpus-per-task=4
#
# The suite, its repositories and OUT must be on a file system that the nodes share. Keys and
# PATH come from your environment, which sbatch passes on. Run it again to resume.
# INVIGIL names the program, and BENCH_JOBS the runs that one shard has under way at once.
set -euo pipefail
invigil=${INVIGIL:-invigil}

if [ "${1-}" = --array-task ]; then
    suite=$2 out=$3 shards=$4
    # Workspaces belong on the node's own disk: overlays do not work on NFS or Lustre.
    XDG_CACHE_HOME=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/var/tmp}}/invigil.XXXXXX")
    export XDG_CACHE_HOME
    trap 'rm -rf "$XDG_CACHE_HOME"' EXIT
    # Slurm signals invigil too. With a trap, the shell waits while it records what has finished.
    trap : TERM
    "$invigil" bench "$suite" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
        --out "$out/shard-$SLURM_ARRAY_TASK_ID" --jobs "${BENCH_JOBS:-1}"
    exit
fi

if [ $# -lt 3 ] || ! [[ $3 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SUITE.toml OUT SHARDS [SBATCH OPTIONS...]" >&2
    exit 2
fi
suite=$(realpath -e "$1") out=$(realpath -m "$2") shards=$3
shift 3
mkdir -p "$out/logs"

array=$(sbatch --parsable --job-name=invigil-bench --array="1-$shards" \
    --output="$out/logs/shard-%a.log" "$@" "$0" --array-task "$suite" "$out" "$shards")
array=${array%%;*}

command=("$invigil" bench merge --out "$out/merged")
for shard in $(seq "$shards"); do command+=("$out/shard-$shard"); done
# After any ending, so that a shard which failed is named in the log and no job waits for ever.
merge=$(sbatch --parsable --job-name=invigil-merge --output="$out/logs/merge.log" "$@" \
    --dependency="afterany:$array" --wrap="${command[*]@Q}")

echo "Submitted the array $array and the merge ${merge%%;*}."
echo "The table will be in $out/logs/merge.log, and the rest in $out/merged."
