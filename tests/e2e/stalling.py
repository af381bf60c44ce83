"""A DDP loop in which one rank stalls, or works alone, on request.

The request is the file `request` in the directory $CONTROL, with the text `ID RANK ACTION`. Deleting the file ends the
action. The comment `# line: ACTION` marks the line that rankwire must name.
"""

import ctypes
import datetime
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

CONTROL_DIRECTORY = os.environ.get("CONTROL", "/shared")
REQUEST_PATH = f"{CONTROL_DIRECTORY}/request"
DEVICE = os.environ.get("DEVICE", "cpu")
STEP_SECONDS = 0.1
WAIT_SCRIPT = f"while [ -e {REQUEST_PATH} ]; do sleep 1; done"
PREPROCESSING_SCRIPT = f"import os\nwhile os.access({REQUEST_PATH!r}, 0): sum(range(100_000))"


def read_request():
    try:
        request_id, rank, action = Path(REQUEST_PATH).read_text().split()
    except (OSError, ValueError):  # fmt: skip
        return None, None, None
    return request_id, int(rank), action


def is_requested():
    return os.access(REQUEST_PATH, os.F_OK)


class Rows(torch.utils.data.Dataset):
    def __init__(self, rank):
        self.rank = rank

    def __len__(self):
        return 10**7

    def __getitem__(self, index):
        _, rank, action = read_request()
        while (rank, action) == (self.rank, "sleep-in-loader") and os.access(REQUEST_PATH, os.F_OK):
            time.sleep(1)  # line: sleep-in-loader
        is_slow = (rank, action) == (self.rank, "run-slowly")
        return torch.ones(4), STEP_SECONDS * (5 if is_slow else 1)


def hold_gil():
    waiter = subprocess.Popen(["sh", "-c", WAIT_SCRIPT], stdout=subprocess.PIPE)
    ctypes.PyDLL(None).read(waiter.stdout.fileno(), ctypes.create_string_buffer(1), 1)  # line: hold-gil
    waiter.wait()


def stop_process():
    waiter = subprocess.Popen(["sh", "-c", f"{WAIT_SCRIPT}; kill -CONT {os.getpid()}"])
    os.kill(os.getpid(), signal.SIGSTOP)  # line: stop-process
    waiter.poll()


def skip_collective(group):
    """Skip the peers' barrier now, and join it from another thread when the request ends."""

    def join_barrier_later():
        subprocess.run(["sh", "-c", WAIT_SCRIPT], check=True)
        dist.barrier(group)

    threading.Thread(target=join_barrier_later).start()


def save_checkpoint():
    """Write nothing for a long time, as while a network file system flushes a large file."""
    torch.save(torch.ones(1), f"{CONTROL_DIRECTORY}/checkpoint.pt")
    while is_requested():
        time.sleep(1)


def evaluate():
    matrix = torch.ones(64, 64, device=DEVICE)
    while is_requested():
        matrix.mm(matrix)


def preprocess_in_child():
    subprocess.run([sys.executable, "-S", "-c", PREPROCESSING_SCRIPT], check=True)


def download():
    """Read into memory in a single call, with no CPU load, file I/O or change of stack."""
    with socket.create_connection((os.environ["DOWNLOAD_HOST"], int(os.environ["DOWNLOAD_PORT"]))) as connection:
        connection.recv(10**8, socket.MSG_WAITALL)


def run_pipeline(rank):
    """Pass a tensor from stage to stage. The first stage has all the work."""
    tensor = torch.ones(1)
    if rank:
        dist.recv(tensor, rank - 1)
    else:
        evaluate()
    if rank + 1 < dist.get_world_size():
        dist.send(tensor, rank + 1)


LOCAL_ACTIONS = {
    "hold-gil": hold_gil,
    "stop-process": stop_process,
    "save": save_checkpoint,
    "evaluate": evaluate,
    "preprocess": preprocess_in_child,
    "download": download,
}


def perform_action(action, *, is_target, group):
    if action == "pipeline":
        run_pipeline(dist.get_rank())
    elif action == "skip-collective" and is_target:
        skip_collective(group)
    elif action == "skip-collective":
        dist.barrier(group)
    elif is_target and action in LOCAL_ACTIONS:
        LOCAL_ACTIONS[action]()


def train():
    while read_request()[1:] == (int(os.environ["RANK"]), "start-slowly"):
        time.sleep(1)
    timeout = datetime.timedelta(seconds=int(os.environ.get("COLLECTIVE_TIMEOUT", "1800")))
    dist.init_process_group("gloo" if DEVICE == "cpu" else "nccl", timeout=timeout)
    rank = dist.get_rank()
    control_group = dist.new_group(backend="gloo")
    barrier_group = dist.new_group(backend="gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).to(DEVICE))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    worker_count = int(os.environ.get("LOADER_WORKERS", "0"))
    handled_request_id = None
    loader = torch.utils.data.DataLoader(Rows(rank), batch_size=None, num_workers=worker_count)
    for step, (row, seconds) in enumerate(loader):
        time.sleep(seconds)  # line: run-slowly
        loss = model(row.to(DEVICE)).sum()
        loss.backward()  # line: skip-collective
        optimizer.step()
        loss.item()
        if rank == 0:
            print(f"attempt={os.environ.get('RANKWIRE_ATTEMPT')} step={step} time={time.time():.3f}", flush=True)
        if step % 10 == 0:  # all ranks act on the request that rank 0 has read
            requests = [read_request()]
            dist.broadcast_object_list(requests, group=control_group)
            request_id, target_rank, action = requests[0]
            if request_id != handled_request_id:
                handled_request_id = request_id
                perform_action(action, is_target=rank == target_rank, group=barrier_group)


if __name__ == "__main__":
    torch.set_num_threads(1)
    train()
