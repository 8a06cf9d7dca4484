"""The Debian package of this build, unpacked. scripts/trial installs one."""

import re
import socket
import subprocess

import pytest

from harness import BINARY, PATIENCE_SECONDS, ROOT, environment, holdfast, reserve_port

UNIT = "usr/lib/systemd/system/holdfast.service"


def run(*command, **variables):
    """Expects success, and no complaint."""
    done = subprocess.run(
        command, env=environment(variables), capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def package():
    return run(ROOT / "scripts/package", BINARY.parent).strip()


@pytest.fixture(scope="module")
def tree(package, tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("package") / "tree"
    run("dpkg-deb", "--raw-extract", package, unpacked)
    return unpacked


def test_it_declares_its_version_and_its_libraries(package, tree):
    version = run(tree / "usr/bin/holdfast", "--version").split()[1]
    assert run("dpkg-deb", "--field", package, "Version").startswith(version)
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert {"libc6", "libpq5", "libsodium23"} <= set(re.findall(r"\w+", depends))


def test_the_unit_is_sound_and_hardened(tree, tmp_path):
    unit = tmp_path / "holdfast.service"
    unit.write_text((tree / UNIT).read_text().replace("ExecStart=", f"ExecStart={tree}/usr/bin/"))
    run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_manual_page_has_every_command_and_setting(tree):
    path = tree / "usr/share/man/man1/holdfast.1.gz"
    page = run("man", "--warnings", "--local-file", path, MANWIDTH="200", LC_ALL="C.UTF-8")
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", holdfast("--help").stdout.decode(), re.M)
    assert re.findall(r"^ +holdfast ([a-z ]+) \[OPTION", page, re.M) == commands
    options = re.findall(r"^  (--[\w-]+)", holdfast("serve", "--help").stdout.decode(), re.M)
    assert set(options) <= set(re.findall(r"^ +(--[\w-]+)", page, re.M))


def test_the_config_has_every_setting_and_sets_none(tree, start_server):
    config = tree / "etc/holdfast/holdfast.conf"
    assert (tree / "DEBIAN/conffiles").read_text() == "/etc/holdfast/holdfast.conf\n"
    settings = re.findall(r"^  --([\w-]+)", holdfast("serve", "--help").stdout.decode(), re.M)
    assert ["config", *re.findall(r"^#([\w-]+) = ", config.read_text(), re.M)] == settings
    assert not re.search(r"^[^#\n]", config.read_text(), re.M)
    start_server("--config", config)


@pytest.mark.parametrize(
    ("shell", "path"),
    [
        ("bash", "bash-completion/completions/holdfast"),
        ("zsh", "zsh/vendor-completions/_holdfast"),
        ("fish", "fish/vendor_completions.d/holdfast.fish"),
    ],
)
def test_each_shell_has_its_completion(tree, shell, path):
    assert (tree / "usr/share" / path).read_bytes() == holdfast("completion", shell).stdout


def test_the_server_tells_systemd_when_it_is_ready(start_server, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE_SECONDS)
        start_server(env={"NOTIFY_SOCKET": systemd.getsockname()})
        assert systemd.recv(100) == b"READY=1"


@pytest.mark.parametrize("lines", ["http = 0.0.0.0:{http}", "http = off\nhttps = {https}"])
def test_the_commands_find_a_server_by_its_config(server, queue, tmp_path, lines):
    config = tmp_path / "holdfast.conf"
    lines = lines.format(http=server.port, https=server.https_port)
    config.write_text(f"data = {server.data}\nmemory = 1GiB\n{lines}\n")
    env = {"HOLDFAST_CONFIG": str(config)}
    assert queue.encode() in holdfast("queue", "list", env=env).stdout
    with reserve_port() as unused:
        holdfast("status", "--server", f"127.0.0.1:{unused.getsockname()[1]}", env=env, status=4)
