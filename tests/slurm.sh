#!/bin/sh
# Runs a command beside a one-node Slurm. Call it as root under `unshare --net --uts`: its daemons
# listen on every interface, and that namespace has loopback alone.
set -eu
state=$(mktemp -d)
chmod 755 "$state"
# The daemons write their state as they end, so the first removal can find new files.
trap 'kill $(cat "$state"/*.pid) || true; rm -rf "$state" || { sleep 3; rm -rf "$state"; }' EXIT
hostname localhost
ip link set lo up
# The resolver finds no name while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
head -c 1024 /dev/urandom >"$state/key"
chmod 600 "$state/key"
munged --force --key-file "$state/key" --socket "$state/munge" --pid-file "$state/munge.pid" \
    --log-file "$state/munge.log" --seed-file "$state/seed"
export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$state/munge
SlurmUser=root
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc=$PWD/slurm-jobs.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
slurmctld
slurmd
"$@"
