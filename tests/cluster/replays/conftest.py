"""A second control plane, in which recordings replace the Job and StatefulSet controllers."""

import pytest

from tests.support.control_plane import ControlPlane
from tests.support.recordings import Replay


@pytest.fixture(scope="session")
def plane(require_program, tmp_path_factory):
    require_program("kube-apiserver")
    with ControlPlane(tmp_path_factory.mktemp("replays"), without=("job", "statefulset")) as control_plane:
        control_plane.install_rbac()
        yield control_plane


@pytest.fixture(scope="session")
def webhook(plane):
    """Serve only /mutate, because /validate refuses some of the recorded workloads."""
    with plane.run_mutating_webhook() as server:
        yield server


@pytest.fixture
def start_replay(api):
    """Return a function that replays the recording `name` up to `step` in the test's namespace."""
    return lambda name, step, **options: Replay(api, name).advance_to(step, **options)
