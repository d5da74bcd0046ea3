#!/usr/bin/env bash
#SBATCH --job-name=kernridge-scan
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --array=0-3
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
# usage: sbatch jobs/scan.sbatch DATA [OPTION...]
# Each task scans one of KERNELS, and writes scan-KERNEL.json. Give sbatch an --array to match.
# shellcheck source=jobs/common.sh
source "${KERNRIDGE_JOBS:-jobs}/common.sh"

read -ra kernels <<<"${KERNELS:-gaussian laplacian matern32 matern52}"
kernel=${kernels[SLURM_ARRAY_TASK_ID]:?the array has more tasks than there are KERNELS}
CHECKPOINT=${CHECKPOINT:+$CHECKPOINT-$kernel}
part=scan-$kernel.$SLURM_JOB_ID.part
trap 'rm -f "$part"' EXIT
launch_until_done scan "$@" --kernel "$kernel" --json >"$part"
# A launcher does not tell when it fails to write the output that it passes on.
[[ $(tail -c 2 "$part") == "}" ]] || { echo "cannot write $part; is the disk full?" >&2 && exit 1; }
sync "$part"
mv "$part" "scan-$kernel.json"
