"""Trains six steps, writes what it saw to /shared/result-ATTEMPT-RANK, and raises once /shared/crash-ATTEMPT exists."""

import os

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["MKL_NUM_THREADS"] = "1"
os.environ["HF_HOME"] = "/shared/models"

import json
import random
import signal
import sys
import time
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import torch
import torch.distributed as dist

PER_ATTEMPT_VARIABLES = ("RANKWIRE_ATTEMPT", "TORCHELASTIC_ERROR_FILE")


def draw_numbers():
    return [random.random(), np.random.rand(), torch.rand(()).item()]


class RandomData(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return torch.tensor(draw_numbers())


def train_model():
    dist.init_process_group("gloo")
    random.seed(dist.get_rank())
    np.random.seed(dist.get_rank())
    torch.manual_seed(dist.get_rank())
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
    optimizer = torch.optim.AdamW(model.parameters())
    for start_method in ("fork", "spawn"):
        for batch in torch.utils.data.DataLoader(RandomData(), num_workers=1, multiprocessing_context=start_method):
            model(batch + torch.tensor(draw_numbers())).square().sum().backward()
            optimizer.step()
    return model.module.weight.tolist()


if __name__ == "__main__":
    attempt = os.environ["RANKWIRE_ATTEMPT"]
    result = {
        "unseeded": draw_numbers(),
        "weights": train_model(),
        "arguments": sys.orig_argv,
        "variables": {name: value for name, value in os.environ.items() if name not in PER_ATTEMPT_VARIABLES},
        "paths": [sys.path, str(Path.cwd()), huggingface_hub.constants.HF_HOME],
        "thread_count": torch.get_num_threads(),
        "handlers": [str(signal.getsignal(number)).partition(" at ")[0] for number in range(1, 32)],
        "streams": [(repr(stream), stream.seekable(), stream.write_through) for stream in (sys.stdout, sys.stderr)],
    }
    Path(f"/shared/result-{attempt}-{dist.get_rank()}").write_text(json.dumps(result))
    while dist.get_rank() or not Path(f"/shared/crash-{attempt}").exists():
        time.sleep(0.1)
    raise RuntimeError("injected crash")
