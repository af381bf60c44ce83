import pytest

from tests.e2e.cluster import install_rankwire, print_diagnostics
from tests.e2e.proxy import connect_to_cluster


def pytest_collection_modifyitems(items):
    """Run test_upgrade.py first, so that its first test has no installation to remove."""
    items.sort(key=lambda item: item.path.name != "test_upgrade.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Print the state of a failed test's namespace, before the fixtures delete it."""
    try:
        return (yield)
    except Exception:
        if "api" in item.funcargs:
            print_diagnostics(item.funcargs["api"])
        raise


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with connect_to_cluster(tmp_path_factory.mktemp("proxy")) as api:
        yield api


@pytest.fixture(scope="session")
def installation(cluster):
    install_rankwire(cluster)


@pytest.fixture
def api(cluster, installation):
    namespaced_api = cluster.create_namespace()
    yield namespaced_api
    for kind in ("Job", "StatefulSet", "Pod"):  # frees the CPUs sooner than namespace deletion does
        namespaced_api.delete(kind)
    cluster.delete("Namespace", namespaced_api.namespace)
