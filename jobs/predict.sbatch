#!/usr/bin/env bash
#SBATCH --job-name=kernridge-predict
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --time=00:30:00
# usage: sbatch jobs/predict.sbatch MODEL.h5 DATA -o OUT [OPTION...]
# shellcheck source=jobs/common.sh
source "${KERNRIDGE_JOBS:-jobs}/common.sh"

launch predict "$@"
