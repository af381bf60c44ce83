"""Plain PyTorch that resumes from the newest complete checkpoint: torchrun train_pytorch.py DIRECTORY STEPS."""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist

OUTPUT_DIRECTORY = Path(sys.argv[1])  # on storage that all pods share
STEP_COUNT = int(sys.argv[2])
CHECKPOINT_PATH = OUTPUT_DIRECTORY / "checkpoint.pt"
SAVE_INTERVAL = 10


def save_checkpoint(state):
    """Replace the checkpoint atomically, so that a kill at any moment leaves a complete one."""
    partial_path = CHECKPOINT_PATH.with_suffix(".partial")
    with partial_path.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    partial_path.replace(CHECKPOINT_PATH)


def get_batch(step):
    """Derive the batch from the step and the rank, so that a resumed run sees the same data."""
    generator = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(64, 256, generator=generator)
    return inputs, inputs.sum(1, keepdim=True)


dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))
optimizer = torch.optim.Adam(model.parameters())
last_step = 0
if CHECKPOINT_PATH.exists():
    checkpoint = torch.load(CHECKPOINT_PATH)
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    last_step = checkpoint["step"]

parallel_model = torch.nn.parallel.DistributedDataParallel(model)
for step in range(last_step + 1, STEP_COUNT + 1):
    inputs, targets = get_batch(step)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(parallel_model(inputs), targets).backward()
    optimizer.step()
    if step % SAVE_INTERVAL == 0 and dist.get_rank() == 0:
        save_checkpoint({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step})

if dist.get_rank() == 0:
    (OUTPUT_DIRECTORY / "weights").write_bytes(torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy())
dist.destroy_process_group()
