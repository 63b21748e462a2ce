"""A throw-away PostgreSQL server on loopback, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote


def _binaries() -> Path | None:
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def why_unavailable(*, needs_server: bool = True) -> str | None:
    if not find_spec("psycopg"):
        return "psycopg is not installed (the extra `postgres`)"
    if needs_server and not _binaries():
        return "PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql/*/bin"
    return None


class Postgres:
    """The role `postgres` needs no password; any other does. The server's settings are the stock ones."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="lineage-postgres-"))
        self._data = self._folder / "data"
        self._account = _unprivileged()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    @property
    def pid(self) -> int:
        return int((self._data / "postmaster.pid").read_text().split()[0])

    def start(self) -> None:
        self._call("pg_ctl", "start", "--wait", "--log", str(self._folder / "log"))

    def stop(self, mode: str = "fast") -> None:
        self._call("pg_ctl", "stop", "--wait", "--mode", mode)

    def __enter__(self) -> "Postgres":
        try:
            if self._account:
                os.chown(self._folder, self._account["user"], self._account["group"])
            self._call("initdb", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
            (self._data / "pg_hba.conf").write_text(
                "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            )
            with (self._data / "postgresql.conf").open("a") as settings:
                settings.write(
                    f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\n"
                )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if (self._data / "postmaster.pid").exists():
                self.stop("immediate")
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _call(self, program: str, *arguments: str) -> None:
        command = [str(_binaries() / program), "--pgdata", str(self._data), *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._account)
        if done.returncode:
            log = self._folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")


def _unprivileged() -> dict:
    """PostgreSQL refuses to run as root."""
    if not hasattr(os, "geteuid") or os.geteuid():
        return {}
    import pwd

    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def sql(url: str, statement: str, values: Sequence[object] | None = None) -> list[tuple]:
    import psycopg

    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as db:
        cursor = db.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


def with_settings(url: str, **settings: object) -> str:
    """What comes after the `?` outranks the rest of an address."""
    added = "&".join(f"{name}={quote(str(value), safe='')}" for name, value in settings.items())
    return f"{url}{'&' if '?' in url else '?'}{added}"


@contextmanager
def scratch_schema(url: str) -> Iterator[str]:
    """The address of an empty store on that server, which is dropped afterwards."""
    name = f"scratch_{os.urandom(6).hex()}"
    sql(url, f"CREATE SCHEMA {name}")
    try:
        yield with_settings(url, options=f"-csearch_path={name}")
    finally:
        sql(url, f"DROP SCHEMA {name} CASCADE")
