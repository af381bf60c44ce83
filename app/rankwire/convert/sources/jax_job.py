"""Parses Kubeflow's JAXJob."""

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import TrainingJob
from rankwire.convert.sources.kubeflow import (
    KUBEFLOW,
    NamedPort,
    build_kubeflow_predicate,
    build_port_flags,
    get_port,
    parse_common_spec,
)
from rankwire.convert.sources.source import Source, create_job
from rankwire.kube.pod import Json

_PORT = NamedPort("jaxjob-port", 6666)


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`, preserving the four operator variables that scripts pass to `jax.distributed.initialize`."""
    job, spec = create_job(manifest, KUBEFLOW)
    parse_common_spec(job, spec, key="jaxReplicaSpecs", default_restart_policy="Never", replica_types=("worker",))
    [worker] = job.tasks
    worker.plugins = {"jax": build_port_flags(job, _PORT)}
    worker.preserve_env(
        PYTHONUNBUFFERED="1",
        COORDINATOR_ADDRESS=f"{job.name}-worker-0",
        COORDINATOR_PORT=str(get_port(worker, _PORT)),
        NUM_PROCESSES=str(worker.pod_count),
        PROCESS_ID="$(JAX_PROCESS_ID)",
    )
    spec.report_unread_fields()
    return job


SOURCE = Source("JAXJob", build_kubeflow_predicate("JAXJob"), parse_job)
