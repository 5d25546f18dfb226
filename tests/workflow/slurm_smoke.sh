#!/usr/bin/env bash
# Run the smoke config through a real one-machine Slurm, and compare its tables with those of a local run.
#
#   sudo env "PATH=$PWD/.venv/bin:$PATH" tests/workflow/slurm_smoke.sh [snakemake targets and options]
#
# Needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. Everything runs in private namespaces:
# the only network is loopback, the host's Slurm config is untouched, and the daemons end with the script.
set -euo pipefail

if [[ $$ != 1 ]]; then
    scratch_directory=$(mktemp -d)
    unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" "$scratch_directory" "$@" || {
        echo "Failed. The logs are in $scratch_directory." >&2
        exit 1
    }
    rm -r "$scratch_directory"
    exit
fi

scratch_directory=$1
shift
(($# > 0)) || set -- all simulations
repository=$(cd "$(dirname "$0")/../.." && pwd)
chmod 755 "$scratch_directory"
mkdir "$scratch_directory"/{etc,state,spool,munge,local,cluster}

hostname localhost
ip link set lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mungekey --create --keyfile="$scratch_directory/munge/key"
munged --key-file="$scratch_directory/munge/key" --socket="$scratch_directory/munge/socket" \
    --pid-file="$scratch_directory/munge/pid" --log-file="$scratch_directory/munge/log" \
    --seed-file="$scratch_directory/munge/seed"

# The node declares 4 CPUs and 16 GB regardless of the hardware, so that a group of 4 small jobs fits.
cat >"$scratch_directory/etc/slurm.conf" <<CONF
ClusterName=smoke
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch_directory/munge/socket
StateSaveLocation=$scratch_directory/state
SlurmdSpoolDir=$scratch_directory/spool
SlurmctldPidFile=$scratch_directory/slurmctld.pid
SlurmdPidFile=$scratch_directory/slurmd.pid
SlurmctldLogFile=$scratch_directory/slurmctld.log
SlurmdLogFile=$scratch_directory/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=smoke Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF
# The executor plugin drops SLURM_CONF from the environment, so the file must appear at the default path.
mount --bind "$scratch_directory/etc" /etc/slurm
slurmctld
slurmd
timeout 60 srun true

run_smoke() {
    snakemake "$@" --snakefile "$repository/Snakefile" --configfile "$repository/config/smoke.yaml"
}
# With this MinJobAge a short wait is safe.
(cd "$scratch_directory/cluster" && run_smoke "$@" --profile "$repository/profiles/slurm" --cores 4 \
    --slurm-init-seconds-before-status-checks 5 --seconds-between-status-checks 5)
(cd "$scratch_directory/local" && run_smoke "$@" --quiet all)

list_checksums() {
    cd "$scratch_directory/$1/results-smoke"
    # A simulation's times differ on every run. They have their own tables, rows of other tables, and a column.
    find . -path ./work -prune -o -path ./downloads -prune -o -name 'fit_seconds.*' -o -name replicates.csv -o \
        -regex '.*\.\(csv\|md\|tex\)' -print | sort | while read -r file; do
        echo "$file $(grep -v ,fit_seconds, "$file" | sha256sum)"
    done
}
diff <(list_checksums local) <(list_checksums cluster)
file_count=$(list_checksums cluster | wc -l)
job_count=$(($(squeue --noheader --states=completed | wc -l) - 1))
((file_count > 0 && job_count > 0))
echo "$job_count Slurm jobs made $file_count table files, each identical to the local run's."
