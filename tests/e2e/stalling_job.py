"""A job of stalling.py, and the requests that make one of its ranks stall."""

import contextlib
import time
from pathlib import Path

from tests.e2e.shared_job import SharedJob
from tests.support.api import wait_until

SCRIPT = Path(__file__).with_name("stalling.py")


class StallingJob(SharedJob):
    """A job of stalling.py."""

    def __init__(self, api, directory, *, process_count=1, **options):
        launcher = ["python"] if process_count == 1 else ["torchrun", f"--nproc-per-node={process_count}"]
        super().__init__(api, directory, SCRIPT, [*launcher, f"/shared/{SCRIPT.name}"], **options)

    def wait_for_steps(self):
        """Wait until the job has logged 15 more steps, which includes one at which it reads a request."""
        step_count = wait_until(lambda: self.read_log(0), 300).count("step=")
        wait_until(lambda: self.read_log(0).count("step=") >= step_count + 15, 600, interval=1)


@contextlib.contextmanager
def request_action(directory, rank, action):
    directory.mkdir(exist_ok=True)
    (directory / "request").write_text(f"{time.time_ns()} {rank} {action}")
    try:
        yield
    finally:
        (directory / "request").unlink()


def find_marked_line(action):
    [line_number] = (
        number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1) if line.endswith(f"# line: {action}")
    )
    return f"/shared/{SCRIPT.name}:{line_number}"
