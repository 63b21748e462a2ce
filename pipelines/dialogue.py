"""A form, with lookups and branches, wired to the five steps."""

import os
import sys
from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import partial
from types import FrameType
from typing import Annotated, Any, TypeVar, Union, overload

from pydantic import SkipValidation

from lineage.codehash.hints import resolve_hints
from lineage.errors import DefinitionError, InputError
from lineage.logs import LogPipeline, add_glossary, add_log, never_put_off
from lineage.model import Model
from lineage.nodes.entries import FactEdit, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.plan import execute_plan
from lineage.nodes.requests import asks_to_confirm
from lineage.pipeline import Pipeline
from lineage.pipelines.addresses import BY_NAME, Addresses
from lineage.pipelines.conversation import Conversation
from lineage.pipelines.including import include_in_plan
from lineage.pipelines.lookups import check_lookup_name, check_lookup_reads
from lineage.pipelines.requests import GATE
from lineage.pipelines.steps import FormSteps, Steps, declare_completeness, declare_consent, redeclare
from lineage.pipelines.transcript import TURNS
from lineage.pipelines.turns import time_zone

F = TypeVar("F", bound=Callable[..., Any])
_COMPLETE = "completeness.complete"
_ASKS = ("completeness.incomplete", "completeness.needs_words")
# `why` names the wiring between the steps. These put it as a dialogue's author wrote it.
_GLOSSARY = {
    **{
        f"{step}.{part}": "facts"
        for step in ("completeness", "accumulate")
        for part in ("definite", "values")
    },
    f"it is no longer skipped (before, {_COMPLETE} is not true)": "the form became complete",
    **{
        f"it is no longer skipped (before, {gate} is not true)": "there is something to ask" for gate in _ASKS
    },
    f"{_COMPLETE} is not true": "the form is not complete",
    **{f"{gate} is not true": "there is nothing to ask" for gate in _ASKS},
    "because parse changed": "because the log of turns and edits changed",
    ": parse changed": ": the log of turns and edits changed",
}


class Dialogue:
    """Fills in `form` by conversation. `pipeline` is the graph underneath."""

    _steps: Steps = FormSteps()

    def __init_subclass__(cls, steps: Steps | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._steps = steps or cls._steps

    def __init__(self, form: Form) -> None:
        if not isinstance(form, Form):
            raise DefinitionError(
                f"Dialogue takes a Form, not a {type(form).__name__}. Make one with Form.load."
            )
        self.form = form
        self._lookup_slots: dict[str, tuple[str, ...]] = {}
        pipeline: Pipeline = LogPipeline(form.name)
        self.pipeline = pipeline
        add_glossary(pipeline, _GLOSSARY)
        pipeline.resource("form", Form, default=form)
        pipeline.resource("model", Model | None)
        add_log(pipeline, TURNS, Utterance | FactEdit)
        never_put_off(pipeline, "completeness", "question")  # the reply is made of them
        self._results = self._steps.declare(pipeline, form)
        self._declare_plan()

    @overload
    def branch(self, fn: F, /, **options: Any) -> F: ...

    @overload
    def branch(self, /, **options: Any) -> Callable[[F], F]: ...

    def branch(self, fn: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
        """Declare a part of the plan, which runs once the form is complete. Takes the options of `node`."""
        add = partial(self._add, "branch", options, sys._getframe(1))
        return add if fn is None else add(fn)

    @overload
    def lookup(self, fn: F, /, **options: Any) -> F: ...

    @overload
    def lookup(self, /, **options: Any) -> Callable[[F], F]: ...

    def lookup(self, fn: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
        """Declare a source of facts for the rules, which runs once its inputs are filled.

        It may return a `Rejection` of a slot instead. Takes the options of `node`.
        """
        add = partial(self._add, "lookup", options, sys._getframe(1))
        return add if fn is None else add(fn)

    def include(self, pipeline: Pipeline, name: str, *, inputs: Mapping[str, Any] | None = None) -> None:
        """Add a pipeline that runs once the form is complete. Its final nodes are parts of the plan."""
        addresses = Addresses(self.form, "completeness", self._results["lookup"], f"Included {name!r}")
        parts = include_in_plan(self.pipeline, pipeline, name, inputs, addresses, _COMPLETE, sys._getframe(1))
        others = {
            each: kind for each, kind in self._results["branch"].items() if not each.startswith(f"{name}/")
        }
        self._results["branch"] = others | parts
        self._declare_plan()

    def open(
        self,
        name: str | None = None,
        store: str | os.PathLike[str] | None = None,
        resources: Mapping[str, object] | None = None,
        *,
        model: Model | None = None,
        timezone: str | tzinfo | None = None,
        **options: Any,
    ) -> Conversation:
        """A conversation. Takes the arguments of `Pipeline.open`; with no `model`, none is needed."""
        check_dialogue(self)
        zone = time_zone(timezone)
        given = {**(resources or {}), **({} if model is None else {"model": model})}
        if not isinstance(given.get("model"), Model | None):
            raise InputError(f"model= takes a Model, such as Model('gpt-5.2'), not {given['model']!r}.")
        workspace = self.pipeline.open(name, store, given, **options)
        return Conversation(self.form, workspace, zone, self._steps.bind(self.form, given))

    def _add(self, kind: str, options: dict[str, Any], caller: FrameType, fn: F) -> F:
        name = options.get("name") or getattr(fn, "__name__", "")
        owner = f"{kind.capitalize()} {name!r}"
        if name in BY_NAME or (name == GATE and asks_to_confirm(self.form)):
            raise DefinitionError(f"{owner}: that name is taken by the dialogue itself.")
        if kind == "lookup":
            check_lookup_name(self.form, name)
        try:
            hints = resolve_hints(fn, caller.f_locals)
        except NameError as error:
            raise DefinitionError(f"{owner}: {error}") from None
        step = "completeness" if kind == "branch" else "accumulate"
        addresses = Addresses(self.form, step, self._results["lookup"], owner)
        wiring = addresses.wire(options, hints)
        if kind == "branch":
            wiring["when"].insert(0, _COMPLETE)
        self.pipeline.node(fn, **{**options, **wiring})
        self._results[kind][name] = hints.get("return", Any)
        if kind == "branch":
            self._declare_plan()
        else:
            parents = [slot for parent in addresses.sources for slot in self._lookup_slots.get(parent, ())]
            self._lookup_slots[name] = tuple(dict.fromkeys([*addresses.slots, *parents]))
            declare_completeness(self.pipeline, self.form, self._lookup_slots)
        return fn

    def _declare_plan(self) -> None:
        def assemble(**results: Any) -> Any:
            return execute_plan(**results)

        # The annotation tells the store which classes a plan may hold; each is validated already.
        kinds: list[Any] = list(self._results["branch"].values())
        results: Any = Union[(*kinds, Any)]
        assemble.__annotations__["return"] = Annotated[dict[str, results], SkipValidation]
        reads = {name: (name,) for name in self._results["branch"]}
        redeclare(self.pipeline, "execute_plan", assemble, inputs=reads, when=_COMPLETE)
        if asks_to_confirm(self.form):
            declare_consent(self.pipeline)


def check_dialogue(dialogue: Dialogue) -> None:
    """What can be checked only once every lookup is declared. Not public."""
    check_lookup_reads(dialogue.form, dialogue._results["lookup"])
