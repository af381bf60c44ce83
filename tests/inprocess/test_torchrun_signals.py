"""The order of torchrun's signals, against a stub of its process context. tests/e2e runs the real torchrun."""

import pytest

ELASTIC_STUB = {
    "torch/distributed/elastic/multiprocessing/api.py": """
import os, subprocess
class SubprocessContext:
    def __init__(self, command):
        self.process = subprocess.Popen(command, start_new_session=True, stdout=subprocess.PIPE, text=True)
    def _close(self, death_sig):
        os.killpg(self.process.pid, death_sig)
        self.process.wait()
""",
    # The output ends only when every process in the worker's group has exited.
    "agent.py": """
import signal, sys
from torch.distributed.elastic.multiprocessing.api import SubprocessContext
context = SubprocessContext(sys.argv[1:])
context.process.stdout.readline()
context._close(signal.SIGTERM)
print(context.process.stdout.read(), end="")
""",
    "trainer.py": """
import signal, subprocess, sys, time
loader = subprocess.Popen(["sleep", "1000"])
def save(*_):
    time.sleep(0.2)
    sys.exit(print("saved" if loader.poll() is None else "lost"))
signal.signal(signal.SIGTERM, save)
print("ready", flush=True)
time.sleep(1000)
""",
    "trap.sh": "trap 'echo trapped' TERM; sh -c 'echo ready; exec sleep 1000'",
}


@pytest.mark.parametrize(("worker", "expected_line"), [("python trainer.py", "saved"), ("sh trap.sh", "trapped")])
def test_only_python_worker_with_handler_is_signalled_before_its_group(create_pod, write_files, worker, expected_line):
    write_files(ELASTIC_STUB)
    assert expected_line in create_pod(f"python agent.py {worker}").run().stdout.split()
