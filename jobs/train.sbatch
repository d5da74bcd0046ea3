#!/usr/bin/env bash
#SBATCH --job-name=kernridge-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
# usage: sbatch jobs/train.sbatch DATA -o MODEL.h5 [OPTION...]
# shellcheck source=jobs/common.sh
source "${KERNRIDGE_JOBS:-jobs}/common.sh"

launch_until_done train "$@"
