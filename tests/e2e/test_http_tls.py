"""HTTPS, and its certificates."""

import random
import socket
import ssl
import subprocess
from contextlib import suppress

import pytest

from harness import PATIENCE_SECONDS, environment, holdfast, wait_until
from http_peer import MIB, describe, tls_context


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_bodies_over_tls(server, connect, queue, version):
    context = tls_context(server)
    context.minimum_version = context.maximum_version = version
    context.set_alpn_protocols(["h2", "http/1.1"])
    peer = connect(server, context)
    assert peer.socket.selected_alpn_protocol() == "http/1.1"
    body = random.Random(2).randbytes(9 * MIB)
    stored = peer.ask(f"POST /v1/queues/{queue}/messages", body).json()["id"]
    assert peer.ask(f"GET /v1/queues/{queue}/messages/{stored}/body").body == body


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_tls_is_refused(server, connect):
    context = tls_context(server)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT"):
        connect(server, context)


def test_plain_http_on_the_tls_port_just_closes(server):
    with socket.create_connection(("127.0.0.1", server.https_port), PATIENCE_SECONDS) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n")
        with suppress(ConnectionResetError):
            assert plain.recv(100) == b""


def test_close_notify_is_a_hang_up(server, connect, queue):
    peer = connect(server, tls_context(server))
    peer.start_receive(server, queue)
    with suppress(ssl.SSLError):
        peer.socket.unwrap()  # The TCP connection stays open.
    wait_until(lambda: describe(server, queue)["receivers"] == 0)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_curl_trusts_the_self_signed_certificate(server, host):
    url = f"https://{host}:{server.https_port}/healthz"
    command = ["curl", "--fail", "--silent", "--show-error", "--cacert", server.certificate, url]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_self_signed_certificate_is_kept_while_it_is_whole(start_server, connect):
    server = start_server()
    key, first = server.data / "self-signed.key", server.certificate.read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    server.stop()
    server.start()
    assert server.certificate.read_bytes() == first
    server.stop()
    key.unlink()
    server.start()
    assert server.certificate.read_bytes() != first
    assert connect(server, tls_context(server)).ask("GET /healthz").status == 200


def test_unusable_tls_files_are_named(server, start_server, tmp_path):
    serve = ["serve", "--data", tmp_path / "data", "--http", "off", "--https", "0"]
    for key, status, cause in (
        (tmp_path / "absent.key", 1, "No such file"),
        (server.certificate, 2, "must be PEM"),
        (start_server().data / "self-signed.key", 2, "does not match"),
    ):
        files = ["--tls-cert", server.certificate, "--tls-key", key]
        errors = holdfast(*serve, *files, status=status).stderr.decode()
        assert cause in errors
        assert str(key) in errors
