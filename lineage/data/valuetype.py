"""A declared type: validates values at publication, and rebuilds them from trees."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NewType

from lineage.data.classes import Classes, Namesakes, NotData, bare, field_types, is_model, members, type_name
from lineage.data.decoding import Outdated, decode, plain
from lineage.data.encoding import Tree, encode
from lineage.data.sizes import refuse_oversized
from lineage.errors import suggest

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError

_PRIMITIVES = (int, str, float, bool)
_renamed: Any = NewType


class Misfit(Exception):
    """A value does not fit its type. `path` leads to the part that does not."""

    def __init__(self, reason: str, path: Sequence[object] = ()) -> None:
        super().__init__(reason)
        self.path = tuple(path)

    def at(self, name: str) -> str:
        """The message, for a value known as `name`."""
        return f"{'.'.join(map(str, (name, *self.path)))}: {self}"


class ValueType:
    def __init__(self, annotation: Any) -> None:
        """Raises `NotData` for a type that cannot be stored."""
        self.annotation = annotation
        self._is_primitive = any(annotation is primitive for primitive in _PRIMITIVES)
        if not self._is_primitive:
            _ = self._adapter
        self.classes = Classes(annotation)

    def __reduce__(self) -> tuple[Any, ...]:
        return value_type, (self.annotation,)

    @functools.cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        from pydantic import ConfigDict, PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter
        from pydantic_core import SchemaError

        # Arbitrary classes pass here so that `Classes` can refuse them by name.
        # pydantic takes no settings beside a class with fields, unless that goes by another name.
        has_fields = field_types(bare(self.annotation)) is not None
        is_model_itself = is_model(bare(self.annotation))
        checked = (
            _renamed("Checked", self.annotation) if has_fields and not is_model_itself else self.annotation
        )
        config = None if is_model_itself else ConfigDict(arbitrary_types_allowed=True)
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(checked, config=config)
            adapter.rebuild(raise_errors=True)
        except (PydanticUserError, PydanticUndefinedAnnotation, TypeError, NameError) as error:
            reason = str(error).split("\n")[0].split(". ")[0]
            raise NotData(f"pydantic cannot handle {type_name(self.annotation)} ({reason})") from None
        except SchemaError as error:  # as for a protocol, which `isinstance` refuses
            Classes(self.annotation)  # which refuses it by name, if it is in a field
            reason = str(error).split("\n")[-1].strip().removeprefix("SchemaError: ")
            raise NotData(
                f"pydantic cannot check values of {type_name(self.annotation)} ({reason})"
            ) from None
        return adapter

    def to_tree(
        self, value: Any, *, refuse_unknown_fields: bool = False, by_item: bool = True, is_own: bool = False
    ) -> Tree:
        """Validate a value and return its tree. Raises `Misfit`. `by_item` is as in `to_bytes`.

        What `is_own` was built by lineage from stored values, so it cannot be far larger when written out.
        """
        try:
            if self._is_primitive and type(value) is self.annotation:
                return encode(value, self.classes)
            if not is_own:
                refuse_oversized(value, by_item=by_item)
            # An instance of the very class has been through its validators already.
            is_instance = type(value) is self.annotation and is_model(self.annotation)
            valid = (
                value if is_instance else self.validate(value, refuse_unknown_fields=refuse_unknown_fields)
            )
            tree = encode(valid, self.classes)
            if self.classes and not self._is_well_typed(valid):
                tree = encode(self.validate(plain(tree)), self.classes)
            return tree
        except NotData as error:
            raise Misfit(f"cannot be stored: {error}.") from None

    def validate(self, value: Any, *, refuse_unknown_fields: bool = False) -> Any:
        from pydantic import ValidationError

        if refuse_unknown_fields and self.classes:
            _refuse_unknown_fields(self.annotation, value, ())
        try:
            return self._adapter.validate_python(value, by_name=True)
        except ValidationError as error:
            if any(self._is_redefined(problem["input"]) for problem in error.errors()):
                with contextlib.suppress(NotData, Outdated, ValidationError):
                    ours = decode(encode(value, Namesakes(self.annotation)), self.classes)
                    return self._adapter.validate_python(ours, by_name=True)
            raise _misfit(error) from error

    @functools.cached_property
    def has_strict_part(self) -> bool:
        return not self._is_primitive and "'strict': True" in repr(self._adapter.core_schema)

    @functools.cached_property
    def may_run_code(self) -> bool:
        return not self._is_primitive and (
            bool(self.classes) or "'function'" in repr(self._adapter.core_schema)
        )

    def json_schema(self) -> dict[str, Any]:
        return self._adapter.json_schema()

    def from_json(self, value: Any) -> Any:
        """Parsed JSON as a strict type reads it, or else the value as it came."""
        try:
            _refuse_unknown_fields(self.annotation, value, ())
            return self._adapter.validate_json(json.dumps(value), strict=True, by_name=True)
        except (Misfit, TypeError, ValueError, RecursionError):
            return value

    def _is_redefined(self, value: Any) -> bool:
        return self.classes.named(type(value).__name__) not in (None, type(value))

    def refit(self, tree: Tree) -> Tree:
        """A stored value as this type holds it, after the type has changed. Raises `Misfit`."""
        try:
            value = decode(tree, self.classes)
        except Outdated:
            return self.to_tree(plain(tree))
        try:
            fitted = self.to_tree(plain(tree))
        except Misfit as misfit:
            # Some fields, such as `Base64Str`, only validate in the form that they are dumped in.
            try:
                return self.to_tree(self._adapter.dump_python(value, round_trip=True, warnings="error"))
            except Exception:
                raise misfit from None
        try:
            is_stable = repr(self.to_tree(plain(fitted))) == repr(fitted)
        except Misfit:
            is_stable = False
        # A validator that changes the value on every pass already ran on the stored one, so keep that.
        return fitted if is_stable else tree

    def load(self, tree: Tree) -> Any:
        """A fresh value for a node to read. Only data older than its class goes through validation."""
        try:
            return decode(tree, self.classes)
        except Outdated:
            return self.validate(plain(tree))

    def view(self, tree: Tree) -> Any:
        """A fresh value for a person to read: plain data if its classes have since changed."""
        try:
            return decode(tree, self.classes)
        except Outdated:
            return plain(tree)

    def _is_well_typed(self, value: Any) -> bool:
        """pydantic trusts instances, even changed or unvalidated ones. Its serializer looks inside them."""
        try:
            self._adapter.dump_python(value, warnings="error")
        except Exception as error:
            return "PydanticSerializationUnexpectedValue" not in str(error)
        return True


def value_type(annotation: Any) -> ValueType:
    try:
        # `int | str` equals `str | int`, but pydantic tries members in order, so the repr is in the key.
        return _cached_value_type(annotation, None if isinstance(annotation, type) else repr(annotation))
    except TypeError:
        return ValueType(annotation)


@functools.lru_cache(maxsize=4096)
def _cached_value_type(annotation: Any, _spelling: str | None) -> ValueType:
    return ValueType(annotation)


def _misfit(error: ValidationError) -> Misfit:
    problems = error.errors(include_url=False)
    first = problems[0]
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    if first["type"] != "missing":
        try:
            shown = repr(first["input"])
        except (RecursionError, ValueError):
            shown = type(first["input"]).__name__
        reason += f" (got {shown if len(shown) <= 80 else shown[:77] + '...'})"
    others = [f"{'.'.join(map(str, other['loc']))}: {other['msg']}" for other in problems[1:4]]
    if len(problems) > 4:
        others.append(f"and {len(problems) - 4} more")
    return Misfit("; ".join([reason, *others]) + ".", first["loc"])


def _refuse_unknown_fields(annotation: Any, value: Any, path: tuple[object, ...]) -> None:
    """pydantic ignores unknown keys, so an edit with a misspelt key would be lost without an error."""
    options = [option for option in members(annotation) if option is not type(None)]
    if len(options) != 1 or type(value) not in (dict, list) or len(path) > 100:
        return
    cls, entries = options[0], value.items() if type(value) is dict else enumerate(value)
    fields = field_types(cls)
    if fields is None:
        if getattr(cls, "__origin__", None) in (dict, list):
            for key, item in entries:
                _refuse_unknown_fields(cls.__args__[-1], item, (*path, key))
    elif type(value) is dict and not _reads_other_keys(cls):
        for key, item in entries:
            if key not in fields:
                raise Misfit(f"{cls.__name__} has no field {key!r}.{suggest(key, fields)}", path)
            _refuse_unknown_fields(fields[key], item, (*path, key))


def _reads_other_keys(cls: Any) -> bool:
    if not is_model(cls):
        return hasattr(cls, "__pydantic_config__")
    validators = cls.__pydantic_decorators__.model_validators.values()
    return (
        cls.model_config.get("extra") in ("allow", "ignore")
        or cls.__pydantic_root_model__
        or any(field.validation_alias for field in cls.model_fields.values())
        or any(validator.info.mode != "after" for validator in validators)
    )
