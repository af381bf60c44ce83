"""Lightning, resuming from the newest complete checkpoint: torchrun train_lightning.py DIRECTORY EPOCHS.

Lightning writes a checkpoint to the temporary directory and then moves it, which is a copy if that is another file
system. A checkpoint is a ZIP file, whose index is at its end, so `is_zipfile` rejects a partial copy.
"""

import sys
import zipfile
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

OUTPUT_DIRECTORY = Path(sys.argv[1])  # on storage that all pods share
EPOCH_COUNT = int(sys.argv[2])


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))

    def training_step(self, inputs, batch_index):
        return torch.nn.functional.mse_loss(self.layers(inputs), inputs.sum(1, keepdim=True))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def find_checkpoint():
    paths = filter(zipfile.is_zipfile, OUTPUT_DIRECTORY.glob("checkpoint-*.ckpt"))
    return max(paths, key=lambda path: int(path.stem.rpartition("-")[2]), default=None)


lightning.seed_everything(0)
loader = torch.utils.data.DataLoader(torch.randn(1280, 256), batch_size=64)
model = Regression()
# Saves at the end of each epoch, because Lightning does not restore a data loader's position within one.
checkpoints = ModelCheckpoint(
    OUTPUT_DIRECTORY,
    filename="checkpoint-{step}",
    auto_insert_metric_name=False,
    enable_version_counter=False,
    monitor="step",
    mode="max",
    save_top_k=2,
)
# With max_steps alone, Lightning 2.6 trains on one extra batch after it resumes from the end of an epoch.
trainer = lightning.Trainer(max_epochs=EPOCH_COUNT, callbacks=[checkpoints], logger=False, enable_progress_bar=False)
trainer.fit(model, loader, ckpt_path=find_checkpoint())

if trainer.is_global_zero:
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    (OUTPUT_DIRECTORY / "weights").write_bytes(weights.detach().cpu().numpy())
