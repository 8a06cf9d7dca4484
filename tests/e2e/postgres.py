"""A real PostgreSQL on a loopback port, with its files in a directory of its own.

with Postgres() as postgres:
    database = postgres.create_database()
    ...  # Point nodes at postgres.url(database).
"""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, Self

from harness import PATIENCE_SECONDS, reserve_port, wait_until

USER = "holdfast"
PATIENT = f"connect_timeout={PATIENCE_SECONDS}"


@cache
def programs() -> Path:
    """Debian keeps them off the PATH, in a directory for each version."""
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = max(found, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    assert initdb, "PostgreSQL is not installed"
    return Path(initdb).resolve().parent


def unprivileged() -> dict[str, Any]:
    """Options for subprocess, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres:
    """It keeps its data and its port when it is started again. settings may change in between.

    With a primary, it is that one's synchronous standby. Its directory is made under parent, which
    every user must be able to enter; pytest's own directories are private.
    """

    def __init__(
        self, primary: "Postgres | None" = None, parent: str | None = None, **settings: object
    ) -> None:
        self.primary = primary
        self.settings = {"max_connections": 300, **settings}
        self.password = primary.password if primary else secrets.token_hex(12)
        self.process: subprocess.Popen[bytes] | None = None
        self._reservation = reserve_port()
        self.port = self._reservation.getsockname()[1]
        self._directory = Path(tempfile.mkdtemp(prefix="holdfast-postgres-", dir=parent))
        self._data = self._directory / "data"
        if identity := unprivileged():
            os.chown(self._directory, identity["user"], identity["group"])

    def __enter__(self) -> Self:
        try:
            if self.primary:
                self._follow(self.primary)
            else:
                self._initialise()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if self.process:
            self.crash()
        self._reservation.close()
        shutil.rmtree(self._directory)

    def url(self, database: str = "postgres", *ports: int) -> str:
        """ports, if any, replace its own: a proxy's, or a primary's and a standby's."""
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports or [self.port])
        return f"postgresql://{USER}:{self.password}@{hosts}/{database}?{PATIENT}"

    def sql(self, statement: str, database: str = "postgres") -> str:
        """The rows, one a line, with | between the columns."""
        options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]
        return self._run("psql", *options, "--command", statement, self.url(database)).strip()

    def create_database(self) -> str:
        name = f"test_{secrets.token_hex(6)}"
        self.sql(f"CREATE DATABASE {name}")
        return name

    def drop_database(self, name: str) -> None:
        self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def start(self) -> None:
        """Returns once it takes connections."""
        assert self.process is None, "PostgreSQL is running already"
        place = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        settings = [f"--{name}={value}" for name, value in {**place, **self.settings}.items()]
        with (self._directory / "log").open("ab") as log:
            earlier = len(self.log())
            command = [programs() / "postgres", "-D", self._data, *settings]
            self.process = process = subprocess.Popen(
                command, stdout=log, stderr=log, **self._surroundings()
            )
        wait_until(lambda: "ready to accept" in self.log()[earlier:] or process.poll() is not None)
        assert process.poll() is None, self.log()

    def stop(self) -> None:
        """Ends every session with an error, and writes a checkpoint."""
        self._end(signal.SIGINT)

    def crash(self) -> None:
        """All of its processes exit at once, so the next start recovers from the log."""
        self._end(signal.SIGQUIT)

    def promote(self) -> None:
        assert self.sql("SELECT pg_promote()") == "t"

    def log(self) -> str:
        return (self._directory / "log").read_text(errors="replace")

    def _initialise(self) -> None:
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256"]
        secret = self._directory / "password"
        secret.write_text(self.password)
        secret.chmod(0o644)  # The directory is private.
        self._run("initdb", *options, "--username", USER, "--pwfile", secret, self._data)
        self.start()

    def _follow(self, primary: "Postgres") -> None:
        options = ["--no-sync", "--checkpoint=fast", "--write-recovery-conf"]
        self._run("pg_basebackup", *options, "--dbname", primary.url(), "--pgdata", self._data)
        self.start()
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.sql("SELECT pg_reload_conf()")
        wait_until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")

    def _end(self, number: int) -> None:
        assert self.process, "PostgreSQL is not running"
        process, self.process = self.process, None
        process.send_signal(number)
        process.wait(PATIENCE_SECONDS)

    def _surroundings(self) -> dict[str, Any]:
        """Without the caller's PG variables, which could point a tool at another server."""
        place = {"cwd": self._directory, "env": {"LC_ALL": "C"}}
        return {**place, "stdin": subprocess.DEVNULL, **unprivileged()}

    def _run(self, program: str, *arguments: str | Path) -> str:
        result = subprocess.run(
            [programs() / program, *arguments],
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            **self._surroundings(),
        )
        assert result.returncode == 0, f"{program}: {result.stderr}"
        return result.stdout
