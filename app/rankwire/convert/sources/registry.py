"""The sources that `convert` tries, in order."""

from rankwire.convert.sources import (
    flyte,
    jax_job,
    mpi_job,
    paddle_job,
    pytorch_job,
    ray_job,
    tf_job,
    train_job,
    volcano,
    xgboost_job,
)

SOURCES = (
    pytorch_job.SOURCE,
    tf_job.SOURCE,
    mpi_job.SOURCE,
    xgboost_job.SOURCE,
    jax_job.SOURCE,
    paddle_job.SOURCE,
    train_job.SOURCE,
    ray_job.SOURCE,
    volcano.SOURCE,
    flyte.SOURCE,
)
