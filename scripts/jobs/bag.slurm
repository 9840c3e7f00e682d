#!/usr/bin/env bash
# Trains an ensemble on the tasks of a SLURM job.
#
#     sbatch scripts/jobs/bag.slurm -f MNIST_mini.dat -n 256
#     sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 scripts/jobs/bag.slurm --config a.toml
#
# The arguments go to reel-bag, which is taken from REEL_BIN, build/bin or the PATH. One task a node
# is enough, since a rank trains as many members at once as it has cores. A requeued job keeps the
# members that were finished, and so does a new one of any size that is given the same --out.
#
#SBATCH --job-name=reel-bag
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=reel-bag-%j.log
set -euo pipefail

PATH=${REEL_BIN:-$PWD/build/bin}:$PATH
# Not every site confines a task to its cores.
threads=${SLURM_CPUS_PER_TASK:-1}
# `srun --mpi=list` shows what your site has; SLURM_MPI_TYPE chooses another.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit --cpus-per-task="$threads" \
  reel-bag --threads "$threads" --out "runs/bag-${SLURM_JOB_ID:?submit this with sbatch}" \
  --resume "$@"
