# shellcheck shell=bash
# A SLURM of two nodes on this machine, in a network namespace that has only a loopback.

namespace=kernridge-slurm-$$

slurm() {
  nsenter --net="/run/netns/$namespace" "$@"
}

write_configuration() {
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
ReturnToService=2
AuthInfo=socket=$1/munge.sock,cred_expire=10
StateSaveLocation=$1/state
SlurmdSpoolDir=$1/spool/%n
TmpFS=$1/tmp/%n
SlurmctldPidFile=$1/slurmctld.pid
SlurmdPidFile=$1/%n.pid
SlurmctldLogFile=$1/slurmctld.log
SlurmdLogFile=$1/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n[1-2] NodeAddr=127.0.0.[1-2] Port=[17001-17002] CPUs=16 RealMemory=100000
PartitionName=debug Nodes=ALL Default=YES State=UP
END
}

# start_slurm FOLDER
start_slurm() {
  export SLURM_CONF=$1/slurm.conf SLURM_MPI_TYPE=pmix
  export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
  mkdir -p "$1"/{state,spool,tmp/n1,tmp/n2}
  write_configuration "$1"
  ip netns add "$namespace"
  ip -n "$namespace" link set lo up
  ip -n "$namespace" address add 127.0.0.2/8 dev lo
  mungekey --create --keyfile "$1/munge.key"
  slurm munged --key-file="$1/munge.key" --socket="$1/munge.sock" --pid-file="$1/munge.pid" \
    --log-file="$1/munge.log" --seed-file="$1/munge.seed"
  slurm slurmctld
  for node in n1 n2; do # under one host name, ranks would try to share memory
    slurm unshare --uts sh -c "hostname $node; exec slurmd -N $node"
  done
}

stop_slurm() {
  unset OMPI_MCA_oob_tcp_if_include OMPI_MCA_btl_tcp_if_include
  [[ -e /run/netns/$namespace ]] || return 0
  ip netns pids "$namespace" | xargs -r kill -KILL || true
  ip netns delete "$namespace"
}
