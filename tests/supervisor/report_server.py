"""A stand-in for the controller's report endpoint, for supervisors that run on loopback."""

import contextlib
import http.server
import threading

from rankwire.supervisor import status


@contextlib.contextmanager
def serve_reports(requests):
    """Yield the URL of a server that answers its first request with 503, and adds later ones to `requests`."""
    status_codes = iter([503])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            report = status.parse_status(self.rfile.read(int(self.headers["Content-Length"])))
            status_code = next(status_codes, 200)
            if status_code == 200:
                requests.put((self.path, self.headers["Authorization"], report))
            self.send_response(status_code)
            self.end_headers()
            self.wfile.write(b"null")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
