"""Transformers' Trainer, resuming from the newest complete checkpoint: torchrun train_transformers.py DIRECTORY STEPS.

`get_last_checkpoint` returns a directory even if its save was cut short, so this script marks the complete ones.
"""

import sys
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments, set_seed

OUTPUT_DIRECTORY = Path(sys.argv[1])  # on storage that all pods share
STEP_COUNT = int(sys.argv[2])


class MarkComplete(TrainerCallback):
    def on_save(self, args, state, control, **kwargs):
        torch.distributed.barrier()  # every rank writes a part, such as its random state
        if state.is_world_process_zero:
            (OUTPUT_DIRECTORY / f"checkpoint-{state.global_step}" / "complete").touch()


def find_checkpoint():
    directories = [str(marker.parent) for marker in OUTPUT_DIRECTORY.glob("checkpoint-*/complete")]
    return max(directories, key=lambda directory: int(directory.rpartition("-")[2]), default=None)


set_seed(0)
sequences = [(torch.arange(16) * (index % 7 + 1) + index) % 64 for index in range(1024)]
config = GPT2Config(vocab_size=64, n_positions=16, n_embd=64, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config)
arguments = TrainingArguments(
    str(OUTPUT_DIRECTORY),
    max_steps=STEP_COUNT,
    save_steps=10,
    save_total_limit=2,  # not 1: the older checkpoint is deleted before the newer one is marked
    report_to="none",
    disable_tqdm=True,
)
dataset = [{"input_ids": tokens, "labels": tokens} for tokens in sequences]
trainer = Trainer(model=model, args=arguments, train_dataset=dataset, callbacks=[MarkComplete()])
trainer.train(resume_from_checkpoint=find_checkpoint())

if trainer.is_world_process_zero():
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    (OUTPUT_DIRECTORY / "weights").write_bytes(weights.detach().cpu().numpy())
