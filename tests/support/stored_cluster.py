"""A fake API server on loopback that serves objects, pod logs and the output of pods/exec from memory."""

import base64
import contextlib
import hashlib
import itertools
import json
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.admission import admit_pod, build_pods
from tests.support.processes import write_kubeconfig

_PATH_PATTERN = re.compile(r"/apis?/(.*?v1\w*)(?:/namespaces/([^/]+))?/(\w+)(?:/([^/]+))?(/log|/exec)?")
_SELECTOR_TERM_PATTERN = re.compile(r"(!?)([\w./-]+)(?:=([^,]*)| in \((.*?)\))?")
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # from RFC 6455
NOW = int(time.time())


def format_time(seconds):
    """Format the time `NOW + seconds` as a Kubernetes timestamp."""
    return datetime.fromtimestamp(NOW + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_log_line(seconds, text):
    """Encode `text` as a kubelet log line with the timestamp `NOW + seconds`."""
    timestamp = datetime.fromtimestamp(NOW + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ")
    return timestamp.encode() + (text if isinstance(text, bytes) else text.encode()) + b"\n"


def build_running_state(since=-500):
    return {"running": {"startedAt": format_time(since)}}


def build_terminated_state(exit_code, finished_at, reason="Error", since=-500, **fields):
    return {
        "terminated": {
            "exitCode": exit_code,
            "reason": reason,
            "startedAt": format_time(since),
            "finishedAt": format_time(finished_at),
            **fields,
        }
    }


def set_state(pod, state, phase=None, **status_fields):
    """Set the status of `pod` so that its first container has `state` and all other containers are running."""
    terminated = state.get("terminated")
    phase = phase or ("Running" if not terminated else "Failed" if terminated["exitCode"] else "Succeeded")
    statuses = [{"name": container["name"], "state": build_running_state()} for container in pod["spec"]["containers"]]
    statuses[0] |= {"state": state, **status_fields}
    ready = {"type": "Ready", "status": str("running" in state)}
    pod["status"] = {"phase": phase, "conditions": [ready], "containerStatuses": statuses}
    return pod


def mark_node_unreachable(pod):
    pod["spec"]["nodeName"] = "node-b"
    pod["status"]["conditions"] = [{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}]


def _matches_selector(selector, labels):
    for negated, key, value, values in _SELECTOR_TERM_PATTERN.findall(selector):
        allowed_values = (value or values).split(",") if value or values else None
        if (key in labels and (allowed_values is None or labels[key] in allowed_values)) == bool(negated):
            return False
    return True


class StoredCluster(contextlib.AbstractContextManager):
    def __init__(self, directory):
        self.objects = []
        self.forbidden = set()
        self.is_down = False
        self.is_closed = False
        # Keyed by pod name or (pod name, "previous"). A value is a list of lines, which may grow, or an HTTP status.
        self.logs = {}
        # Keyed by pod name. A value is a list of WebSocket messages, an HTTP status, or None for no response.
        self.exec_messages = {}
        self.requests = []
        self._selected = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.cluster = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        server = {"server": f"http://127.0.0.1:{self._server.server_port}"}
        self.kubeconfig = write_kubeconfig(directory / "stored.kubeconfig", server)

    def __exit__(self, *_):
        self.is_closed = True
        self._server.shutdown()
        self._server.server_close()

    def add(self, manifest, created=-600):
        defaults = {
            "namespace": "default",
            "uid": f"uid-{manifest['metadata']['name']}",
            "creationTimestamp": format_time(created),
        }
        manifest["metadata"] = defaults | manifest["metadata"]
        self.objects.append(manifest)
        return manifest

    def start(self, workload, created=-600):
        """Add `workload`, its admitted and running pods, and their Service. Return the pods."""
        self.add(workload, created)
        pods = [admit_pod(pod, workload) for pod in build_pods(workload)]
        for index, pod in enumerate(pods):
            pod["metadata"].setdefault("name", f"{workload['metadata']['name']}-{index}-a")
            pod["spec"]["nodeName"] = "node"
            self.add(set_state(pod, build_running_state()), created)
        name = pods[0]["spec"].get("subdomain")
        service_names = {manifest["metadata"]["name"] for manifest in self.objects if manifest["kind"] == "Service"}
        if name and name not in service_names:
            metadata = {"name": name, "labels": {"app.kubernetes.io/managed-by": "rankwire"}}
            self.add({"apiVersion": "v1", "kind": "Service", "metadata": metadata})
        return pods

    def replace(self, pod, created, state=None):
        """Add and return the replacement that the Job controller would create for `pod`."""
        replacement = json.loads(json.dumps(pod))
        name = pod["metadata"]["name"] + "b"
        replacement["metadata"] |= {"name": name, "uid": f"uid-{name}", "creationTimestamp": format_time(created)}
        replacement["metadata"].pop("deletionTimestamp", None)
        return self.add(set_state(replacement, state or build_running_state(created)))

    def warn(self, involved_object, reason, message, component="rankwire"):
        target = {
            "kind": involved_object["kind"],
            "name": involved_object["metadata"]["name"],
            "uid": involved_object["metadata"]["uid"],
        }
        event = {"involvedObject": target, "reason": reason, "message": message, "source": {"component": component}}
        self.add({"apiVersion": "v1", "kind": "Event", "metadata": {"name": reason.lower()}, **event})

    def select_objects(self, *, version, namespace, plural, name, query):
        """Return the matching objects. A `query` with `continue` reuses the result of the first page."""
        selector = query.get("labelSelector", "")
        key = (version, namespace, plural, name, selector)
        if "continue" not in query:
            self._selected[key] = [
                manifest
                for manifest in self.objects
                if manifest["kind"].lower() + "s" == plural
                and manifest["apiVersion"] == version
                and namespace in (None, manifest["metadata"]["namespace"])
                and name in (None, manifest["metadata"]["name"])
                and _matches_selector(selector, manifest["metadata"].get("labels", {}))
            ]
        return self._selected[key]


class _Server(ThreadingHTTPServer):
    request_queue_size = 4096

    def handle_error(self, *_):
        """Ignore errors, because a client may close the connection during a log stream."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        cluster = self.server.cluster
        url = urlsplit(self.path)
        version, namespace, plural, name, subresource = _PATH_PATTERN.fullmatch(url.path).groups()
        query = dict(parse_qsl(url.query))
        cluster.requests.append(self.path)
        if cluster.is_down:
            return self._send_json(503, {"message": "not now"})
        if plural + (subresource or "") in cluster.forbidden:
            return self._send_json(403, {"message": "forbidden"})
        if subresource == "/exec":
            return self._send_exec_messages(cluster.exec_messages[name])
        if subresource:
            return self._stream_log((name, "previous") if query.get("previous") == "true" else name, query)
        objects = cluster.select_objects(version=version, namespace=namespace, plural=plural, name=name, query=query)
        if name:
            return self._send_json(200, objects[0]) if objects else self._send_json(404, {})
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        continue_token = str(end) if end < len(objects) else ""
        return self._send_json(200, {"metadata": {"continue": continue_token}, "items": objects[start:end]})

    def do_POST(self):
        """Allow every SelfSubjectAccessReview."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self._send_json(201, {"status": {"allowed": True}})

    def _send_exec_messages(self, messages):
        if messages is None:
            return self.rfile.read()  # until the client closes the connection
        if isinstance(messages, int):
            return self._send_json(messages, {"message": "no route to the node"})
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.close_connection = True
        return self.wfile.write(b"".join(b"\x82\x7f" + len(message).to_bytes(8) + message for message in messages))

    def _send_json(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream_log(self, key, query):
        """Stream `cluster.logs[key]`. With `follow`, replacing that list ends the stream, as a container exit does."""
        cluster = self.server.cluster
        lines = cluster.logs.get(key, 400)
        if isinstance(lines, int):
            return self._send_json(lines, {"message": "no route to the node"})
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        offset = max(len(lines) - int(query.get("tailLines", len(lines))), 0)
        since_time = query.get("sinceTime", "")[:19].encode()
        is_in_range = not since_time
        while True:
            is_following = "follow" in query and cluster.logs.get(key) is lines and not cluster.is_closed
            new_lines = lines[offset:]
            offset += len(new_lines)
            if not is_in_range:
                new_lines = list(itertools.dropwhile(lambda line: line < since_time, new_lines))
                is_in_range = bool(new_lines)
            if data := b"".join(new_lines):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if not is_following:
                return self.wfile.write(b"0\r\n\r\n")
            time.sleep(0.1)
