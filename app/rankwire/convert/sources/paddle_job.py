"""Parses Kubeflow's PaddleJob."""

from rankwire.convert.inputs import InputIndex
from rankwire.convert.job import TrainingJob
from rankwire.convert.sources.kubeflow import (
    KUBEFLOW,
    NamedPort,
    build_kubeflow_predicate,
    build_port_flags,
    parse_common_spec,
)
from rankwire.convert.sources.source import Source, create_job
from rankwire.kube.pod import Json

_PORT = NamedPort("master", 36543)


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest` as a collective job if it has only workers. Master pods are parameter servers."""
    job, spec = create_job(manifest, KUBEFLOW)
    parse_common_spec(
        job, spec, key="paddleReplicaSpecs", default_restart_policy="OnFailure", replica_types=("master", "worker")
    )
    for task in job.tasks:
        task.plugins = {"paddle": build_port_flags(job, _PORT)}
        task.overridden_env |= {"PADDLE_MASTER", "PADDLE_NNODES", "PADDLE_JOB_ID"}
        task.preserve_env(PYTHONUNBUFFERED="1")
        if task.name == "master":
            task.preserve_env(PADDLE_SERVER_NUM="1")
        elif job.find_task("master"):
            task.preserve_env(PADDLE_TRAINER_NUM="1")
    spec.report_unread_fields()
    return job


SOURCE = Source("PaddleJob", build_kubeflow_predicate("PaddleJob"), parse_job)
