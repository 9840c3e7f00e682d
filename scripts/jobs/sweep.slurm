#!/usr/bin/env bash
# A sweep as a SLURM array job. Its tasks share one folder, and so the work.
#
#     sbatch scripts/jobs/sweep.slurm --config sweep.toml
#     sbatch --array=1-32 --gpus=1 scripts/jobs/sweep.slurm --config sweep.toml --out runs/big
#
# The arguments are reel-sweep's. The folder must be on a file system that all nodes see; submit
# again with its --out to continue. REEL_BIN names the programs' folder if it is not in PATH.
#
#SBATCH --job-name=reel-sweep
#SBATCH --array=1-8
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --output=reel-sweep-%A-%a.log
set -euo pipefail

PATH=${REEL_BIN:+$REEL_BIN:}$PATH
# With exec, the signal before the time limit reaches reel-sweep, which then writes its results.
exec reel-sweep --out "runs/sweep-${SLURM_ARRAY_JOB_ID:?submit this with sbatch}" \
  --threads "${SLURM_CPUS_PER_TASK:-1}" --no-wait "$@"
