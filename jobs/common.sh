# shellcheck shell=bash
# KERNRIDGE names the program, and LAUNCHER is mpirun (Open MPI's) or srun.
set -euo pipefail
trap : USR1 # it must not end this shell

# launch ARGUMENT...: runs kernridge on every task, and passes SIGUSR1 on to it.
launch() {
  local threads=${SLURM_CPUS_PER_TASK:-1} launcher=(mpirun -np "$SLURM_NTASKS") status pid signalled
  if [[ ${LAUNCHER:-mpirun} == srun ]]; then
    # --wait ends the step if a rank dies; unlike --kill-on-bad-exit it keeps the status 75.
    launcher=(srun --cpus-per-task="$threads" --wait=10)
  elif ((threads > 1)); then
    launcher+=(--bind-to none)
  fi
  OMP_NUM_THREADS=$threads "${launcher[@]}" "${KERNRIDGE:-kernridge}" "$@" &
  pid=$!
  trap 'signalled=1; kill -USR1 $pid || :' USR1
  while :; do # a signal ends the wait, but not the job
    signalled=0 status=0
    wait $pid || status=$?
    ((signalled)) || break
  done
  trap : USR1
  return $status
}

# launch_until_done ARGUMENT...: the same with checkpoints, in CHECKPOINT or a folder of this job's
# own. Queues the job again when time runs out.
launch_until_done() {
  # For the last task of an array, SLURM_JOB_ID would mean the whole array.
  local job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
  local saving=(--checkpoint "${CHECKPOINT:-checkpoint-$job}") left status=0
  left=$(squeue --noheader --jobs "$job" --format %L) || left=
  if [[ $left == *:* ]]; then
    saving+=(--time-limit "$left")
  fi
  launch "$@" "${saving[@]}" || status=$?
  if ((status == 75)); then
    scontrol requeue "$job"
  fi
  return $status
}
