"""What all commands share: their options, and how errors become messages and exit statuses."""

from __future__ import annotations

import atexit
import functools
import gc
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any

import click

from lineage.base.collector import collector_paused
from lineage.cli.terminal import Terminal, reserved_stdout
from lineage.errors import LineageError, suggest

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

Decorator = Callable[[Any], Any]
INTERRUPTED, PIPE_CLOSED = 130, 141
READS_FILE = "_LINEAGE_READS"
"""The variable in which `--watch` tells a run where to list the files that it read."""
# More objects than the imports and one turn make.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _dollars(text: str) -> Decimal:
    with suppress(InvalidOperation):
        amount = Decimal(text.strip().removeprefix("$"))
        if amount.is_finite() and amount >= 0 and abs(amount.adjusted()) < 20:
            return amount
    raise click.BadParameter(f"{text!r} is not a number of dollars, 0 or more, such as 0.25.")


def _price(text: str) -> tuple[Decimal, ...]:
    if text.count(",") != 1:
        raise click.BadParameter(f"{text!r} is not two prices, for input and output, such as 0.15,0.60.")
    return tuple(map(_dollars, text.split(",")))


JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
STORE = click.option("--store", help="A folder or a PostgreSQL URL. Default: $LINEAGE_STORE, else .lineage.")
WORKSPACE = click.option("-w", "--workspace", metavar="NAME", help="Default: the target's name.")
PLACE = [WORKSPACE, STORE]
DB = click.option("--db", metavar="FILE", help="The database of `schedule`. Default: in the store's folder.")
RESOURCE = click.option(
    "--resource",
    multiple=True,
    metavar="NAME=FILE.py:ATTRIBUTE",
    help="Supply a resource from a Python file.",
)
MODEL = [
    click.option("--model", metavar="NAME", help="Supply the resource `model`."),
    click.option("--base-url", metavar="URL", help="The model's server. Default: $OPENAI_BASE_URL."),
    click.option("--price", type=_price, metavar="IN,OUT", help="The model's dollars for a million tokens."),
    RESOURCE,
]
EXECUTOR = click.option("--executor", metavar="ADDRESS", help="Run the nodes on this Dask scheduler.")
RESOURCES = [*MODEL, DB, EXECUTOR]
LIMITS = [
    click.option(f"--max-{of}", type=click.IntRange(0), metavar="N", help=f"Start no model call past N {of}.")
    for of in ("calls", "tokens")
] + [click.option("--max-cost", type=_dollars, metavar="DOLLARS", help="Start no model call past this cost.")]
DRY_RUN = click.option("--dry-run", is_flag=True, help="List what would run, and its cost. Change nothing.")
TARGET = click.argument("target")
NODE = click.argument("node")
TASK = click.option("--task", metavar="NAME", help="The form's task, if it has several.")
_LIMITS = ("max_calls", "max_tokens", "max_cost")
_SHARED = (
    "as_json",
    "store",
    "workspace",
    "model",
    "base_url",
    "price",
    "resource",
    "db",
    "executor",
    *_LIMITS,
)


def words(usage: str) -> Decorator:
    """The positional arguments of a command whose target is optional. See `Invocation.split`."""
    return click.argument("words", nargs=-1, metavar=f"[TARGET] {usage}".strip())


def command(*parameters: Decorator) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of `function(call, ...)`. The shared options go into `call`, the rest follow it."""

    def declare(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def callback(**given: Any) -> None:
            shared = {name: given.pop(name) for name in _SHARED if name in given}
            click.get_current_context().exit(_invoke(functools.partial(function, **given), shared))

        for parameter in reversed([*parameters, JSON]):
            parameter(callback)
        return click.command(function.__name__.rstrip("_"))(callback)

    return declare


def _invoke(function: Callable[[Invocation], None], shared: dict[str, Any]) -> int:
    try:
        with collector_paused():
            from lineage.cli.invocation import Invocation, Options

        with reserved_stdout() as stdout, warnings.catch_warnings(), ExitStack() as cleanup:
            call = Invocation(Options(**shared), Terminal(stdout), Terminal(sys.stderr), cleanup)
            warnings.showwarning = lambda message, *_, **__: call.note(f"warning: {message}")
            try:
                _perform(function, call)
            except LineageError as error:
                call.result(call.fail(error))
            return call.status
    except KeyboardInterrupt:
        click.echo("\nInterrupted. What had finished is kept.", err=True)
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def _perform(function: Callable[[Invocation], None], call: Invocation) -> None:
    """Any command that runs nodes may come to a question."""
    from lineage.history.run import Waiting

    try:
        function(call)
    except Waiting as waiting:
        from lineage.cli.prompting import carry_on

        call.result(carry_on(call, waiting))


class Sections(click.Group):
    """A group whose help lists its commands under headings."""

    def __init__(self, name: str, sections: dict[str, list[click.Command]], help: str) -> None:
        commands = [each for section in sections.values() for each in section]
        super().__init__(name, commands, help=help, context_settings={"help_option_names": ["-h", "--help"]})
        self._sections = sections

    def __call__(self, *args: Any, **settings: Any) -> Any:
        """Run as the whole program, with little of the cycle collector's scanning of what was imported.

        Not beside the user's Python, whose cycles may hold much memory, or a file that is yet to be flushed.
        """
        if args or "args" in settings or any(".py" in word.lower() for word in sys.argv[1:]):
            return self.main(*args, **settings)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        return self.main(**settings)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:7}", each.get_short_help_str(68)) for each in commands])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {args[0]!r}.{suggest(args[0], self.commands)}")
        return super().resolve_command(ctx, args)
