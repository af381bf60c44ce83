import functools
import sys
from pathlib import Path

import pytest

from tests.inprocess.local_pod import LocalPod


@pytest.fixture
def create_pod(tmp_path, require_program):
    """Return a factory for pods that run on Python 3.8, the oldest supported version."""
    return functools.partial(LocalPod, tmp_path, require_program("python3.8"))


@pytest.fixture(params=["oldest", "newest"])
def python(request, require_program):
    return require_program("python3.8") if request.param == "oldest" else Path(sys.executable)


@pytest.fixture
def write_files(tmp_path):
    """Return a function that writes executable files, given by relative path, to the pod's working directory."""

    def write_executable_files(files):
        for name, text in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)

    return write_executable_files
