import contextlib

import pytest

from tests.supervisor.pods import Job


@pytest.fixture
def create_job(tmp_path, require_program):
    """Yield a factory for jobs that run on Python 3.8, the oldest supported version. tests/e2e uses a newer one."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **settings: stack.enter_context(
            Job(tmp_path, require_program("python3.8"), *args, **settings)
        )
