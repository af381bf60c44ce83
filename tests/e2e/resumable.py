"""Run synchronized steps in a pod, and resume from the latest checkpoint of any rank: `python resumable.py FRAMEWORK`.

A file in /state named crash, kill, hang or finish triggers that action once, in the process that deletes the file.
Each initialize_* function returns the process's rank and an all-gather function for one integer.
"""

import os
import signal
import socket
import sys
import time
from pathlib import Path

STATE_DIRECTORY = Path("/state")


def initialize_pytorch():
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")

    def all_gather(value):
        values = [torch.tensor(0) for _ in range(dist.get_world_size())]
        dist.all_gather(values, torch.tensor(value))
        return list(map(int, values))

    return dist.get_rank(), all_gather


def initialize_tensorflow():
    import tensorflow as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()

    def all_gather(value):
        return strategy.gather(strategy.run(tf.identity, (tf.constant([value]),)), axis=0).numpy().tolist()

    return strategy.cluster_resolver.task_id, all_gather


def initialize_jax():
    import jax
    from jax.experimental import multihost_utils

    world_size = int(os.environ["JAX_NUM_PROCESSES"])
    rank = int(os.environ["JAX_PROCESS_ID"])
    jax.distributed.initialize(num_processes=world_size, process_id=rank, cluster_detection_method="deactivate")
    return jax.process_index(), lambda value: multihost_utils.process_allgather(jax.numpy.array(value)).tolist()


def initialize_mpi():
    from mpi4py import MPI

    return MPI.COMM_WORLD.rank, MPI.COMM_WORLD.allgather


def consume_trigger(action):
    """Delete the trigger file of `action`, and return whether the file existed."""
    try:
        (STATE_DIRECTORY / action).unlink()
    except FileNotFoundError:
        return False
    return True


def run_training(rank, all_gather):
    checkpoint = STATE_DIRECTORY / f"checkpoint-{rank}"
    steps = all_gather(int(checkpoint.read_text()) if checkpoint.exists() else 0)
    step = max(steps)
    attempt = os.environ["RANKWIRE_ATTEMPT"]
    os.write(1, f"attempt={attempt} host={socket.gethostname()} rank={rank} world={len(steps)} from={step}\n".encode())
    while not max(all_gather(int(consume_trigger("finish")))):
        step += 1
        (STATE_DIRECTORY / f"new-{rank}").write_text(str(step))
        (STATE_DIRECTORY / f"new-{rank}").replace(checkpoint)
        os.write(1, f"step={step}\n".encode())
        if consume_trigger("crash"):
            raise ValueError("injected fault: /state/crash exists")
        if consume_trigger("kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if consume_trigger("hang") else 0.1)


if __name__ == "__main__":
    initializers = {
        "pytorch": initialize_pytorch,
        "tensorflow": initialize_tensorflow,
        "jax": initialize_jax,
        "mpi": initialize_mpi,
    }
    run_training(*initializers[sys.argv[1]]())
