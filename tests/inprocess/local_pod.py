"""The main container of an admitted pod, run as a local process with its real wrapper, variables and hook file."""

import contextlib
import json
import os
import socket
import subprocess

from rankwire.inprocess import HOOK_DIRECTORY
from tests.admission.pods import admit_workload_pod, expand_command_words
from tests.support.api import get_env


class LocalPod:
    """One pod of a job. It runs in `directory`, with the directory of the interpreter `python` first in PATH."""

    def __init__(self, directory, python, command, *, plugins="pytorch", **options):
        pod = admit_workload_pod(command, plugins=plugins, **options)
        container = pod["spec"]["containers"][0]
        hook_directory = directory / "hook"
        hook_directory.mkdir(exist_ok=True)
        if source := pod["metadata"]["annotations"].get("files.rankwire.io/hook"):
            [volume] = (volume for volume in pod["spec"]["volumes"] if volume["name"] == "rankwire-hook")
            for item in volume["downwardAPI"]["items"]:
                (hook_directory / item["path"]).parent.mkdir(parents=True, exist_ok=True)
                (hook_directory / item["path"]).write_text(source)
        self.directory = directory
        self.command = [word.replace(HOOK_DIRECTORY, str(hook_directory)) for word in expand_command_words(container)]
        self.env = get_env(container) | {
            "PATH": f"{python.parent}:/usr/bin:/bin",
            "PYTHONDONTWRITEBYTECODE": "1",  # the hook's volume is read-only
            "RANKWIRE_HOOK_DEBUG": "1",
        }

    def run(self, **env):
        """Run the container to completion. `env` stands for the image's variables."""
        return subprocess.run(
            self.command, env=env | self.env, cwd=self.directory, capture_output=True, text=True, timeout=120
        )

    def run_supervised(self, **env):
        """Run the container with a socket like the supervisor's, and return the result and the received events."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
            directory_fd = os.open(self.directory, os.O_RDONLY)
            path = f"/proc/{os.getpid()}/fd/{directory_fd}/events"  # a socket's path is limited to 108 bytes
            try:
                receiver.bind(path)
                result = self.run(RANKWIRE_EVENT_SOCKET=path, **env)
            finally:
                os.close(directory_fd)
            events = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    events.append(json.loads(receiver.recv(8192, socket.MSG_DONTWAIT)))
        return result, events
