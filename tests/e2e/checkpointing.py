"""Train one weight in a pod, with a checkpoint on shared storage: `python checkpointing.py torch|sockets`.

Step s adds s * (rank + 1), averaged over the ranks, so a lost or repeated step or a missing rank changes the result.

| File in /shared | Meaning |
|---|---|
| checkpoint | Written by rank 0 after each step |
| writes | Each process appends its attempt number every 0.1 s, also while it is blocked in a collective |
| result-RANK | The final step and weight of that rank |
| crash-RANK | That rank deletes the file and raises an exception |
| faulty-NODE | Every process on that node raises an exception |
| finish | All ranks write their results and exit with 0 |
"""

import json
import os
import socket
import sys
import threading
import time
from pathlib import Path

SHARED_DIRECTORY = Path("/shared")
ATTEMPT = int(os.environ["RANKWIRE_ATTEMPT"])
RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])


class TorchTrainer:
    def __init__(self):
        import torch

        self._torch = torch
        torch.distributed.init_process_group("gloo")
        self._layer = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
        self._model = torch.nn.parallel.DistributedDataParallel(self._layer)

    def compute_sum(self, value):
        total = self._torch.tensor(value)
        self._torch.distributed.all_reduce(total)
        return total.item()

    def compute_mean_gradient(self, value):
        self._model.zero_grad()
        self._model(self._torch.tensor([value], dtype=self._torch.float64)).backward()
        return self._layer.weight.grad.item()

    def close(self):
        self._torch.distributed.destroy_process_group()


class SocketTrainer:
    """A substitute for `TorchTrainer` that starts immediately."""

    def __init__(self):
        address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
        connections = []
        if RANK == 0:
            with socket.create_server(("", address[1])) as server:
                connections = [server.accept()[0] for _ in range(WORLD_SIZE - 1)]
        while not connections:
            try:
                connections = [socket.create_connection(address, timeout=1)]
                connections[0].settimeout(None)
            except OSError:
                time.sleep(0.05)
        self._streams = [connection.makefile("rw") for connection in connections]

    def compute_sum(self, value):
        if RANK == 0:
            value += sum(self._receive_values())
        for stream in self._streams:
            print(value, file=stream, flush=True)
        return value if RANK == 0 else self._receive_values()[0]

    def _receive_values(self):
        lines = [stream.readline() for stream in self._streams]
        if not all(lines):
            raise ConnectionResetError("Connection closed by peer")
        return list(map(int, lines))

    def compute_mean_gradient(self, value):
        return self.compute_sum(value) / WORLD_SIZE

    def close(self):
        for stream in self._streams:
            stream.close()


def append_attempt_continuously():
    with (SHARED_DIRECTORY / "writes").open("ab", buffering=0) as file:
        while True:
            file.write(b"%d\n" % ATTEMPT)
            time.sleep(0.1)


def write_state(name, state):
    temporary_path = SHARED_DIRECTORY / f"{name}.new"
    temporary_path.write_text(json.dumps(state))
    temporary_path.replace(SHARED_DIRECTORY / name)


def raise_injected_fault():
    crash_path = SHARED_DIRECTORY / f"crash-{RANK}"
    if crash_path.exists():
        crash_path.unlink()
        raise ValueError(f"injected fault: {crash_path} exists")
    if (SHARED_DIRECTORY / f"faulty-{os.environ['NODE_NAME']}").exists():
        raise RuntimeError("injected fault: uncorrectable ECC error")


def run_training(trainer):
    state = json.loads((SHARED_DIRECTORY / "checkpoint").read_text())
    print(f"attempt={ATTEMPT} rank={RANK} resumes after step {state['step']}", flush=True)
    while not trainer.compute_sum(int((SHARED_DIRECTORY / "finish").exists())):
        raise_injected_fault()
        step = state["step"] + 1
        weight = state["weight"] + trainer.compute_mean_gradient(step * (RANK + 1))
        state = {"step": step, "weight": weight, "attempt": ATTEMPT}
        if RANK == 0:
            write_state("checkpoint", state)
        time.sleep(0.2)
    write_state(f"result-{RANK}", state)
    trainer.close()


if __name__ == "__main__":
    threading.Thread(target=append_attempt_continuously, daemon=True).start()
    run_training({"torch": TorchTrainer, "sockets": SocketTrainer}[sys.argv[1]]())
