"""Code with no source: its digest, and enough of a syntax tree to tell what it reads and writes."""

import ast
import dis
import inspect
import sys
from types import CodeType
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.codehash.syntax import constant_text
from lineage.codehash.uses import IMPORT

_KINDS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
_NO_EFFECT = {"PRECALL", "RESUME", "NOP", "EXTENDED_ARG", "COPY_FREE_VARS", "MAKE_CELL", "NOT_TAKEN"}
_ONLY_PUSH = {"PUSH_NULL", "LOAD_CLOSURE", "LOAD_FAST_AND_CLEAR", "LOAD_BUILD_CLASS", "LOAD_ASSERTION_ERROR"}
_ENDS_FLOW = ("RETURN_VALUE", "RETURN_CONST", "RAISE", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
_VARIABLES = ("FAST", "DEREF", "GLOBAL", "NAME", "CLASSDEREF", "FROM")
_FILLER_LAST = sys.version_info >= (3, 13)
_UNKNOWN = ast.Tuple([], ast.Load())


def bytecode_digest(code: CodeType) -> str:
    """Leaves out the function's name, file and line numbers."""
    shape = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _KINDS)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return tagged_hash(
        "bytecode",
        str(sys.implementation.cache_tag),
        repr((shape, names)),
        code.co_code.hex(),
        code.co_exceptiontable.hex(),
        *map(_constant, code.co_consts),
    )


def _constant(value: Any) -> str:
    if isinstance(value, CodeType):
        return bytecode_digest(value)
    if isinstance(value, tuple):
        return tagged_hash("tuple", *map(_constant, value))
    if isinstance(value, frozenset):
        return tagged_hash("set", *sorted(map(_constant, value)))
    return constant_text(value)


def code_parameters(code: CodeType) -> list[str]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred])


def statements_of(code: CodeType) -> list[Any]:
    """The loads, calls and stores of `code` as statements. An operation not known here reads its operands."""
    return _Replay(code).statements


