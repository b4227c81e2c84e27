#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, and returns its status: with_slurm.sh COMMAND [ARGUMENT...]
#
# The cluster has its own network (loopback only), host name, mounts and process table, and keeps
# its key, socket and state in a temporary folder, so it cannot meet a Slurm that the machine runs.
# When the first process of that table ends, for whatever reason, the kernel kills all the others.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
UNAVAILABLE=77

isolated=(unshare --net --uts --mount --pid --fork --mount-proc --kill-child)

stop() {
    echo "$2" >&2
    exit "$1"
}

check_machine() {
    for program in slurmctld slurmd sbatch munged mungekey ip unshare setpriv; do
        command -v $program >/dev/null || stop $UNAVAILABLE \
            "$program is missing: install Debian's slurmctld, slurmd, slurm-client, munge and iproute2"
    done
    [ -d /etc/slurm ] || stop $UNAVAILABLE "this Slurm does not keep its config in /etc/slurm"
    [ "$(id -u)" = 0 ] && "${isolated[@]}" true 2>/dev/null ||
        stop $UNAVAILABLE "the test cluster needs root, with the right to make namespaces"
}

configure() {
    mkdir "$state"/{etc,controller,node}
    mungekey --create --keyfile "$state/munge.key"
    cat >"$state/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES
CONF
}

await() {
    for _ in {1..150}; do
        "$@" 2>/dev/null && return
        sleep 0.2
    done
    tail -n 20 "$state"/*.log >&2
    stop 1 "The test cluster did not start."
}

node_is_idle() { [ "$(sinfo --noheader --format %T)" = idle ]; }

start_cluster() {
    ip link set lo up
    # With 127.0.0.1 alone, the resolver reports no IPv4 address to Slurm.
    ip address add 127.0.0.2/8 dev lo
    hostname localhost
    # Snakemake's plugin drops SLURM_CONF, so the config has to be in its default place.
    mount --bind "$state/etc" /etc/slurm
    munged --foreground --key-file "$state/munge.key" --socket "$state/munge.socket" \
        --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" &>"$state/munged.log" &
    await test -S "$state/munge.socket"
    slurmctld -D &>"$state/slurmctld.log" &
    slurmd -D &>"$state/slurmd.log" &
    await node_is_idle
}

[ $# -gt 0 ] || stop 2 "usage: $0 COMMAND [ARGUMENT...]"
if [ "$1" = --inside ] && [ $$ = 1 ]; then
    state=$2
    start_cluster
    "${@:3}"
    exit
fi

check_machine
unset "${!SLURM_@}" "${!SBATCH_@}"
# Not under TMPDIR: munge wants a short path to its socket, which everyone may enter.
state=$(mktemp -d /tmp/slurm.XXXXXX)
chmod 755 "$state"
trap 'kill -KILL $(jobs -p) 2>/dev/null || true; rm -rf "$state"' EXIT
configure
# The death signal stops the cluster even if this script is killed before its trap can run.
setpriv --pdeathsig KILL "${isolated[@]}" bash "$0" --inside "$state" "$@" &
wait $!
