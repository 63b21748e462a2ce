"""What the parts that hold conversations share."""

from collections.abc import Callable

import click

from lineage import LineageError, Model


def model_options(command: Callable) -> Callable:
    command = click.option("--base-url", help="The model's server.")(command)
    return click.option("--model", help="Read with this model as well as the built-in reader.")(command)


def model_from(name: str | None, base_url: str | None, **settings: object) -> Model | None:
    if name is None and base_url:
        raise click.UsageError("--base-url needs --model.")
    try:
        return None if name is None else Model(name, base_url, temperature=0, **settings)
    except LineageError as error:
        raise click.UsageError(str(error)) from None


def percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "-"
