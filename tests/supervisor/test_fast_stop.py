"""After a trainer's uncaught exception the peers stop at once, and nothing that the process would have done is lost."""

import gzip
import socket
from types import SimpleNamespace

import pytest

from rankwire.inprocess import store_hook
from tests.supervisor.pods import wait_until
from tests.supervisor.standby_job import HookedJob

# The exit handler ends only when the test has created the file "finish".
SLOW_EXIT_SCRIPT = """
    import atexit, gzip, os, time
    import training

    @atexit.register
    def finish():
        print("in the exit handler", flush=True)
        while not os.path.exists("finish"):
            time.sleep(0.01)
        print("the exit handler has finished")
        if "EXIT_CODE" in os.environ:
            os._exit(int(os.environ["EXIT_CODE"]))

    if os.environ["RANK"] + os.environ["RANKWIRE_ATTEMPT"] == "00":
        files = [open("plain", "w"), gzip.open("compressed", "wt")]
        for file in files:
            file.write("buffered text")
    training.train()
"""
# Stands for torchrun, which starts its worker again after a failure if --max-restarts is set.
LAUNCHER_SCRIPT = """
    import os, subprocess, sys

    sys.exit(subprocess.call([sys.executable, "train.py"], env=dict(os.environ, TORCHELASTIC_MAX_RESTARTS=sys.argv[1])))
"""


def crash_first_rank(create_job, command, *, env=(), **settings):
    files = {"train.py": SLOW_EXIT_SCRIPT, "torchrun": LAUNCHER_SCRIPT}
    job = HookedJob(create_job(2, command, stop_timeout=0, **settings), files)
    job.start_pods(**dict(env))
    job.read_result()
    job.crash_attempt()
    wait_until(lambda: "in the exit handler" in job.pod.read_file("out"))
    return job


@pytest.mark.parametrize("command", ["exec python3.8 train.py", "exec python3.8 ./torchrun 0"])
def test_peers_stop_while_the_failed_trainer_runs_its_exit_handlers(create_job, command):
    job = crash_first_rank(create_job, command)
    [event] = wait_until(job.job.pods[1].read_events)
    assert (event.failure.rank, event.failure.exit_code) == (0, 1)
    wait_until(lambda: job.job.pods[1].list_pids() == [job.job.pods[1].process.pid])
    (job.directory / "finish").touch()
    job.read_result()
    assert "the exit handler has finished" in job.pod.read_file("out")
    assert (job.directory / "plain").read_text() == "buffered text"
    assert gzip.decompress((job.directory / "compressed").read_bytes()) == b"buffered text"


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("python3.8 train.py; exit $?", {}),
        ("exec python3.8 ./torchrun 1", {}),
        ("exec python3.8 train.py", {"fail_on": (42,)}),
    ],
)
def test_command_that_may_exit_otherwise_decides_the_failure(create_job, command, settings):
    job = crash_first_rank(create_job, command, env={"EXIT_CODE": "42"}, **settings)
    (job.directory / "finish").touch()
    assert wait_until(job.pod.read_events)[0].failure.exit_code == 42


@pytest.mark.parametrize(("target", "expected_text"), [("open('table', 'w')", "footer"), ("sys.stdout", "")])
def test_modules_are_torn_down_only_if_a_file_is_open_for_writing(create_job, target, expected_text):
    script = f"""
        import sys, torch

        class Writer:
            file = {target}

            def __del__(self):
                self.file.write("footer")
                self.file.flush()

        writer = Writer()
        raise RuntimeError
    """
    job = HookedJob(create_job(1, "python3.8 train.py", max_restarts=0), {"train.py": script, "table": ""})
    job.start_pods()
    assert job.pod.wait_for_exit() == 1
    assert (job.directory / "table").read_text() + job.pod.read_file("out") == expected_text


def test_restarted_torchrun_joins_once_the_store_listens(monkeypatch):
    class StaticTCPRendezvous(SimpleNamespace):
        def next_rendezvous(self):
            socket.create_connection((self.master_addr, self.master_port)).close()
            return "joined"

    with socket.socket() as store:
        store.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RANKWIRE_ATTEMPT", "1")
        monkeypatch.setattr(store_hook, "time", SimpleNamespace(monotonic=float, sleep=lambda _: store.listen()))
        store_hook.wait_for_store(SimpleNamespace(StaticTCPRendezvous=StaticTCPRendezvous))
        rendezvous = StaticTCPRendezvous(rank=1, master_addr="127.0.0.1", master_port=store.getsockname()[1])
        assert rendezvous.next_rendezvous() == "joined"