class _Replay:
    """Runs instructions on a stack of expressions. None is the interpreter's own filler."""

    def __init__(self, code: CodeType) -> None:
        self.statements: list[Any] = [ast.Nonlocal(list(code.co_freevars))]
        self._code = code
        self._shared = {*code_parameters(code), *code.co_cellvars}
        self._stack: list[Any] = []
        self._keywords: tuple[str, ...] = ()
        at_target: dict[int, list[Any]] = {}
        flows = True
        for instruction in dis.get_instructions(code):
            if not flows:
                self._stack = at_target.get(instruction.offset, [])
            elif instruction.offset in at_target:
                self._join(at_target[instruction.offset])
            self._step(instruction)
            if instruction.opcode in dis.hasjrel:
                at_target.setdefault(instruction.argval, list(self._stack))
            flows = not instruction.opname.startswith(_ENDS_FLOW)
            if not flows and instruction.opcode not in dis.hasjrel:
                self._read(self._pop(len(self._stack)))
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                taken = ast.arguments(
                    [], [ast.arg(name) for name in code_parameters(constant)], None, [], [], None, []
                )
                body: Any = statements_of(constant)
                self.statements.append(ast.Lambda(taken, body))

    def _join(self, other: list[Any]) -> None:
        """Where two branches left different values, either may be the one that is used."""
        for index, value in enumerate(other):
            if index >= len(self._stack):
                self._read([value])
            elif value is not self._stack[index]:
                self._read([value, self._stack[index]])
                self._stack[index] = _UNKNOWN

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() if self._stack else _UNKNOWN for _ in range(count)][::-1]

    def _read(self, values: list[Any]) -> None:
        self.statements += [ast.Return(value) for value in values if value]

    def _step(self, instruction: dis.Instruction) -> None:
        name, value, number = instruction.opname, instruction.argval, instruction.arg or 0
        verb, _, subject = name.partition("_")
        effect = dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
        if name in _NO_EFFECT:
            return
        if name in _ONLY_PUSH:
            self._stack.append(None)
        elif verb in ("LOAD", "STORE", "DELETE") and subject.partition("_")[0] in _VARIABLES:
            self._variable(name, value, effect)
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            self._stack.append(ast.Slice() if type(value) is slice else ast.Constant(value))
        elif name == "LOAD_COMMON_CONSTANT":
            self._stack.append(_UNKNOWN)
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            self._stack += [ast.Attribute(self._pop(1)[0], value), *[None] * effect]
        elif name == "LOAD_SUPER_ATTR":
            self._pop(3)
            self._stack += [ast.Attribute(ast.Call(ast.Name("super"), [], []), value), *[None] * (effect + 2)]
        elif name == "BINARY_SUBSCR" or (name == "BINARY_OP" and instruction.argrepr == "[]"):
            self._stack.append(ast.Subscript(*self._pop(2)))
        elif name == "BINARY_OP":
            left, right = self._pop(2)
            if isinstance(left, ast.BinOp):  # keeps a long sum from nesting deeply
                self._read([left])
                left = _UNKNOWN
            self._stack.append(ast.BinOp(left, ast.Add(), right))
        elif verb in ("STORE", "DELETE") and subject in ("ATTR", "SUBSCR"):
            target = (
                ast.Attribute(self._pop(1)[0], value) if subject == "ATTR" else ast.Subscript(*self._pop(2))
            )
            self._assign(target, verb)
        elif name == "KW_NAMES":
            self._keywords = self._code.co_consts[number]
        elif name in ("CALL", "CALL_KW"):
            self._call(number, named=name == "CALL_KW")
        elif name == "IMPORT_NAME":
            level, names = (getattr(operand, "value", None) for operand in self._pop(2))
            self._stack.append(
                ast.Name(IMPORT + "." * (level or 0) + (value if names else value.split(".")[0]))
            )
        elif name == "IMPORT_FROM":
            self._stack.append(ast.Attribute(self._stack[-1] if self._stack else _UNKNOWN, value))
        else:
            self._shuffle(name, number, effect)

    def _shuffle(self, name: str, number: int, effect: int) -> None:
        if name in ("COPY", "SWAP"):
            top = self._pop(number)
            self._stack += [*top, top[0]] if name == "COPY" else [top[-1], *top[1:-1], top[0]]
        elif name == "GET_ITER":
            self._read(self._stack[-1:])
        elif name == "FOR_ITER":
            self._stack.append(ast.Subscript((self._stack or [None])[-1] or _UNKNOWN, _UNKNOWN))
        elif name == "POP_TOP":
            (dropped,) = self._pop(1)
            if dropped and not (isinstance(dropped, ast.Name) and dropped.id.startswith(IMPORT)):
                self.statements.append(ast.Expr(dropped))
        elif name == "BUILD_SLICE":
            self._read(self._pop(number))
            self._stack.append(ast.Slice())
        elif name.startswith("POP_JUMP") and name.endswith("_NONE"):
            self._read([ast.Compare(self._pop(1)[0] or _UNKNOWN, [ast.Is()], [ast.Constant(None)])])
        elif name.startswith(("POP_JUMP", "JUMP")):
            self._read(self._pop(-effect) + (self._stack[-1:] if "OR_POP" in name else []))
        else:
            taken = 0 if name.startswith("BUILD_") and effect == 1 else max(1, 1 - effect)
            self._read(self._pop(taken))
            self._stack += [_UNKNOWN] * (taken + effect)

    def _variable(self, operation: str, value: Any, effect: int) -> None:
        verbs = [word for word in operation.split("_") if word in ("LOAD", "STORE", "DELETE")]
        for verb, name in zip(verbs, value if isinstance(value, tuple) else (value,), strict=True):
            if "FAST" in operation and name in self._code.co_names and name not in self._shared:
                name += " "  # an inlined comprehension's variable may share its name with a global
            if operation.endswith("GLOBAL"):
                self.statements.insert(0, ast.Global([name]))
            if verb == "LOAD":
                filler = [None] * (effect - 1 if operation == "LOAD_GLOBAL" else 0)
                self._stack += [ast.Name(name), *filler] if _FILLER_LAST else [*filler, ast.Name(name)]
            else:
                self._assign(ast.Name(name), verb)

    def _assign(self, target: Any, verb: str) -> None:
        value = self._pop(1)[0] if verb == "STORE" else None
        self.statements.append(ast.Assign([target], value or _UNKNOWN))

    def _call(self, count: int, named: bool) -> None:
        keywords = getattr(self._pop(1)[0], "value", ()) if named else self._keywords
        self._keywords = ()
        first, second, *arguments = self._pop(count + 2)
        if first and second:
            arguments.insert(0, second)
        split = len(arguments) - len(keywords)
        by_name = [ast.keyword(*pair) for pair in zip(keywords, arguments[split:], strict=True)]
        self._stack.append(ast.Call(first or second or _UNKNOWN, arguments[:split], by_name))
