# shellcheck shell=bash
# KERNRIDGE names the program. LAUNCHER is mpirun, srun or another, with any options of its own.
set -euo pipefail
asked_to_stop=0
trap 'asked_to_stop=1' USR1 # it must not end this shell

# Some versions of SLURM give only the tasks on each node, as in "16(x3),8".
count_tasks() {
  local sum=${SLURM_TASKS_PER_NODE:-1}
  sum=${sum//\(x/*(}
  echo "${SLURM_NTASKS:-$((${sum//,/+}))}"
}

# launch ARGUMENT...: runs kernridge on every task. SIGUSR1 creates $stop_file, if that is set, which
# asks it to save and stop; the signal itself would kill some launchers.
launch() {
  local threads=${SLURM_CPUS_PER_TASK:-1} launcher options=() status pid
  read -ra launcher <<<"${LAUNCHER:-mpirun}"
  if [[ ${launcher[0]##*/} == srun ]]; then
    # --wait ends the step if a rank dies. Killing on a bad exit would turn the status 75 into 137.
    options=(--cpus-per-task="$threads" --wait=10 --kill-on-bad-exit=0)
  elif [[ ${launcher[0]##*/} == mpi@(run|exec)* ]]; then
    [[ " ${launcher[*]} " == *" -"@(n|np)" "* ]] || options=(-np "$(count_tasks)")
    ((threads == 1)) || [[ ${launcher[*]} == *-@(bind-to|map-by)* ]] || options+=(--bind-to none)
  fi
  OMP_NUM_THREADS=$threads "${launcher[0]}" "${options[@]}" "${launcher[@]:1}" \
    "${KERNRIDGE:-kernridge}" "$@" &
  pid=$!
  while :; do # a signal ends the wait, but not the job
    if ((asked_to_stop)) && [[ -n ${stop_file:-} ]]; then
      install -D -m 644 /dev/null "$stop_file" || :
    fi
    asked_to_stop=0 status=0
    wait $pid || status=$?
    ((asked_to_stop)) || break
  done
  return $status
}

# launch_until_done ARGUMENT...: the same with checkpoints, in CHECKPOINT or a folder of this job's
# own. Queues the job again when time runs out.
launch_until_done() {
  # For the last task of an array, SLURM_JOB_ID would mean the whole array.
  local job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
  local folder=${CHECKPOINT:-checkpoint-$job} left status=0
  local saving=(--checkpoint "$folder") stop_file=$folder/checkpoint.stop
  rm -f "$stop_file" # of a run that was killed
  left=$(squeue --noheader --jobs "$job" --format %L) || left=
  if [[ $left == *:* ]]; then
    saving+=(--time-limit "$left")
  fi
  launch "$@" "${saving[@]}" || status=$?
  rm -f "$stop_file"
  if ((status == 75)); then
    scontrol requeue "$job"
  fi
  return $status
}
