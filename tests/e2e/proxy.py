"""An API client for the cluster of RANKWIRE_E2E_KUBECONFIG."""

import contextlib
import subprocess

import httpx

from tests.e2e.cluster import get_setting
from tests.support.api import Api, wait_until


@contextlib.contextmanager
def connect_to_cluster(directory):
    """Yield an `Api` that uses `kubectl proxy`, which supports any authentication, on a socket in `directory`."""
    socket_path = directory / "socket"
    command = ["kubectl", "--kubeconfig", get_setting("KUBECONFIG"), "proxy", f"--unix-socket={socket_path}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as proxy:
        try:
            wait_until(socket_path.exists)
            transport = httpx.HTTPTransport(uds=str(socket_path))
            yield Api(httpx.Client(transport=transport, base_url="http://localhost", timeout=60))
        finally:
            proxy.terminate()
