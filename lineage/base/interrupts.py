"""Context managers that let go of what they hold, wherever Ctrl-C strikes."""

import weakref
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def always_closed(function: Callable[P, Generator[T, None, None]]) -> Callable[P, AbstractContextManager[T]]:
    """Like `contextmanager`, for a `with` statement that holds a lock or a transaction.

    Ctrl-C at the end of `__enter__` or the start of `__exit__` leaves a plain one suspended for as long as
    the traceback lives, which in a notebook is for good. This one is closed as the statement is left.
    """

    @wraps(function)
    def manager(*args: P.args, **kwargs: P.kwargs) -> AbstractContextManager[T]:
        return cast("AbstractContextManager[T]", _Watched(function(*args, **kwargs)))

    return manager


class _Watched:
    def __init__(self, steps: Generator[Any, None, None]) -> None:
        self._steps = steps
        self._plain = contextmanager(lambda: steps)()
        self._watch: object = None

    def __enter__(self) -> Any:
        return self._plain.__enter__()

    @property
    def __exit__(self) -> Callable[..., bool | None]:
        # The statement fetches this before it enters, and holds the only reference: no traceback has one.
        leave = partial(self._leave)
        self._watch = weakref.ref(leave, lambda _: self._steps.close())
        return leave

    def _leave(self, *failure: Any) -> bool | None:
        is_handled = self._plain.__exit__(*failure)
        self._watch = None
        return is_handled
