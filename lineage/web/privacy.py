"""Error messages are written for whoever runs the program. A caller must not learn its folders from them."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

_ROOT = r"(?:/|[A-Za-z]:[\\/]+)"
# Only quotes show where a path with spaces in it ends.
_FOLDERS = re.compile(
    rf"""(?<=['"]){_ROOT}(?:[^'"/\\\n]+[/\\]+)+|(?<![\w:/\\.…]){_ROOT}(?:[^\s'"/\\]+[/\\]+)+"""
)
_COMPLAINT = re.compile(r"\w*Error: (.+)", re.DOTALL)


def without_folders(message: str) -> str:
    """An absolute path keeps its last part."""
    return _FOLDERS.sub("…/", message)


def with_private_errors(answer: dict[str, Any]) -> Any:
    """Takes folders out of what nodes, steps and effects failed with, also where it is quoted."""
    messages = (message.rstrip(".") for message in _failures(answer) if message)  # as `why` quotes them
    changes = {old: new for old in messages if (new := without_folders(old)) != old}
    return _with_private_reads(_replaced(answer, changes) if changes else answer)


def _with_private_reads(answer: dict[str, Any]) -> dict[str, Any]:
    """A file outside the project is known by its whole path, which `why` names too."""
    private: dict[str, Any] = {}
    match answer:
        case {"outcome": dict(outcome)}:
            private["outcome"] = _with_private_reads(outcome)
        case {"why": dict(why)}:
            private["why"] = {name: without_folders(text) for name, text in why.items()}
        case {"why": str(why), "observed": observed}:
            private["why"] = without_folders(why)
            private["observed"] = [each | {"label": without_folders(each["label"])} for each in observed]
    return answer | private


def _failures(answer: dict[str, Any]) -> Iterator[str | None]:
    outcome = answer.get("outcome", answer)
    if outcome.get("status") == "failed":
        yield outcome["why"]
    yield from (outcome["why"].get(name) for name in outcome.get("failed", ()))
    yield from (effect["reason"] for effect in outcome.get("effects", ()))
    activity = answer.get("activity", answer)
    yield activity.get("code", {}).get("error")
    going = (activity.get("going") or {}).get("calls", {}).values()
    for entry in chain(outcome.get("trace", ()), *going):
        yield entry.get("error")
        # A tool's ValueError is its result, and is quoted to the model.
        if entry.get("kind") == "tool" and (
            complaint := _COMPLAINT.match(str(entry.get("result", entry.get("got"))))
        ):
            yield complaint[1]


def _replaced(value: Any, changes: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, changes) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(each, changes) for each in value]
    if isinstance(value, str):
        for old, new in changes.items():
            value = value.replace(old, new)
    return value
