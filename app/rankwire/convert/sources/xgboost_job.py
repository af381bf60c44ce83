"""Parses Kubeflow's XGBoostJob, which LightGBM jobs also use."""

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
from rankwire.refusal import Refusal

_PORT = NamedPort("xgboostjob-port", 9999)


def parse_job(manifest: Json, _inputs: InputIndex) -> TrainingJob:
    """Parse `manifest`, preserving all of the operator's variables because scripts read them directly."""
    job, spec = create_job(manifest, KUBEFLOW)
    parse_common_spec(
        job, spec, key="xgbReplicaSpecs", default_restart_policy="Never", replica_types=("master", "worker")
    )
    master = job.find_task("master")
    worker = job.find_task("worker")
    if master is None:
        raise Refusal("spec.xgbReplicaSpecs has no Master, which runs the tracker; add a Master with 1 replica")
    job.can_merge = True
    for task in job.tasks:
        task.plugins = {"xgboost": build_port_flags(job, _PORT)}
        task.preserve_env(
            PYTHONUNBUFFERED="1",
            MASTER_ADDR=f"{job.name}-master-0",
            MASTER_PORT=str(get_port(master, _PORT)),
            WORLD_SIZE=str(job.pod_count),
            RANK="$(DMLC_TASK_ID)",
        )
        if worker:
            addresses = ",".join(f"{job.name}-worker-{index}" for index in range(worker.pod_count))
            task.preserve_env(WORKER_PORT=str(get_port(worker, _PORT)), WORKER_ADDRS=addresses)
    spec.report_unread_fields()
    return job


SOURCE = Source("XGBoostJob", build_kubeflow_predicate("XGBoostJob"), parse_job)
