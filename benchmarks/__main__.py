"""`python -m benchmarks PART`. Any module or package here that has a click `command` is a part."""

import importlib
import pkgutil
from pathlib import Path

import click


class Parts(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in self._modules() if self.get_command(ctx, name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules():
            return None
        return getattr(importlib.import_module(f"benchmarks.{cmd_name}"), "command", None)

    def _modules(self) -> list[str]:
        found = pkgutil.iter_modules([str(Path(__file__).parent)])
        return [module.name for module in found if not module.name.startswith("_")]


if __name__ == "__main__":
    Parts(help="Measure lineage. Each part prints a table, and writes JSON and a chart.")()
