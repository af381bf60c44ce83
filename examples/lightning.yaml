# Lightning on two nodes, under plain python. The script sets no node count or rank.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lightning
data:
  train.py: |
    import time

    import lightning
    import torch

    class LinearModel(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, x):
            return torch.nn.functional.mse_loss(self.layer(x), 3 * x)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    trainer = lightning.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False)
    trainer.fit(LinearModel(), torch.utils.data.DataLoader(torch.rand(32, 1), batch_size=4))
    print(f"rank={trainer.global_rank} world={torch.distributed.get_world_size()} steps={trainer.global_step}")
    time.sleep(0.2)  # Gloo's threads can abort a process that exits immediately after a collective
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lightning
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podReplacementPolicy: Failed
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: pytorch
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [python, -u, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: lightning}}
