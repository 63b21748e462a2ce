"""Resources that the command line names, as `NAME=file.py:attribute`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from lineage.errors import InputError, suggest
from lineage.targets.userfiles import run_file

_RESOURCE = re.compile(r"([^=]+)=(.+\.py):(\w+)", re.I | re.S)


def load_resources(words: Iterable[str]) -> dict[str, object]:
    resources: dict[str, object] = {}
    for word in words:
        if not (match := _RESOURCE.fullmatch(word)):
            # What follows the name may be an address with a password, given here by mistake.
            name = "".join(re.findall(r"^\w+(?==)", word)) or "NAME"
            raise InputError(f"--resource names an object in a Python file: {name}=file.py:attribute.")
        name, file, attribute = match.groups()
        if name in resources:
            raise InputError(f"--resource {name} is given twice.")
        if not os.path.isfile(path := os.path.expanduser(file)):
            raise InputError(f"--resource {name}: there is no file {file!r}.")
        module = _module_of(Path(path).resolve())
        if not hasattr(module, attribute):
            public = [each for each in vars(module) if not each.startswith("_")]
            raise InputError(f"--resource {name}: {file} has no {attribute!r}.{suggest(attribute, public)}")
        resources[name] = resource = getattr(module, attribute)
        if resource is None:
            raise InputError(f"--resource {name}: {file}:{attribute} is None.")
    return resources


def _module_of(file: Path) -> ModuleType:
    """The target's own file, or one that it imports, must not run a second time."""
    for module in list(sys.modules.values()):
        place = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(place, str) and place.endswith(file.name) and Path(place).resolve() == file:
            return module
    return run_file(file)
