"""The schedule database without the dialogue: as tools for an agent, and as iCalendar."""

import inspect
import json
import os
import uuid
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from lineage.base.hashing import tagged_hash
from lineage.errors import InputError, LineageError, suggest
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.operations import OPERATIONS

_BY_NAME: dict[str, Any] = {operation.__name__: operation for operation in OPERATIONS}


class ScheduleTools:
    """The operations of `schedule` on the SQLite file `db`, under the same guard and audit."""

    def __init__(self, db: str | os.PathLike[str]) -> None:
        self._db = Database(db)

    @property
    def definitions(self) -> list[dict[str, Any]]:
        """For the `tools` argument of OpenAI's chat completions."""
        return [
            {
                "type": "function",
                "function": {
                    "name": name,
                    "description": " ".join(str(operation.__doc__).split()),
                    "parameters": _arguments_of(operation).model_json_schema(),
                },
            }
            for name, operation in _BY_NAME.items()
        ]

    def call(
        self, name: str, arguments: str | Mapping[str, Any] = "{}", *, idempotency_key: str | None = None
    ) -> dict[str, Any]:
        """Run one tool call. A mistake or a refusal comes back as `{"error": ...}`, for the model to read.

        With the tool call's id as `idempotency_key`, a retry writes nothing and returns the first result.
        """
        if not isinstance(idempotency_key, str | None):
            raise InputError(f"idempotency_key= takes the id of the tool call, not {idempotency_key!r:.60}.")
        if not isinstance(name, str) or name not in _BY_NAME:
            return {"error": f"There is no tool {name!r}.{suggest(name, _BY_NAME)}"}
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
            given = dict(given) if isinstance(given, Mapping) else {} if given is None else given
            checked = _arguments_of(_BY_NAME[name]).model_validate(given)
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
            ]
            return {"error": "; ".join(faults)}
        except (ValueError, RecursionError) as error:
            return {"error": f"The arguments are not JSON: {error}"}
        # Some servers number the calls of each reply from 0, so an id alone does not name a call.
        key = tagged_hash("tool", ascii(idempotency_key or uuid.uuid4().hex), name, checked.model_dump_json())
        try:
            result: dict[str, Any] = _BY_NAME[name](self._db, checked, key)
        except LineageError as error:
            return {"error": str(error)}
        return result

    def icalendar(self) -> str:
        """The schedules as the text of an `.ics` file. Needs the extra `ical`.

        Times have no zone, and a schedule with no time lasts all day. An event keeps its `UID` from one
        export to the next.
        """
        from lineage.pipelines.builtin.schedule.ical import calendar_of

        return calendar_of(self._db)


def _arguments_of(operation: Any) -> Any:
    return inspect.signature(operation).parameters["arguments"].annotation
