"""In attempt 0, rank 0 takes 20 s to save, with no file open, while rank 1 suffers the fault in $FAULT."""

import os
import signal
import time
from pathlib import Path

import torch.distributed as dist

CHECKPOINT_DIRECTORY = Path("/shared/checkpoint-0")


def save_checkpoint():
    CHECKPOINT_DIRECTORY.mkdir()
    time.sleep(20)
    (CHECKPOINT_DIRECTORY / "complete").touch()


def kill_when_peer_saves():
    while not CHECKPOINT_DIRECTORY.exists():
        time.sleep(0.1)
    if os.environ["FAULT"] == "container is killed":
        torchrun_fields = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
        os.kill(int(torchrun_fields[1]), signal.SIGKILL)  # torchrun's parent is the supervisor
    os.kill(os.getpid(), signal.SIGKILL)


dist.init_process_group("gloo")
if os.environ["RANKWIRE_ATTEMPT"] == "0":
    if dist.get_rank() == 0:
        save_checkpoint()
    else:
        kill_when_peer_saves()
dist.barrier()
dist.destroy_process_group()
