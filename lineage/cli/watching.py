"""`run --watch`. Each run has a process of its own, so that all of the user's code is loaded afresh.

Files are polled, which works alike on every system and on mounted folders, and misses no change during a run.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from lineage.cli.command import INTERRUPTED, READS_FILE
from lineage.cli.invocation import Invocation
from lineage.cli.reports import folded
from lineage.targets.loading import file_of
from lineage.targets.reads import Source, load_reads, state_of

_PAUSE = 0.2
_IDLE_SHARE = 10  # a large folder is polled less often
_WRONG_CALL = 2


def watch(call: Invocation) -> None:
    """Until Ctrl-C."""
    context = click.get_current_context()
    given: dict[str, Any] = context.params | {"watch": False}
    file = file_of(given["target"])
    known: list[Source] = [("file", str(file.absolute()))] if file else []
    # A module that could not be imported may be about to appear.
    beside: list[Source] = [("files", f"{file.absolute().parent}\n*.py")] if file else []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    while True:
        before = {source: state_of(source) for source in (*known, *beside)}
        status, reads = _run(call, list(_arguments(context.command, given)))
        states = reads or {}
        if status or reads is None:  # it may have stopped before it came to most of its files
            states = before | states
        if status != _WRONG_CALL:  # the edits are stored, so only those from files are made again
            from_files = [edit for edit in given["edits"] if edit.partition("=")[2].startswith("@")]
            given |= {"edits": from_files, "unset": (), "task": None}
        if reads is None:
            call.note(f"The run's process died, with status {status}.")
        call.note("Watching for changes. Ctrl-C ends it.")
        changed = {name.partition("\n")[0].removeprefix(os.getcwd() + os.sep) for _, name in _changed(states)}
        call.note(f"Changed: {folded(sorted(changed))}")
        known = list(states)


def _arguments(command: click.Command, given: dict[str, Any]) -> Iterator[str]:
    for option in command.params:
        if isinstance(option, click.Option):
            value = given.get(option.name or "")
            for each in value if option.multiple and value else [value]:
                text = ",".join(map(str, each)) if isinstance(each, tuple) else each
                if each is not None and each is not False and each != ():
                    yield option.opts[-1] if option.is_flag else f"{option.opts[-1]}={text}"
    yield from ("--", given["target"], *given["edits"])


def _run(call: Invocation, arguments: list[str]) -> tuple[int, dict[Source, str] | None]:
    with tempfile.TemporaryDirectory() as folder:
        report = os.path.join(folder, "reads.json")
        # Python checks cached bytecode by size and whole seconds, so `-B` keeps it from writing any.
        command = [sys.executable, "-B", "-P", "-m", "lineage", "run", *arguments]
        # In a session of its own it gets Ctrl-C once, from here.
        child = subprocess.Popen(
            command,
            stdout=call.out.stream,
            env=os.environ | {READS_FILE: report},
            start_new_session=True,
        )
        try:
            return child.wait(), load_reads(report)
        except KeyboardInterrupt:
            with suppress(ValueError):  # on Windows the console has told it already
                child.send_signal(signal.SIGINT)
            status = child.wait()
            if status == INTERRUPTED:  # it has said so
                click.get_current_context().exit(status)
            raise
        finally:
            child.kill()  # after a second Ctrl-C


def _changed(states: dict[Source, str]) -> list[Source]:
    """Waits for a change, and then for a moment without one, as a save may take several writes."""
    last = states
    while True:
        began = time.monotonic()
        now = {source: state_of(source) for source in states}
        if now == last != states:
            return [source for source in states if now[source] != states[source]]
        last = now
        time.sleep(max(_PAUSE, (time.monotonic() - began) * _IDLE_SHARE * (now == states)))
