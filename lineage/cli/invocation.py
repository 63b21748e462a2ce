"""One call of one command: where it prints, and which workspace it means."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from lineage.base.extras import imported
from lineage.cli import reports
from lineage.cli.progress import Progress
from lineage.cli.terminal import Styled, Terminal, repaired
from lineage.data.rendering import as_text
from lineage.engine.timeline import Timeline
from lineage.errors import DefinitionError, InputError, LimitReached, LineageError, suggest
from lineage.history.run import Run, RunFailed, view_of
from lineage.store.connect import connect, is_address
from lineage.store.store import Store
from lineage.targets.loading import Opened, Target, load_target, looks_like_target
from lineage.targets.resources import load_resources
from lineage.targets.userfiles import place_of
from lineage.views.runs import Data, final_names, outcome_data, preview_data, reply_data, run_data

if TYPE_CHECKING:
    from lineage.engine.preview import Preview
    from lineage.pipelines import Conversation, Reply

_CONNECT_SECONDS = 10
_MOST_RESULTS, _MOST_LINES = 3, 30


@dataclass(frozen=True)
class Options:
    as_json: bool = False
    store: str | None = None
    workspace: str | None = None
    model: str | None = None
    base_url: str | None = None
    price: tuple[Decimal, Decimal] | None = None
    resource: tuple[str, ...] = ()
    db: str | None = None
    executor: str | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: Decimal | None = None


class Invocation:
    def __init__(self, options: Options, out: Terminal, err: Terminal, cleanup: ExitStack) -> None:
        self.options = options
        self.out = out
        self.status = 0
        self.progress = cleanup.enter_context(Progress(err))
        self.workspace_name = options.workspace and repaired(options.workspace)
        self.limits: Data = {name: value for name, value in vars(options).items() if name.startswith("max_")}
        self.acts = False
        """Whether this call was to bring the outside world in line with a run."""
        self.opened: Opened | None = None
        self._target_word = "TARGET"
        self.err = err
        self._cleanup = cleanup

    def result(self, data: Any, render: Callable[[Terminal, Any], None] | str | None = None) -> None:
        """Print the command's outcome: as JSON, or else as a sentence or through `render`."""
        self.progress.clear()
        if self.options.as_json:
            self.out.json(data)
        elif isinstance(render, str):
            self.out.line(render)
        elif render:
            render(self.out, data)
        if self.acts and isinstance(data, dict):
            self.check_effects(data)
            for name in list(data.get("clashes", ()))[:1]:
                self.advise("To settle a conflict", "pin", name, "--edit", "--merge")

    def advise(self, purpose: str, *command: str, workspace: str | None = None) -> None:
        self.note(f"{purpose}: {self._command(*command, workspace=workspace)}")

    def report(self, run: Run, conversation: Conversation | None) -> None:
        """A run, under the reply that the conversation has now."""
        if conversation or self.options.as_json:
            self.result(outcome_data(run, conversation), reports.reply_report)
        else:
            self.result(run_data(view_of(run)), reports.run_report)

    def finish(self, run: Run) -> Data:
        """Print a pipeline's results or a conversation's reply, unless JSON is wanted. Returns the data."""
        conversation = self.opened.conversation if self.opened else None
        self.progress.clear()
        if self.options.as_json:
            return outcome_data(run, conversation)
        if conversation:
            reports.reply_report(self.out, data := outcome_data(run, conversation))
            return data
        view = view_of(run)
        for name in final_names(view)[-_MOST_RESULTS:]:
            lines = as_text(view.summary(name)).rstrip("\n").split("\n")
            self.out.line(Styled(name, "bold"))
            self.out.line("\n".join(lines[:_MOST_LINES]))
            if hidden := lines[_MOST_LINES:]:
                more = reports.counted(len(hidden), "more line")
                self.out.line(Styled(f"… {more}: lineage show {name}", "dim"))
            self.out.line()
        reports.run_report(self.out, data := run_data(view))
        return data

    def reply(self, reply: Reply) -> None:
        self.result(reply_data(reply), reports.reply_report)

    def preview(self, preview: Preview) -> None:
        self.result(preview_data(preview), reports.preview_report)

    def check_effects(self, data: Data) -> None:
        """A run whose effects have not followed it has failed. A dry run has no `run`."""
        from lineage.effects.status import AFTER_FAILURE, UNCONFIRMED

        statuses = {effect["status"] for effect in data.get("effects", ())} if "run" in data else set()
        waiting = [each for each in data["effects"] if each["status"] == "waiting"] if statuses else []
        for_approval = [
            each for each in waiting if not each["reason"].startswith((AFTER_FAILURE, UNCONFIRMED))
        ]
        if len(for_approval) < len(waiting):
            self.note(f"To try what failed again: {self._command('resume')}")
        for node, digest in {each["node"]: each["digest"] or "" for each in for_approval}.items():
            self.note(f"To approve: {self._command('approve', node, digest[:12])}")
        if "pending" in statuses:
            advice = f"`{self._command('resume')}` finishes it."
            self.err.line(Styled("error: ", "failed"), f"An effect is pending. {advice}")
        if "unknown" in statuses:
            advice = "Find out whether it went through, and tell `lineage settle`."
            self.err.line(Styled("error: ", "failed"), f"An effect was cut off in mid-call. {advice}")
        self.status = self.status or int(bool(statuses & {"pending", "unknown"}))

    def _command(self, name: str, *arguments: str, workspace: str | None = None) -> str:
        """A command on the same target and workspace, to paste. A store's URL may hold a password."""
        options = self.options
        store = "URL" if options.store and is_address(options.store) else options.store
        server = "URL" if {*(options.base_url or "")} & {*"@?"} else options.base_url
        places = [("-w", workspace or options.workspace), ("--store", store), ("--db", options.db)]
        places += [("--model", options.model), ("--base-url", server)]
        places += [("--price", ",".join(map(str, options.price or ())))]
        places += [("--resource", each) for each in options.resource]
        context = click.get_current_context()
        program: Any = context.find_root().command
        flags = {flag for each in program.commands[name].params for flag in each.opts}
        target = context.params.get("target") or self._target_word
        given = [word for flag, value in places if value and flag in flags for word in (flag, value)]
        return shlex.join(["lineage", name, target, *filter(None, arguments), *given])

    def note(self, text: str) -> None:
        with self.progress.paused():
            self.err.line(Styled(" ".join(text.split()), "dim"))

    def fail(self, error: LineageError) -> Data:
        """Report an error and set the exit status. Returns it as data, with what its run had finished."""
        self.progress.clear()
        self.status = 2 if isinstance(error, InputError | DefinitionError) else 1
        message, data = str(error), {}
        if isinstance(error, RunFailed | LimitReached) and error.run:
            data = run_data(view_of(error.run))
            if not self.options.as_json:
                reports.run_report(self.out, data)
        if isinstance(error, RunFailed):
            place = error.__cause__ and place_of(error.__cause__)
            message += f" ({place})" if place else ""
            message += (
                "\nWhat finished is kept: `lineage resume` tries again, `lineage undo` discards the edit."
            )
        elif self.options.model and "price=(input, output)" in message:
            message = message.replace("price=(input, output)", "--price IN,OUT")
        elif "needs the resource 'model'" in message:
            message = message.partition(" Hand it over")[0] + " Name one with --model."
        elif lacking := re.fullmatch(r"(.* needs the resource '(.*)'\.) Hand it over .*", message):
            message = f"{lacking[1]} Give it with --resource {lacking[2]}=file.py:attribute."
        self.err.line(Styled("error: ", "failed"), message)
        return {**data, "error": message}

    def open(self, target: Target | str) -> Opened:
        target = load_target(target) if isinstance(target, str) else target
        name = target.name if self.workspace_name is None else self.workspace_name
        given: Data = {"store": self.options.store, **self.open_options(target)}
        given["on_event"] = self.progress.on_event if self.err.is_interactive else None
        self.acts = True
        self.opened = opened = target.open(name, **given)
        self._cleanup.enter_context(opened.workspace)
        return opened

    def open_options(self, target: Target) -> Data:
        given: Data = {"resources": self.resources()}
        if self.options.db is not None:
            if not target.takes_db:
                raise InputError(f"--db is for the target `schedule`, not for {target.name!r}.")
            given["db"] = self.options.db
        if self.options.executor is not None:
            given["executor"] = self._cleanup.enter_context(_dask_client(self.options.executor))
        return given

    def resources(self) -> Data:
        named = load_resources(map(repaired, self.options.resource))
        if "model" in named and self.options.model is not None:
            raise InputError("--model and --resource both give the resource 'model'. Leave one out.")
        if self.options.model is None:
            if self.options.base_url is not None:
                raise InputError("--base-url needs --model, the name of a model on that server.")
            if self.options.price is not None:
                raise InputError("--price needs --model. A model that your code makes takes price=.")
            return named
        from lineage.model import Model

        model = Model(self.options.model, base_url=self.options.base_url, price=self.options.price)
        return {**named, "model": model}

    @cached_property
    def store(self) -> Store:
        store = connect(self.options.store)
        self._cleanup.callback(store.backend.detach)
        return store

    def split(self, words: Sequence[str], least: int = 0, most: int = 0) -> tuple[Target | None, list[str]]:
        """Tell an optional target from the command's own arguments, of which it takes `least` to `most`."""
        if not least <= len(words) <= most + 1:
            context = click.get_current_context()
            usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
            raise InputError(f"Too {'few' if len(words) < least else 'many'} arguments. Usage: {usage}")
        has_target = len(words) > most or (
            len(words) > least and looks_like_target(words[0]) and not self._is_node(words[0])
        )
        self._target_word = words[0] if has_target else self._target_word
        return (load_target(words[0]), list(words[1:])) if has_target else (None, list(words))

    def timeline(self, target: Target | None) -> Timeline:
        """An existing workspace: the one named, else the target's, else the only one."""
        pipeline = target.name if target else None
        name = self.workspace_name
        if name is None:
            names = [ref.name for ref in self.store.refs() if pipeline in (None, ref.pipeline)]
            name = names[0] if len(names) == 1 else pipeline if pipeline in names else None
            if name is None and names:
                raise InputError(f"Say which workspace, with -w: {reports.folded(names)}.")
            if name is None:
                owner = f" of {pipeline!r}" if pipeline else ""
                raise InputError(f"The store {self.store.backend.label} has no workspace{owner} yet.")
        timeline = Timeline(self.store, name, pipeline)
        if timeline.ref() is None:
            hint = suggest(name, (ref.name for ref in self.store.refs()))
            raise InputError(f"The store {self.store.backend.label} has no workspace {name!r}.{hint}")
        self.workspace_name = name
        return timeline

    def _is_node(self, word: str) -> bool:
        """A node that shares its name with a built-in target is meant, when the workspace has one."""
        name = self.workspace_name
        with suppress(LineageError):
            refs = [ref for ref in self.store.refs() if name in (None, ref.name)]
            if len(refs) == 1 and refs[0].pipeline != word:
                return word in (Timeline(self.store, refs[0].name).head() or ())
        return False


def _dask_client(address: str) -> Any:
    distributed = imported("distributed", "dask", "--executor")
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("--executor takes the address of a Dask scheduler, such as tcp://10.0.0.5:8786.")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"--executor: no Dask scheduler answers at {address!r}. {error}") from None
