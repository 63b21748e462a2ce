from __future__ import annotations

import functools
from typing import Annotated

import pytest

from lineage.codehash import resolve_hints


class Scale:
    class Unit: ...

    def __init__(self, k: int = 1): ...

    def __call__(self, x: Annotated[int, "cm"]) -> Unit: ...


def plain(a: int, b: list[Scale] | None = None) -> None: ...


OF_PLAIN = {"a": int, "b": list[Scale] | None, "return": type(None)}
OF_CALL = {"x": Annotated[int, "cm"], "return": Scale.Unit}


@pytest.mark.parametrize(
    ("fn", "hints"),
    [
        (plain, OF_PLAIN),
        (functools.cache(plain), OF_PLAIN),
        (functools.partial(plain, 1), {"b": list[Scale] | None, "return": type(None)}),
        (Scale(), OF_CALL),
        (Scale().__call__, OF_CALL),
        (Scale, {"k": int, "return": Scale}),
        (lambda x: x, {}),
        (len, {}),
    ],
)
def test_every_kind_of_callable(fn, hints):
    assert resolve_hints(fn) == hints


def test_local_classes_come_from_the_closure_or_the_namespace():
    class Used: ...

    class Unused: ...

    def node(x: list[Unused]) -> Used:
        return Used()

    assert resolve_hints(node, {"Unused": Unused}) == {"x": list[Unused], "return": Used}
    with pytest.raises(NameError, match=r"'x' of node.*'Unused'") as caught:
        resolve_hints(node)
    assert caught.value.name == "Unused"


def test_another_frames_names_do_not_hide_the_modules():
    assert resolve_hints(plain, {"Scale": str}) == OF_PLAIN
