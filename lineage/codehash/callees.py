"""Which of the user's functions, and which of its parameters, a passed value lands in."""

import dis
import inspect
from contextlib import suppress
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from lineage.codehash import kinds
from lineage.codehash.origins import library_of_globals
from lineage.codehash.uses import ATTRIBUTE, PASS, READ, Step, Use
from lineage.codehash.watch import MISSING

# A value that goes straight to a library under this keyword is a credential, not part of the question.
CREDENTIAL = "api_key"
# In a use's place for the argument: a decorator stands between, so the value may land anywhere.
MAY_SHIFT = "*"

Target = tuple[FunctionType, str] | None


def is_users_function(value: Any) -> bool:
    return type(value) is FunctionType and library_of_globals(value.__globals__) is None


def wrapped_by(value: Any) -> Any:
    """What a decorator's result wraps, or None."""
    return inspect.getattr_static(value, "__wrapped__", None) if callable(value) else None


def parameter_of(function: Any, argument: int | str | None) -> Target:
    """The user's function and parameter that an argument lands in, seen through `*args` decorators."""
    for _ in range(20):
        if is_users_function(function):
            code = function.__code__
            if isinstance(argument, int) and argument < code.co_argcount:
                return function, code.co_varnames[argument]
            if argument in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
                return function, str(argument)
        if (function := wrapped_by(function)) is None:
            break
    return None


def may_shift(function: Any, target: tuple[FunctionType, str]) -> bool:
    """Whether a decorator on the way does anything with `*args` and `**kwargs` but hand them on."""
    while function is not target[0]:
        if is_users_function(function) and not _only_forwards(function.__code__):
            return True
        function = wrapped_by(function)
    return False


def _only_forwards(code: CodeType) -> bool:
    handed_on = set(code.co_varnames[:2])
    if code.co_argcount or code.co_kwonlyargcount or not handed_on.isdisjoint(code.co_cellvars):
        return False
    for step, following in pairwise(dis.get_instructions(code)):
        name = step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval
        is_use = "FAST" in step.opname and name in handed_on
        if is_use and following.opname not in ("BUILD_MAP", "DICT_MERGE", "CALL_FUNCTION_EX", "PUSH_NULL"):
            return False
    return True


def aim(function: FunctionType, use: Use, receiver: Any) -> tuple[Use, Target]:
    """Finds the parameter that a passed value lands in. With none, the value is read whole."""
    if use.callee is None:
        return use, None
    plain = Use(use.root, use.path, READ)
    if use.mode != PASS:
        return plain, None
    root, path = use.callee
    code = function.__code__
    callee = MISSING
    if root in code.co_freevars:
        with suppress(ValueError):
            callee = (function.__closure__ or ())[code.co_freevars.index(root)].cell_contents
    elif root in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        callee = receiver if root == use.root else MISSING
    else:
        callee = function.__globals__.get(root, MISSING)
    callee, shift = _peek(callee, path)
    argument = use.argument + shift if isinstance(use.argument, int) else use.argument
    if target := parameter_of(callee, argument):
        return plain._replace(mode=PASS, argument=MAY_SHIFT if may_shift(callee, target) else None), target
    return plain._replace(mode=PASS) if argument == CREDENTIAL else plain, None


def _peek(value: Any, path: tuple[Step, ...]) -> tuple[Any, int]:
    """The function at the end of a plain path, and how many arguments are bound already."""
    shift = 0
    for kind, name in path:
        if kind != ATTRIBUTE or shift or kinds.has_fingerprint(value):
            return MISSING, 0
        is_class = isinstance(value, type)
        if isinstance(value, ModuleType) or (not is_class and name in getattr(value, "__dict__", ())):
            value = vars(value).get(name, MISSING)
            continue
        value = kinds.class_attribute(value if is_class else type(value), name)
        shift = int(type(value) is classmethod or (type(value) is FunctionType and not is_class))
        value = value.__func__ if type(value) in (classmethod, staticmethod) else value
    return (value.__func__, 1) if type(value) is MethodType else (value, shift)
