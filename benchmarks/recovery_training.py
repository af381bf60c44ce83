"""`torchrun recovery_training.py ddp|trainer DIRECTORY`: trains until DIRECTORY/crash-RANK makes that rank raise.

DIRECTORY/stall-RANK makes a rank sleep, and DIRECTORY/pause holds all of them.
Rank 0 appends the time of each step to DIRECTORY/steps, with the step's number and the time of its process's start.
"""

import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

MODE = sys.argv[1]
DIRECTORY = Path(sys.argv[2])
RANK = int(os.environ["RANK"])
START_TIME = time.time()
CHECKPOINT_INTERVAL = int(os.environ.get("CHECKPOINT_INTERVAL", "50"))
WATCHDOG_SECONDS = int(os.environ.get("WATCHDOG_SECONDS", "0"))  # a rank that takes no step for this long dies


def finish_step(step):
    signal.alarm(WATCHDOG_SECONDS)
    if RANK == 0:
        with (DIRECTORY / "steps").open("a") as file:
            print(time.time(), step, START_TIME, file=file)
    crash_path = DIRECTORY / f"crash-{RANK}"
    if crash_path.exists():
        crash_path.unlink()
        (DIRECTORY / "crash-time").write_text(str(time.time()))
        raise RuntimeError(f"injected crash of rank {RANK}")
    stall_path = DIRECTORY / f"stall-{RANK}"
    if stall_path.exists():
        stall_path.unlink()
        time.sleep(3600)
    while (DIRECTORY / "pause").exists():
        time.sleep(0.1)


def train_with_ddp():
    dist.init_process_group("gloo")
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1))
    parallel_model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters())
    checkpoint_path = DIRECTORY / "checkpoint.pt"
    step = 0
    if checkpoint_path.exists():
        step, model_state, optimizer_state = torch.load(checkpoint_path)
        model.load_state_dict(model_state)
        optimizer.load_state_dict(optimizer_state)
    while True:
        optimizer.zero_grad()
        parallel_model(torch.randn(1024, 256)).square().mean().backward()
        optimizer.step()
        time.sleep(float(os.environ.get("DEVICE_SECONDS", "0")))  # as when a step waits for an accelerator
        step += 1
        if RANK == 0 and step % CHECKPOINT_INTERVAL == 0:
            torch.save((step, model.state_dict(), optimizer.state_dict()), DIRECTORY / "checkpoint.new")
            (DIRECTORY / "checkpoint.new").rename(checkpoint_path)
        finish_step(step)


def train_with_trainer():
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

    class StepRecorder(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            finish_step(state.global_step)

    config = GPT2Config(vocab_size=256, n_positions=32, n_embd=64, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
    dataset = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(256, (256, 32))]
    arguments = TrainingArguments(
        DIRECTORY / "output",
        max_steps=10**6,
        save_steps=CHECKPOINT_INTERVAL,
        save_total_limit=3,
        use_cpu=True,
        ddp_backend="gloo",
        report_to="none",
        disable_tqdm=True,
    )
    complete_checkpoints = (path.parent for path in DIRECTORY.glob("output/checkpoint-*/trainer_state.json"))
    checkpoint = max(complete_checkpoints, key=lambda path: int(path.name.partition("-")[2]), default=None)
    trainer = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=dataset, callbacks=[StepRecorder()])
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))


{"ddp": train_with_ddp, "trainer": train_with_trainer}[MODE]()
