"""The shell scripts that the mpi plugin runs in users' images. They need only a POSIX shell and OpenSSH."""

DIRECTORY = "/etc/rankwire/mpi"
# The mount path of the job's ConfigMap in a launcher that generates the files in DIRECTORY.
DEFAULTS_DIRECTORY = "/etc/rankwire/mpi-defaults"
SLOTS_DIRECTORY = "/etc/rankwire/mpi-worker"

# Hydra's proxies connect back to the launcher's unqualified hostname, which other pods cannot resolve; use its IP.
HYDRA_SSH = """\
#!/bin/sh
for word; do
  shift
  case $previous in
    --control-port) word="$RANKWIRE_POD_IP:${word##*:}" ;;
    --upstream-host) word=$RANKWIRE_POD_IP ;;
  esac
  set -- "$@" "$word"
  previous=$word
done
exec ssh "$@"
"""

# The first line of WAIT_FOR_WORKERS. It identifies a command that already has the script.
WAIT_HEADER = "# rankwire: wait for the workers\n"
# Arguments: this pod's address, the ConfigMap's directory, the timeout in seconds, and the command to run.
# The script queries each worker for its slot count, because the ConfigMap may be older than the worker.
WAIT_FOR_WORKERS = f"""{WAIT_HEADER}\
deadline=$(($(date +%s) + $3)) interval=0.1 hosts= min_slots= query='cat {SLOTS_DIRECTORY}/slots; true'
command -v ssh >/dev/null || {{ echo "mpi needs an ssh client in this image"; exit 1; }}
while read -r host slots; do
  if [ "$host" = "$1" ]; then output=$(sh -c "$query" 2>&1); else
    until output=$(ssh -n -o BatchMode=yes -o ConnectTimeout=10 "$host" "$query" 2>&1); do
      [ "$(date +%s)" -lt "$deadline" ] || {{ echo "$host did not answer within $3 s: $output"; exit 1; }}
      [ "$output" = "$last_output" ] || echo "waiting for $host: $output"
      last_output=$output
      sleep $interval 2>/dev/null || sleep 1
      [ $((deadline - $(date +%s))) -gt $(($3 - 5)) ] || interval=1
    done
  fi
  case $output in *slots=[1-9]*) slots=$output ;; esac
  slots=${{slots##*slots=}}
  slots=${{slots%%[!0-9]*}}
  hosts="$hosts $host $slots"
  [ "${{min_slots:-$slots}}" -lt "$slots" ] || min_slots=$slots
done <"$2/hostfile"
if [ "$2" != {DIRECTORY} ]; then
  printf '%s slots=%s\\n' $hosts >{DIRECTORY}/hostfile && printf '%s:%s\\n' $hosts >{DIRECTORY}/hydra-hosts &&
    cp -f "$2/hydra-ssh" {DIRECTORY} || exit
fi
export I_MPI_PERHOST="${{I_MPI_PERHOST:-$min_slots}}"
shift 3
exec "$@"
"""

# Arguments: the path of the job's private key, and the port or "". A copy of the key with mode 600 is the host key.
# An SSH session inherits the container's environment, as the launcher's local processes do.
_START_SSHD = """\
start() {
  sshd=$(PATH=$PATH:/usr/sbin:/usr/local/sbin; command -v sshd) || { echo "mpi needs sshd in this image"; exit 1; }
  mkdir -p /run/sshd 2>/dev/null
  sshd_dir=$(mktemp -d 2>/dev/null || mktemp -d /dev/shm/sshd.XXXXXX) || exit
  (umask 077; cat "$key" >"$sshd_dir/key"; export -p >"$sshd_dir/env") || exit
  login="exec sh -c '. $sshd_dir/env; eval \\"\\${SSH_ORIGINAL_COMMAND:-sh}\\"'"
  exec "$sshd" -D -e ${port:+-p "$port"} -h "$sshd_dir/key" -o PidFile=none -o LogLevel=ERROR -o "ForceCommand=$login"
}
key=$1 port=$2
"""
# For a worker: runs sshd instead of the command in the remaining arguments. The script never exits with code 0.
# sshd does so on SIGTERM, and a Job would then count an evicted worker as completed and not replace it.
RUN_SSHD = f"""\
# rankwire: run sshd in place of what follows
{_START_SSHD}trap 'kill $! 2>/dev/null; exit 143' TERM INT QUIT
start &
wait $! || exit
exit 143
"""
# For a launcher that is also a worker: runs sshd alongside the command, because some MPI implementations connect to
# the local host over SSH. The third argument is this pod's address, and the command follows.
RUN_BESIDE_SSHD = f"""\
# rankwire: run sshd beside what follows
{_START_SSHD}start &
tries=100
until [ $tries = 0 ] || ! kill -0 $! 2>/dev/null || ssh -n -o BatchMode=yes "$3" true 2>/dev/null; do
  tries=$((tries - 1))
  sleep 0.1 2>/dev/null || sleep 1
done
shift 3
exec "$@"
"""
