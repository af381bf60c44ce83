"""The process count that torchrun receives for each kind of accelerator resource."""

import pytest

from tests.admission.pods import build_gpu_resources, get_main_container, get_warnings
from tests.support.api import get_env

TORCHRUN = {"command": ["torchrun", "t.py"]}


def get_nproc_per_node(resources):
    """Return PET_NPROC_PER_NODE for a torchrun container with `resources`."""
    return get_env(get_main_container(TORCHRUN | {"resources": resources}))["PET_NPROC_PER_NODE"]


def has_nproc_warning(resources):
    """Return whether a torchrun container with `resources` causes a warning that names --nproc-per-node."""
    return "--nproc-per-node" in get_warnings(TORCHRUN | {"resources": resources})


@pytest.mark.parametrize(
    "name",
    [
        *("nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb", "nvidia.com/GH100_H100_SXM5_80GB"),
        *("amd.com/gpu", "amd.com/cpx_nps4", "gpu.intel.com/i915", "gpu.intel.com/xe", "habana.ai/gaudi"),
        *("huawei.com/Ascend910", "huawei.com/Ascend310P-2c", "aws.amazon.com/neuroncore", "volcano.sh/vgpu-number"),
        *("deviceclass.resource.kubernetes.io/gpu.nvidia.com", "koordinator.sh/gpu.shared", "example.com/gpu"),
    ],
)
def test_process_count_equals_device_count(name):
    resources = {"limits": {name: "8", "cpu": "64", "vpc.amazonaws.com/efa": 32}}
    assert get_nproc_per_node(resources) == "8"
    assert not has_nproc_warning(resources)


@pytest.mark.parametrize(
    ("resources", "expected_nproc", "expects_warning"),
    [
        ({"requests": {"nvidia.com/gpu": 2}, "limits": {"nvidia.com/gpu": "2000m"}}, "2", False),
        ({"limits": {"nvidia.com/gpu": 0}}, "1", False),
        ({"limits": {"koordinator.sh/gpu": 100}}, "1", False),
        ({"limits": {"koordinator.sh/gpu": "400"}}, "4", False),
        ({"limits": {"nvidia.com/gpu": 2, "nvidia.com/gpumem": "3k", "nvidia.com/gpucores": 50}}, "2", False),
        ({"limits": {"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": 3000}}, "1", False),
        ({"limits": {"huawei.com/Ascend910B": 2, "huawei.com/Ascend910B-memory": 2000}}, "2", False),
        ({"limits": {"aliyun.com/gpu-mem": 16}}, "auto", False),
        ({"limits": {"rdma/hca": 4, "nvidia.com/hostdev": 8, "nvidia.com/mlnxnics": 8}}, "1", False),
        ({"limits": {"aws.amazon.com/neuron": 8}}, "8", True),
        ({"claims": [{"name": "gpus"}, {"name": "rdma"}]}, "auto", False),
        ({"claims": [{"name": "rdma-nic"}, {"name": "imex-channel"}]}, "1", False),
        ({"claims": [{"name": "mine"}]}, "auto", True),
        ({"claims": [{"name": "gpu-nic"}]}, "auto", False),
        ({"claims": [{"name": "gpu-nic", "request": "nic"}]}, "1", False),
        ({"claims": [{"name": "resnet-gpus"}]}, "auto", False),
        ({"claims": [{"name": "resnet"}]}, "auto", True),
        ({"limits": {"huawei.com/ascend-1980": 8}}, "8", False),
        ({"limits": {"nvidia.com/gb200": 8}}, "8", False),
        ({"limits": {"example.com/x100": 8}}, "1", True),
    ],
)
def test_process_count_excludes_memory_percentages_and_nics(resources, expected_nproc, expects_warning):
    assert get_nproc_per_node(resources) == expected_nproc
    assert has_nproc_warning(resources) == expects_warning


def test_nproc_flag_suppresses_warning_for_unknown_device_count():
    main = TORCHRUN | build_gpu_resources(8, "aws.amazon.com/neuron")
    assert get_warnings(main, plugins="{pytorch: [--nproc-per-node=16]}") == ""


def test_nproc_flag_accepts_device_type():
    container = get_main_container(
        TORCHRUN | build_gpu_resources(8, "huawei.com/Ascend910"), plugins="{pytorch: [--nproc-per-node=npu]}"
    )
    assert get_env(container)["PET_NPROC_PER_NODE"] == "npu"
