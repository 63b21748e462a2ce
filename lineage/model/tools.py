"""Typed functions that a model may call: how they are described, given arguments and run."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from lineage.data.classes import NotData
from lineage.data.encoding import encode
from lineage.data.rendering import jsonable
from lineage.errors import DefinitionError, InputError, suggest
from lineage.execution.job import WrongType
from lineage.execution.steps import Step
from lineage.execution.threads import in_thread, off_loop, result_of, schedule, threads
from lineage.model.exchange import Message
from lineage.model.shapes import describe_problems


class _Untitled(GenerateJsonSchema):
    """A title only repeats its field's name, and is paid for with every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool:
    def __init__(self, fn: Callable[..., Any]) -> None:
        self.step = step = Step(fn, "tool")
        self._subject = f"Tool {step.name!r}"
        body = step.fn.func if isinstance(step.fn, partial) else step.fn
        self.is_async = any(map(inspect.iscoroutinefunction, (body, type(body).__call__)))
        try:
            self._arguments = create_model(step.name, __config__=ConfigDict(extra="forbid"), **self._fields())
            schema = self._arguments.model_json_schema(schema_generator=_Untitled)
        except (NameError, ValueError, PydanticUserError) as error:
            reason = str(error).partition("\n")[0]
            raise DefinitionError(f"{self._subject} cannot be described to a model: {reason}") from None
        del schema["title"]
        described = {"name": step.name, "description": inspect.getdoc(body) or "", "parameters": schema}
        self.definition = {"type": "function", "function": described}

    def _fields(self) -> dict[str, Any]:
        """By alias, since pydantic keeps names such as `schema` and `_x` for itself."""
        fields, hints = {}, self.step.hints
        for index, (name, parameter) in enumerate(self.step.signature.parameters.items()):
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise DefinitionError(
                    f"{self._subject}: a model cannot fill {parameter}. Name each parameter."
                )
            if name not in hints:
                raise DefinitionError(f"{self._subject}: its parameter {name!r} needs a type annotation.")
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field_{index}"] = Annotated[hints[name], Field(alias=name)], default
        if "return" not in hints:
            raise DefinitionError(f"{self._subject} needs a return annotation, such as `-> str`.")
        _ = self.step.types
        return fields

    def bind(self, given: dict[str, Any]) -> inspect.BoundArguments:
        """Validated arguments, or a `ValueError` that tells the model what is wrong."""
        signature = self.step.signature
        misfit = f"The arguments do not fit {self.step.name}."
        for name in given:
            if name not in signature.parameters:
                raise ValueError(f"{misfit} It takes no {name!r}.{suggest(name, signature.parameters)}")
        try:
            valid = self._arguments.model_validate_json(json.dumps(given))
        except ValidationError as error:
            raise ValueError(f"{misfit} {describe_problems(error)}") from None
        bound = signature.bind_partial()
        for index, name in enumerate(signature.parameters):
            bound.arguments[name] = getattr(valid, f"field_{index}")
        return bound

    def as_text(self, result: Any) -> str:
        try:
            data = jsonable(encode(result, self.step.types.result.classes))
        except NotData as error:
            raise WrongType(f"{self._subject}: its result must be data, but {error}.") from None
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


@dataclass
class Use:
    """One tool call of a reply. Without a `tool` it cannot be made, and `answer` says why."""

    call: dict[str, Any]
    answer: str = ""
    tool: Tool | None = None
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] | None = None
    label: str = ""

    @property
    def name(self) -> str:
        return str(self.call["function"]["name"])

    def message(self) -> Message:
        return {"role": "tool", "tool_call_id": self.call["id"], "content": self.answer}

    def start(self) -> Future[Any]:
        if self.tool and self.tool.is_async:
            return schedule(self.arun(), None, blocks_shared_loop=threads.is_loop_thread())
        return in_thread(self.run)

    def run(self) -> None:
        assert self.tool
        with self.telling_the_model():
            self.answer = self.tool.as_text(self.tool.step.run(self.args, self.kwargs or {}, self.label))

    async def arun(self) -> None:
        assert self.tool
        if not self.tool.is_async:
            return await off_loop(self.run)
        with self.telling_the_model():
            result = await self.tool.step.arun(self.args, self.kwargs or {}, self.label)
            self.answer = self.tool.as_text(result)

    @contextmanager
    def telling_the_model(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.answer = f"Error: {error}"


class Toolbox:
    def __init__(self, functions: Iterable[Callable[..., Any]] | None) -> None:
        if functions is not None and (
            isinstance(functions, str | Mapping) or not isinstance(functions, Iterable)
        ):
            raise InputError(f"tools must be a list of functions, not {type(functions).__name__}.")
        tools = [Tool(fn) for fn in functions or ()]
        if isinstance(
            functions, set | frozenset
        ):  # its order differs in each process, and so would the request
            tools.sort(key=lambda tool: tool.step.name)
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            if self._tools.setdefault(tool.step.name, tool) is not tool:
                raise DefinitionError(f"Two tools are named {tool.step.name!r}. A model calls them by name.")
        self.definitions = tuple(tool.definition for tool in tools)

    def read(self, calls: Sequence[Mapping[str, Any]]) -> list[Use]:
        uses = []
        equal: Counter[tuple[str, bytes]] = Counter()
        for call in calls:
            function = dict(call["function"])
            use = Use({**call, "function": function})
            uses.append(use)
            with use.telling_the_model():
                name, given = use.name, _parsed_arguments(function)
                if name not in self._tools:
                    raise ValueError(f"There is no tool {name!r}. The tools are: {', '.join(self._tools)}.")
                bound = self._tools[name].bind(given)
                key = name, to_json(bound.arguments, bytes_mode="hex", fallback=repr)
                use.tool, use.args, use.kwargs = self._tools[name], bound.args, bound.kwargs
                use.label = str(equal[key])
                equal[key] += 1
        return uses


def _parsed_arguments(function: dict[str, Any]) -> dict[str, Any]:
    """Servers refuse a conversation that holds broken arguments, so those are emptied in `function`."""
    text = function["arguments"].strip() or "{}"
    try:
        given = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        function["arguments"] = "{}"
        raise ValueError(f"The arguments must be one valid JSON object, not: {text[:200]}")
    function["arguments"] = json.dumps(given, ensure_ascii=False)
    return given


def run_all(uses: Sequence[Use]) -> None:
    """Side by side. All finish, and so are saved, before the first failure is raised."""
    if len(uses) == 1 and uses[0].tool and not uses[0].tool.is_async:
        return uses[0].run()
    futures = [use.start() for use in uses]
    wait(futures)
    for future in futures:
        result_of(future)
    return None


async def arun_all(uses: Sequence[Use]) -> None:
    for failure in await asyncio.gather(*(use.arun() for use in uses), return_exceptions=True):
        if failure is not None:
            raise failure
