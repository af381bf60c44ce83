import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.binaries import BuildUnavailableError, find_program

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support.cases", "tests.support.admission")


@pytest.fixture(autouse=True)
def isolate_from_ambient_cluster(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture(scope="session")
def require_program():
    def find_or_skip_program(name):
        try:
            return find_program(name)
        except BuildUnavailableError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    return find_or_skip_program
