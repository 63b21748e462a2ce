"""Whose doing something is, judged by the stack."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType

from lineage.codehash.origins import library_of_globals

# What these read on the way is no input of the node: code, certificates, proxies, and the store itself.
_MACHINERY = tuple(
    f"{name}."
    for name in (
        *("importlib._bootstrap", "importlib._bootstrap_external", "importlib.metadata", "zipimport"),
        *(
            "_frozen_importlib",
            "_frozen_importlib_external",
            "linecache",
            "inspect",
            "traceback",
            "sysconfig",
            "tempfile",
        ),
        *("zoneinfo", "gettext", "mimetypes", "platform", "distro", "ctypes", "uuid", "multiprocessing"),
        *("ssl", "truststore", "certifi", "netrc", "urllib.request", "urllib3", "httpx", "httpx2"),
        *("requests.utils", "requests.sessions", "coverage", "bdb", "pdb", "_pytest", "lineage.store"),
        *(f"lineage.execution.{name}" for name in ("observing", "prices", "remote")),
    )
)
# Even the user's code is not the node's when these call it: a scripted model, a log handler, a fingerprint.
_FOREIGN = frozenset(
    {"logging", "warnings", "lineage.codehash.values", "lineage.graph.structure", "lineage.graph.live"}
    | {"lineage.model.scripted", "lineage.model.transport", "lineage.model.wrapping.sending"}
    | {"lineage.engine.validity", "lineage.codehash.access", "lineage.codehash.sources"}
)
_BODIES = ("lineage.execution.job", "lineage.execution.steps")
library_files: set[str] = set()


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file in library_files:
        return False
    names, module = frame.f_globals, module_of(frame)
    is_generated = "debug_info" in names or module.startswith("namedtuple_")  # the first is Jinja's
    if not module and (caller := frame.f_back):  # as from a library's `exec`
        is_generated = is_generated or "site-packages" in str(caller.f_globals.get("__file__"))
    if library_of_globals(names) is None and not module.startswith("lineage.") and not is_generated:
        return True
    if file == names.get("__file__") or file.startswith("<frozen "):
        library_files.add(file)
    return False


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """Up to where the node or step was called."""
    while frame and module_of(frame) not in _BODIES:
        yield frame
        frame = frame.f_back


def is_body(frame: FrameType) -> bool:
    return frame.f_back is not None and module_of(frame.f_back) in _BODIES


def is_nodes(frame: FrameType) -> bool:
    is_in_library = True
    for each in stack(frame):
        is_in_library = is_in_library and not is_users(each)
        if (module := module_of(each)) in _FOREIGN or (is_in_library and _is_machinery(each, module)):
            return False
    return True


def _is_machinery(frame: FrameType, module: str) -> bool:
    if not f"{module}.".startswith(_MACHINERY):
        return False
    # These two also read data for the user. Otherwise the next frame tells.
    if module == "linecache" and (caller := frame.f_back):
        return module_of(caller) != module and not is_users(caller)
    return frame.f_code.co_name != "get_data"
