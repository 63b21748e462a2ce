"""Putting a reply's tool calls together, from servers that leave out ids or indexes, or repeat them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class _Partial:
    index: object
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    others: dict[str, Any] = field(default_factory=dict)

    @property
    def has_whole_arguments(self) -> bool:
        text = "".join(self.arguments).rstrip()
        try:
            return text.endswith("}") and isinstance(json.loads(text), dict)
        except (ValueError, RecursionError):
            return False


class ToolCalls:
    def __init__(self, turn: int) -> None:
        self._turn = turn
        self._calls: list[_Partial] = []

    def add(self, fragments: object, *, are_whole: bool) -> None:
        for fragment in fragments if isinstance(fragments, list) else ():
            if not isinstance(fragment, dict):
                continue
            others = {key: value for key, value in fragment.items() if value is not None}
            index, call_id = others.pop("index", None), str(others.pop("id", ""))
            function = others.pop("function", None)
            function = function if isinstance(function, dict) else {}
            name, arguments = str(function.get("name") or ""), function.get("arguments")
            if not isinstance(arguments, str):
                arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
            call = None if are_whole else self._continued(index, call_id, name, arguments)
            if call is None:
                self._calls.append(call := _Partial(index))
            call.id = call.id or call_id
            call.name += "" if name == call.name else name
            call.arguments.append(arguments)
            call.others |= others

    def _continued(self, index: object, call_id: str, name: str, arguments: str) -> _Partial | None:
        for call in reversed(self._calls):
            is_other_id = bool(call_id and call.id) and call_id != call.id
            # Some servers give each fragment a new id, so only one with a name starts a call.
            if index in (None, call.index) and not (is_other_id and (name or index is None)):
                starts_anew = name and (arguments or not call_id or name != call.name)
                return None if starts_anew and call.has_whole_arguments else call
        return None

    def whole(self) -> list[dict[str, Any]]:
        calls: dict[str, dict[str, Any]] = {}
        for place, call in enumerate(self._calls):
            # Nine letters and digits, which is all that Mistral's templates take.
            call_id = call.id if call.id and call.id not in calls else f"c{self._turn:04}{place:04}"
            function = {"name": call.name, "arguments": "".join(call.arguments).strip() or "{}"}
            calls[call_id] = {**call.others, "id": call_id, "type": "function", "function": function}
        return list(calls.values())
