"""What a node can read outside its code, each as a digest of how it stands now."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from lineage.codehash.credentials import is_credential, without_password
from lineage.execution.observing import files
from lineage.execution.observing.files import ABSENT, file_digest, short
from lineage.execution.observing.files import remember as remember
from lineage.execution.observing.files import stamp_of as stamp_of

# They differ from one shell or network to the next, and decide only how output looks or a request travels.
INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|(COLOR)?TERM(_.*|INFO.*)?|(NO|FORCE)_COLOR|PYTEST_.*|PYTHON[A-Z]*|TMUX.*"
    r"|SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY)|(?i:(https?|all|no)_proxy)|SSL_CERT_.*|.*_CA_BUNDLE"
    r"|PYDANTIC_DISABLE_PLUGINS|OTEL_.*|.*_OPEN_TELEMETRY.*"
)


class Assignment(NamedTuple):
    before: str | None
    after: str
    origin: dict[tuple[str, str], str]
    """The files that it was loaded from, as they were then."""


set_by_nodes: dict[str, Assignment] = {}
"""By name, the variables that a node has set."""


def have_changed(reads: Iterable[Iterable[str]]) -> bool:
    """Each is a kind, a name and a digest."""
    return any(kind in DIGESTS and DIGESTS[kind](name) != digest for kind, name, digest in reads)


def unload_outdated() -> None:
    """`load_dotenv` keeps a variable that is set, so what it loaded from an older file has to go."""
    for name, (before, after, origin) in set_by_nodes.copy().items():
        if have_changed((*source, digest) for source, digest in origin.items()):
            set_by_nodes.pop(name, None)
            if os.environ.get(name) == after:
                del os.environ[name]
                os.environ.update({} if before is None else {name: before})


def value_digest(name: str, value: str | None) -> str:
    """Of a credential, only whether it is there. No value is ever stored."""
    if value is None:
        return ABSENT
    return "set" if is_credential(name, value) else short(name, without_password(value))


def _inherited(name: str) -> str | None:
    """As a new process would find it, in which no node has called `load_dotenv` yet."""
    now, assigned = os.environ.get(name), set_by_nodes.get(name)
    return assigned.before if assigned and assigned.after == now else now


def variable_digest(name: str) -> str:
    return value_digest(name, _inherited(name))


def variables_digest(pattern: str) -> str:
    """Of all variables whose names match, in any case."""
    names = filter(re.compile(pattern, re.IGNORECASE).fullmatch, list(os.environ))
    return _matching(pattern, [(name, value) for name in names if (value := _inherited(name)) is not None])


def dotenv_digest(path_and_pattern: str) -> str:
    """Of the lines of a `.env` file that set a matching variable, or that set none."""
    path, _, pattern = path_and_pattern.rpartition("\n")
    try:
        lines = Path(path).read_bytes().decode("utf-8-sig", "replace").splitlines()
    except OSError:
        return ABSENT
    lines = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
    settings = [re.fullmatch(r"(?:export\s+)?([\w.]+)\s*=\s*(.*)", line) for line in lines]
    others = [line for line, setting in zip(lines, settings, strict=True) if not setting]
    # A value that names another variable, or goes on over several lines, may depend on any line.
    pattern = ".*" if others or any("${" in line for line in lines) else pattern
    return short(_matching(pattern, [(each[1], each[2]) for each in settings if each]), *others)


def _matching(pattern: str, variables: list[tuple[str, str]]) -> str:
    wanted = re.compile(pattern, re.IGNORECASE)
    kept = {
        name: value
        for name, value in variables
        if wanted.fullmatch(name) and not (pattern == ".*" and INCIDENTAL.fullmatch(name))
    }
    return short(*(name + value_digest(name, kept[name]) for name in sorted(kept)))


DIGESTS: dict[str, Callable[[str], str]] = {
    "file": file_digest,
    "path": files.kind_of,
    "link": files.link_digest,
    "folder": files.listing_digest,
    "database": files.database_digest,
    "dotenv": dotenv_digest,
    "module": lambda file_and_name: file_digest(file_and_name.rpartition("\n")[0]),
    "variable": variable_digest,
    "variables": variables_digest,
}
PATHS = ("file", "path", "link", "folder", "database", "dotenv", "module")
"""The kinds whose names start with a path. A relative one is taken from the working folder."""
