"""Soak test of real supervisors under random faults, including simultaneous faults and faults during a restart."""

import contextlib
import os
import random
import signal
import time
from typing import NamedTuple

import pytest

from tests.supervisor.pods import wait_until
from tests.supervisor.standby_job import HookedJob

FAULT_COUNT = int(os.environ.get("SOAK_FAULTS", "40"))  # `make soak` sets 200
POD_COUNT = 4

# Every process of an attempt holds that attempt's lock file, so another attempt can detect an overlap.
COMMAND = """
exec 9>>attempt-$RANKWIRE_ATTEMPT.lock; flock -s 9
for other in $(seq $((RANKWIRE_ATTEMPT - 2)) $((RANKWIRE_ATTEMPT + 1))); do
  [ $other = $RANKWIRE_ATTEMPT ] || [ ! -e attempt-$other.lock ] && continue
  flock checking.lock flock -n -E 42 attempt-$other.lock true
  [ $? = 42 ] && echo "$other and $RANKWIRE_ATTEMPT" >>overlaps
done
[ -e done ] && exit 0
(setsid sleep 600 &)
[ $(((RANKWIRE_ATTEMPT + RANK) % 16)) = 0 ] && trap '' TERM
sleep 600 &
echo $RANKWIRE_ATTEMPT $$ >$POD/new; mv $POD/new $POD/running
wait
"""


# The same with standbys. The trainer inherits the attempt's lock, and the random faults kill its shell or its relay.
STANDBY_COMMAND = COMMAND.partition("sleep 600 &\necho")[0] + (
    "python3.8 train.py &\n"
    "until [ -e $POD/result-$RANKWIRE_ATTEMPT-0 ]; do sleep 0.02; done\n"
    "echo $RANKWIRE_ATTEMPT $((RANKWIRE_ATTEMPT % 2 ? $! : $$)) >$POD/new; mv $POD/new $POD/running\n"
    "wait $!"
)


class RunningCommand(NamedTuple):
    attempt: int
    pid: int


def find_running_command(pod):
    """Return the command that `pod` last started, or None if that command is not running."""
    with contextlib.suppress(FileNotFoundError):
        attempt, pid = map(int, pod.read_file("running").split())
        if pid in pod.list_pids():
            return RunningCommand(attempt, pid)
    return None


def wait_for_next_attempt(job, last_attempt):
    """Wait until all pods run the same attempt, later than `last_attempt`, and return its number."""

    def find_common_attempts():
        attempts = {command.attempt if command else -1 for command in map(find_running_command, job.pods.values())}
        return len(attempts) == 1 and min(attempts) > last_attempt and attempts

    return wait_until(find_common_attempts).pop()


def inject_fault(job, rng, env):
    """Inject a random fault into a random pod, and return whether the fault had a target."""
    rank = rng.randrange(POD_COUNT)
    pod = job.pods[rank]
    fault = rng.choice(["crash"] * 4 + ["kill", "restart", "delete"])
    if fault == "crash":
        if command := find_running_command(pod):
            with contextlib.suppress(ProcessLookupError):
                os.kill(command.pid, signal.SIGKILL)
        return bool(command)
    if fault == "delete":
        pod.process.terminate()
        time.sleep(0.05)
    pod.kill_container()
    # Replacing every pod would reset the restart count, so the last rank is only restarted in place.
    job.start_pod(rank, pod.name if fault == "restart" or rank == POD_COUNT - 1 else None, env=env)
    return True


@pytest.mark.parametrize("has_standbys", [False, True])
def test_random_faults_cause_no_hang_overlap_or_leaked_process(create_job, has_standbys):
    rng = random.Random(0)
    injected_count = 0
    last_attempt = -1
    settings = {"max_restarts": 10 * FAULT_COUNT, "stop_timeout": 0.1, "silence_timeout": 1}
    job = create_job(POD_COUNT, STANDBY_COMMAND if has_standbys else COMMAND, has_standbys=has_standbys, **settings)
    env = HookedJob(job, {"train.py": "import training; training.train()"}).env if has_standbys else {}
    job.start_all_pods(env=env)
    if has_standbys:
        wait_until(lambda: all("is ready" in pod.read_file("err") for pod in job.all_pods))
    while injected_count < (FAULT_COUNT // 4 if has_standbys else FAULT_COUNT):
        last_attempt = wait_for_next_attempt(job, last_attempt)
        for _ in range(rng.randint(1, 5)):
            injected_count += inject_fault(job, rng, env)
            time.sleep(rng.choice([0, 0, 0.02, 0.05, 0.1]))
    wait_for_next_attempt(job, last_attempt)
    job.pods[1].kill_container()
    (job.directory / "done").touch()
    job.start_pod(1, env=env)
    assert job.wait_for_exit_codes() == [0] * POD_COUNT
    assert not (job.directory / "overlaps").exists()
    assert any("warm start" in pod.read_file("err") for pod in job.all_pods) == has_standbys
    assert [*pod.list_pids() for pod in job.all_pods] == []
