"""A scripted API server, only for failures that cannot be injected into a real one."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import write_kubeconfig


@contextlib.contextmanager
def run_scripted_api(directory, respond):
    """Serve GET requests on loopback, and yield the kubeconfig path and the list of requested paths.

    `respond(path)` returns an HTTP status and the JSON lines of the body. A line of None blocks until shutdown.
    """
    paths = []
    shutdown_event = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            status, lines = respond(self.path)
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.end_headers()
                for line in lines:
                    if line is None:
                        shutdown_event.wait()
                    else:
                        self.wfile.write(json.dumps(line).encode() + b"\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
            yield write_kubeconfig(directory / "kubeconfig", cluster), paths
        finally:
            shutdown_event.set()
            server.shutdown()
