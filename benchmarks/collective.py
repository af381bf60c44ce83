"""`python collective.py [torch]`, in a pod: runs barriers with its peers, and records the time of the first.

Without `torch` it uses plain sockets, which start immediately, so that only the orchestration is timed.
"""

import os
import socket
import sys
import time
from pathlib import Path

SHARED_DIRECTORY = Path("/shared")
RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])
CRASH_PATH = SHARED_DIRECTORY / f"crash-{RANK}"


def connect_with_torch():
    import torch.distributed as dist

    dist.init_process_group("gloo")
    return dist.barrier


def connect_with_sockets():
    address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    peers = []
    if RANK == 0:
        server = socket.create_server(("", address[1]))
        peers = [server.accept()[0] for _ in range(WORLD_SIZE - 1)]
    while not peers:
        try:
            peers = [socket.create_connection(address, timeout=1)]
            peers[0].settimeout(None)
        except OSError:
            time.sleep(0.02)

    def barrier():
        for peer in peers:
            peer.sendall(b".")
        if not all(peer.recv(1) for peer in peers):
            raise ConnectionResetError("Connection closed by peer")

    return barrier


barrier = connect_with_torch() if sys.argv[1:] == ["torch"] else connect_with_sockets()
barrier()
if RANK == 0:
    with (SHARED_DIRECTORY / "first-steps").open("a") as file:
        print(time.time(), file=file)
try:
    while True:
        barrier()
        if CRASH_PATH.exists():
            CRASH_PATH.unlink()
            os._exit(1)
        time.sleep(0.02)
except OSError, RuntimeError:
    if (SHARED_DIRECTORY / "survivors-hang").exists():  # as they do under NCCL
        time.sleep(3600)
    raise
