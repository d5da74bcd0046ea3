#!/usr/bin/env bash
#SBATCH --job-name=kernridge-represent
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --time=00:30:00
# usage: sbatch jobs/represent.sbatch DATA -o FEATURES.h5 [OPTION...]
# shellcheck source=jobs/common.sh
source "${KERNRIDGE_JOBS:-jobs}/common.sh"

launch represent "$@"
