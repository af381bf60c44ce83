"""The cases in tests/cases/, admitted without a cluster."""

import pytest

from tests.support.admission import RefusedError, admit_pod, build_pods
from tests.support.cases import CASES, assert_pods_match, assert_refusal_matches, create_case_objects

# Cases with a `namespace` need a real controller or namespace, and run only in tests/cluster/.
OFFLINE_CASES = [case for case in CASES if "namespace" not in case]


def admit_case_pods(case):
    objects = create_case_objects(case, lambda body: body | {"metadata": {"uid": "uid", **body["metadata"]}})
    return [admit_pod(pod, *objects) for workload in objects for pod in build_pods(workload)]


@pytest.mark.parametrize("case", OFFLINE_CASES, ids=lambda case: case["case"])
def test_case_gives_expected_pods_or_refusal(case):
    if "refused" in case:
        with pytest.raises(RefusedError) as refusal:
            admit_case_pods(case)
        assert_refusal_matches(case, str(refusal.value))
    else:
        assert_pods_match(case, admit_case_pods(case))
