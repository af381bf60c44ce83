"""Tests of hosts file updates and of the DNS query that bypasses caches."""

import socket
import threading

import pytest

from rankwire.supervisor.resolver import Resolver

KUBELET_HOSTS = "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n"


@pytest.fixture
def create_resolver(tmp_path):
    def create(hosts=KUBELET_HOSTS, port=0):
        (tmp_path / "hosts").write_text(hosts)
        (tmp_path / "resolv.conf").write_text("search ns.svc.cluster.local svc.cluster.local\nnameserver 127.0.0.1\n")
        return Resolver(tmp_path / "hosts", tmp_path / "resolv.conf", port)

    return create


def test_host_entries_replace_previous_entries(create_resolver, tmp_path):
    resolver = create_resolver()
    assert resolver.write_host_entries({"a-0.a": "10.0.0.1", "a-1.a": "10.0.0.2"})
    assert resolver.write_host_entries({"a-0.a": "fd00::3"})
    added_entries = "# Entries added by rankwire.\nfd00::3\ta-0.a.ns.svc.cluster.local\ta-0.a\n"
    assert (tmp_path / "hosts").read_text() == KUBELET_HOSTS + added_entries
    assert resolver.write_host_entries({})
    assert (tmp_path / "hosts").read_text() == KUBELET_HOSTS


@pytest.mark.parametrize(("hosts", "ip"), [("127.0.0.1 a-node\n", "10.0.0.1"), (KUBELET_HOSTS, "")])
def test_hosts_file_is_unchanged_when_unmanaged_or_address_is_empty(create_resolver, tmp_path, hosts, ip):
    assert not create_resolver(hosts).write_host_entries({"a-0.a": ip})
    assert (tmp_path / "hosts").read_text() == hosts


@pytest.mark.parametrize(
    ("existing_labels", "expected"), [([b"kubernetes"], True), ([b"kubernetes", b"a-0"], False), ([], False)]
)
def test_hostname_is_nonexistent_only_when_server_resolves_other_names(create_resolver, existing_labels, expected):
    record_types = []

    def serve_queries():
        while (request := server.recvfrom(512))[0]:
            query, client = request
            record_types.append(int.from_bytes(query[-4:-2]))
            first_label = query[13 : 13 + query[12]]
            response_code = 0 if first_label in existing_labels else 3
            server.sendto(query[:2] + bytes([0x81, response_code]), client)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve_queries)
        thread.start()
        is_nonexistent = create_resolver(port=server.getsockname()[1]).is_nonexistent("a-0.a")
        server.sendto(b"", server.getsockname())
        thread.join()
    assert is_nonexistent == expected
    assert min(record_types) >= 65280
