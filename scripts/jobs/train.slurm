#!/usr/bin/env bash
# Trains one model on the tasks of a SLURM job.
#
#     sbatch scripts/jobs/train.slurm --model alexnet --data photos/ --batch-size 256
#     sbatch --nodes=8 --ntasks-per-node=4 --gpus-per-node=4 scripts/jobs/train.slurm --config a.toml
#
# The arguments go to reel-train, which is taken from REEL_BIN, build/bin or the PATH. Two minutes
# before the time limit the run saves and stops. A requeued job continues it, and so does a new one
# of any size that is given the same --out.
#
#SBATCH --job-name=reel-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=reel-train-%j.log
set -euo pipefail

PATH=${REEL_BIN:-$PWD/build/bin}:$PATH
# Not every site confines a task to its cores.
threads=${SLURM_CPUS_PER_TASK:-1}
# `srun --mpi=list` shows what your site has; SLURM_MPI_TYPE chooses another.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit --cpus-per-task="$threads" \
  reel-train --threads "$threads" --out "runs/train-${SLURM_JOB_ID:?submit this with sbatch}" \
  --resume "$@"
