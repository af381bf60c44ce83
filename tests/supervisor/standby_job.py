"""Local supervisors whose command has the hook, and small installed packages that import at once."""

import json
import textwrap
from pathlib import Path

from rankwire.plugins.hook_source import build_hook_source
from tests.supervisor.pods import wait_until

# The parts of torch that the hook uses to find a training step.
TORCH_FILES = {
    "torch/__init__.py": "from .optim.optimizer import Optimizer",
    "torch/optim/__init__.py": "",
    "torch/optim/optimizer.py": """
        hooks = []
        register_optimizer_step_pre_hook = hooks.append

        class Optimizer:
            def __init__(self):
                pass

            def step(self):
                for hook in hooks:
                    hook(self)
    """,
    # `train` takes a step, saves its keywords, and raises once the file crash-ATTEMPT exists.
    "training.py": """
        import json, os, time
        import torch

        IMPORTER_PID = os.getpid()

        def train(**values):
            torch.Optimizer().step()
            attempt = os.environ["RANKWIRE_ATTEMPT"]
            path = f"{os.environ['POD']}/result-{attempt}-{os.environ.get('LOCAL_RANK', 0)}"
            with open(path + ".new", "w") as file:
                json.dump({"pid": os.getpid(), "is_warm": IMPORTER_PID != os.getpid(), **values}, file)
            os.rename(path + ".new", path)
            while not os.path.exists(f"{os.environ['POD']}/crash-{attempt}"):
                time.sleep(0.01)
            raise RuntimeError("injected crash")
    """,
}


class HookedJob:
    """A `pods.Job` whose interpreters load the hook, and find `packages` in a directory named site-packages."""

    def __init__(self, job, files, packages=()):
        self.job = job
        self.directory = job.directory
        self.attempt = 0
        self.write_files(files)
        self.write_files({f"site-packages/{name}": text for name, text in (TORCH_FILES | dict(packages)).items()})
        (self.directory / "hook").mkdir()
        (self.directory / "hook/sitecustomize.py").write_text(build_hook_source())
        self.env = {
            "PATH": f"{Path(job.python).parent}:/usr/bin:/bin",
            "PYTHONPATH": f"{self.directory}/hook:{self.directory}/site-packages",
            "RANKWIRE_HOOK_PYTORCH": "pod_count=1,checks_world=0",
        }
        self.edit_supervisor("standby_pool.py", "_RECORDING_END_SECONDS = 1.0", "_RECORDING_END_SECONDS = 0.05")

    @property
    def pod(self):
        return self.job.pods[0]

    def write_files(self, files):
        for name, text in files.items():
            path = self.directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))

    def edit_supervisor(self, file_name, old_text, new_text):
        path = self.directory / "restart" / file_name
        assert old_text in path.read_text()
        path.write_text(path.read_text().replace(old_text, new_text))

    def start_pods(self, **env):
        self.job.start_all_pods(env=self.env | env)

    def read_result(self, local_rank=0):
        """Wait for the current attempt's first step, and return what the script passed to `train`."""
        path = self.pod.directory / f"result-{self.attempt}-{local_rank}"
        try:
            wait_until(path.exists)
        except AssertionError as error:
            error.add_note(self.pod.read_file("err"))
            raise
        return json.loads(path.read_text())

    def wait_for_standbys(self, count=1):
        """Wait until the log has `count` lines about the outcome of a standby's preparation."""
        wait_until(lambda: len(self.list_log_lines("standby for")) >= count)

    def crash_attempt(self):
        (self.pod.directory / f"crash-{self.attempt}").touch()
        self.attempt += 1

    def run_two_attempts(self, between=lambda: None):
        """Return the results of a cold attempt and of the next one. Call `between` when the standby is prepared."""
        self.start_pods()
        first_result = self.read_result()
        self.wait_for_standbys()
        between()
        self.crash_attempt()
        return first_result, self.read_result()

    def list_log_lines(self, text):
        return [line for line in self.pod.read_file("err").splitlines() if line.startswith("rankwire") and text in line]
