"""A PyTorch job under `restart` whose script and files are in a directory that the test shares with the pods."""

import shutil

from rankwire.status.stored import SUPERVISOR_KEY
from rankwire.supervisor.status import parse_status
from tests.e2e.cluster import read_pod_log
from tests.e2e.workloads import build_env, configure_pod_spec, mount_shared_directory
from tests.support.manifests import build_job

_OFFLINE_ENV = frozendict(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")


class SharedJob:
    """`size` pods that run `command`. `script` is copied to `directory`, which names the job and is at /shared."""

    def __init__(self, api, directory, script, command, *, size=2, flags="", env=frozendict(), resources=frozendict()):
        self.directory = directory
        self.name = directory.name
        self._api = api
        self._size = size
        directory.mkdir(exist_ok=True)
        shutil.copy(script, directory)
        container = {"name": "main", "command": command, "env": build_env(_OFFLINE_ENV | env)}
        pod = configure_pod_spec({"containers": [container | {"resources": dict(resources)}]})
        plugins = f"{{pytorch: [], restart: [{flags}]}}"
        api.create(build_job(self.name, size, mount_shared_directory(pod, directory), plugins=plugins))

    def read_status(self):
        """Return the stored `SupervisorStatus`, and assert that there is one."""
        config_map = self._api.get("ConfigMap", f"{self.name}-status")
        assert config_map
        return parse_status(config_map["data"][SUPERVISOR_KEY])

    def get_pod(self, index):
        return self._api.wait_for_pods(self._size, 120, labelSelector=f"app={self.name}")[f"{self.name}-{index}"]

    def read_log(self, index):
        return read_pod_log(self._api, self.get_pod(index))
