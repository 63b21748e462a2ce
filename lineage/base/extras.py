"""Optional dependencies."""

from importlib import import_module
from typing import Any

from lineage.errors import DefinitionError


def imported(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that says what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise DefinitionError(
            f"{purpose} needs {error.name or module}, of the extra `{extra}`. "
            f"In a clone of lineage, install it with: pip install '.[{extra}]'"
        ) from None
