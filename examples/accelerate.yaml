# Transformers' Trainer under `accelerate launch` with no flags. rankwire injects the multi-node flags.
apiVersion: v1
kind: ConfigMap
metadata:
  name: accelerate
data:
  train.py: |
    import time

    import torch
    from transformers import Trainer, TrainingArguments

    class LinearModel(torch.nn.Linear):
        def forward(self, x):
            return {"loss": torch.nn.functional.mse_loss(super().forward(x), 3 * x)}

    arguments = TrainingArguments("/tmp/out", num_train_epochs=2, per_device_train_batch_size=4, save_strategy="no")
    trainer = Trainer(LinearModel(1, 1), arguments, train_dataset=[{"x": x} for x in torch.rand(32, 1)])
    step_count = trainer.train().global_step
    print(f"rank={arguments.process_index} world={arguments.world_size} steps={step_count}")
    time.sleep(0.2)  # Gloo's threads can abort a process that exits immediately after a collective
---
apiVersion: batch/v1
kind: Job
metadata:
  name: accelerate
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
          command: [accelerate, launch, /code/train.py]
          env:
            - {name: HF_HUB_OFFLINE, value: "1"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: accelerate}}
