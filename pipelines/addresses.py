"""From the addresses that branches and lookups declare to those of the steps that hold the values."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

from lineage.data.classes import members, type_name
from lineage.data.paths import NoSuchField, follow, union_of
from lineage.errors import DefinitionError, suggest
from lineage.graph.address import Address, AddressLike
from lineage.graph.typecheck import assignable
from lineage.nodes.completeness import Rejection
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.slot import python_type_of
from lineage.nodes.values import NoPreference

BY_NAME = ("facts", "language", "task")
STEPS = ("turns", "parse", "accumulate", "completeness", "question", "execute_plan")


class Addresses:
    """For one branch or lookup. `step` is the node whose `values` and `definite` it may see."""

    def __init__(self, form: Form, step: str, lookups: Mapping[str, Any], owner: str) -> None:
        self._form, self._step, self._lookups, self._owner = form, step, lookups, owner
        self.slots: list[str] = []
        self.sources: list[str] = []

    def wire(self, options: Mapping[str, Any], hints: Mapping[str, Any]) -> dict[str, Any]:
        """The node's `inputs` and `when`. What they read is left in `slots` and `sources`."""
        given, when = options.get("inputs") or {}, options.get("when")
        if not isinstance(given, Mapping):
            raise DefinitionError(f"{self._owner}: inputs= takes a dict of parameter to address.")
        by_name = {name: name for name in hints if name in (*BY_NAME, *STEPS, *self._lookups)}
        inputs = {
            parameter: self._resolve(address, hints.get(parameter), check=parameter != options.get("each"))
            for parameter, address in {**by_name, **given}.items()
        }
        conditions = [] if when is None else when if isinstance(when, list) else [when]
        return {"inputs": inputs, "when": [self._resolve(condition) for condition in conditions]}

    def _resolve(self, address: AddressLike, wanted: Any = None, *, check: bool = True) -> AddressLike:
        path = self._split(address)
        if not path:
            return address
        self.sources.append(path[0])
        if path[0] in STEPS:
            raise DefinitionError(
                f"{self._owner} cannot read {path[0]!r}. "
                "It can read facts, language, task, lookups and branches."
            )
        if path[0] in ("language", "task"):
            return Address(("accumulate", *path), str)
        if path[0] == "facts":
            return self._fact(path[1:], wanted, check)
        results = members(self._lookups.get(path[0], Any))
        if Rejection in results and len(results) > 1 and (self._step == "completeness" or path[1:]):
            # No branch meets a rejection, as the form is not complete. To a lookup, its fields are absent.
            return self._narrowed(
                path[:1], union_of([each for each in results if each is not Rejection]), path[1:]
            )
        return address

    def _split(self, address: AddressLike) -> tuple[Any, ...]:
        if not isinstance(address, str):
            return address if isinstance(address, tuple) else ()
        head, *rest = address.split(".")
        for length in range(len(rest), 1, -1) if head == "facts" else ():
            if (slot := ".".join(rest[:length])) in self._form.slots:
                return head, slot, *rest[length:]
        return head, *rest

    def _fact(self, path: tuple[Any, ...], wanted: Any, check: bool) -> Address:
        takes_any = _allows_any(wanted if path else next(iter(get_args(wanted)[1:]), None))
        field = "values" if takes_any else "definite"
        if not path:
            return Address((self._step, field), dict[str, Any])
        if path[0] not in self._form.slots:
            raise DefinitionError(
                f"{self._owner} reads the unknown slot {path[0]!r}.{suggest(path[0], self._form.slots)}"
            )
        self.slots.append(path[0])
        address = self._narrowed(
            (self._step, field, path[0]), python_type_of(self._form.slots[path[0]]), path[1:]
        )
        if check and wanted is not None and assignable(address.type, wanted) is False:
            raise DefinitionError(
                f"{self._owner} takes {type_name(wanted)}, "
                f"but 'facts.{'.'.join(map(str, path))}' is {type_name(address.type)}."
            )
        if self._form.slots[path[0]].slots and len(path) == 1 and wanted is not None:
            self._check_items(self._form.slots[path[0]], wanted)
        if NoPreference in members(wanted) and len(path) == 1:
            return Address(address.path, union_of([address.type, NoPreference]))
        return address

    def _check_items(self, group: Slot, wanted: Any) -> None:
        """Items are dicts, and are turned into whatever class is asked for. That class must fit the parts."""
        for kind in (inner for each in members(wanted) for inner in get_args(each)[:1] or [each]):
            if kind in (str, int, float, bool) and get_origin(wanted) is not dict:
                raise DefinitionError(
                    f"{self._owner} takes {type_name(wanted)}, but each of 'facts.{group.name}' is a dict."
                )
            for name, field in getattr(kind, "model_fields", {}).items():
                if field.is_required() and name not in group.slots:
                    hint = suggest(name, group.slots)
                    raise DefinitionError(
                        f"{self._owner}: the items of {group.name!r} have no part {name!r}.{hint}"
                    )

    def _narrowed(self, start: tuple[Any, ...], annotation: Any, rest: tuple[Any, ...]) -> Address:
        try:
            keys, inner = follow(annotation, rest)
        except NoSuchField as error:
            raise DefinitionError(f"{self._owner}: {error}") from None
        return Address((*start, *keys), inner)


def _allows_any(annotation: Any) -> bool:
    return any(member in (NoPreference, Any, object) for member in members(annotation))
