"""Train with data-loader workers, and save on SIGTERM: `torchrun slow_checkpoint.py SAVE_SECONDS`, in a pod.

Each rank writes its step to /shared/shard-RANK at the end of the save. A run that finds the shards takes three steps.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

SHARD_PATH = Path(f"/shared/shard-{os.environ['RANK']}")


def has_any_rank_stopped(stop_event):
    stop_count = torch.tensor(int(stop_event.is_set()))
    dist.all_reduce(stop_count)
    return bool(stop_count)


def run_training(save_seconds):
    stop_event = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop_event.set())
    dist.init_process_group("gloo")
    start_step = int(SHARD_PATH.read_text()) if SHARD_PATH.exists() else 0
    print(f"resumes after step {start_step}", flush=True)
    # The main process raises an exception as soon as a worker is killed, also during the save.
    batches = iter(torch.utils.data.DataLoader(range(start_step + 1, 100_000), num_workers=2))
    for batch in batches:
        step = batch.item()
        print(f"step={step}", flush=True)
        if has_any_rank_stopped(stop_event):
            time.sleep(save_seconds)
            dist.barrier()
            SHARD_PATH.write_text(str(step))
            break
        if start_step and step == start_step + 3:
            break
        time.sleep(0.2)
    dist.destroy_process_group()


if __name__ == "__main__":
    run_training(float(sys.argv[1]))
