"""What a function does with the names it does not create: which entries it reads, calls and writes."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

from lineage.codehash.elements import loop_variables, respelled

# Steps of a path. GET is `.get(key)`, ENSURE is `.setdefault(key, ...)`; ANY stands for a computed key.
ATTRIBUTE, KEY, GET, ENSURE, SUPER = "attribute", "key", "get", "setdefault", "super"
ANY = ...
IS_NONE = "is None"  # a last step: the code only compares the value with None
# What happens at its end. RUN is a call whose result is dropped; PASS hands the value to another function.
READ, CALL, RUN, STORE, PASS = "read", "call", "run", "store", "pass"
IMPORT = "import "

# Methods that change a built-in container. WRITERS return nothing of its content; TAKERS do.
WRITERS = frozenset(
    {"append", "appendleft", "extend", "extendleft", "insert", "add", "update", "subtract", "clear"}
    | {"remove", "discard", "sort", "reverse", "rotate", "move_to_end", "put", "put_nowait"}
    | {"__setitem__", "__delitem__"}
)
TAKERS = frozenset({"pop", "popleft", "popitem", "setdefault", "__next__"})
# Library functions that add to their first argument.
_INSERTERS = frozenset({"heappush", "insort", "insort_left", "insort_right"})

Step = tuple[str, Any]
Chain = tuple[str, tuple[Step, ...]]


class Use(NamedTuple):
    root: str
    path: tuple[Step, ...]
    mode: str
    callee: Chain | None = None
    argument: int | str | None = None
    indirect: bool = False
    """Made through `.values()` or the like, which reads the container whole. Only its writes are news."""

    def only_writes(self) -> bool:
        """Whether, going by its spelling, the use changes the value and reads nothing from it."""
        if self.mode in (CALL, RUN) and self.path and self.path[-1][0] == ATTRIBUTE:
            method = self.path[-1][1]
            return method in WRITERS or (self.mode == RUN and method in TAKERS)
        return self.mode == STORE


class _Alias(NamedTuple):
    name: str
    source: Chain
    indirect: bool = False


class _Scope:
    def __init__(self, parameters: Iterable[str] = ()) -> None:
        self.uses: list[Use] = []
        self.bound = dict.fromkeys(parameters, 1)
        self.outer: set[str] = set()
        self.copied: set[str] = set()
        self.aliases: list[_Alias] = []

    def close(self, keep: Iterable[str] = ()) -> list[Use]:
        """The uses of names from outside, and of `keep`. A local name set once stands for its source."""
        uses = self.uses
        local = self.bound.keys() - self.outer
        if any(use.root in ("locals", "vars") for use in uses):
            uses += [Use(name, (), READ) for name in self.bound]
        uses = [use for use in uses if use.path or use.mode != STORE or use.root not in local]
        for alias in reversed(self.aliases):
            name, (root, path), indirect = alias
            through = [use for use in uses if use.root == name]
            if indirect:
                if name in local and self.bound[name] == self.aliases.count(alias):
                    changes = [use for use in dict.fromkeys(through) if use.mode != READ]
                    uses += [use._replace(root=root, path=path + use.path, indirect=True) for use in changes]
            elif name in local and through and (self.bound[name] == 1 or root.startswith(IMPORT)):
                uses += [use._replace(root=root, path=path + use.path) for use in through]
            else:
                uses.append(Use(root, path, READ))
        for index, use in enumerate(uses):
            if (
                use.callee
                and use.callee[0] in local
                and (use.callee[0] not in keep or self.bound[use.callee[0]] > 1)
            ):
                uses[index] = Use(use.root, use.path, READ, indirect=use.indirect)
        return [use for use in uses if use.root not in local or use.root in keep]


class UseFinder:
    """One walk over a function's body, nested functions and classes included."""

    def __init__(self, parameters: list[str], class_name: str) -> None:
        self._parameters = parameters
        self._private_prefix = "_" + class_name.lstrip("_") if class_name else ""
        self._scope = _Scope(parameters)
        self.attributes: set[str] = set()

    def find(self, body: Any) -> list[Use]:
        self._visit(body)
        return list(dict.fromkeys(self._scope.close(keep=self._parameters)))

    def _visit(self, node: Any) -> None:
        kind = type(node)
        if kind is list:
            for child in node:
                self._visit(child)
        elif handler := _HANDLERS.get(kind):
            handler(self, node)
        elif kind is not ast.Constant and isinstance(node, ast.AST):
            self._children(node)

    def _children(self, node: Any) -> None:
        for name in node._fields:
            if child := getattr(node, name, None):
                self._visit(child)

    def _mangled(self, name: str) -> str:
        return self._private_prefix + name if name[:2] == "__" and name[-2:] != "__" else name

    def _chain(self, node: Any, stored: bool = False) -> Chain | None:
        """`a.b["c"]` as a root and steps, or None. Whatever is not part of the result has been visited."""
        steps: list[Step] = []
        while type(node) is not ast.Name:
            if type(node) is ast.Attribute:
                steps.append((ATTRIBUTE, self._mangled(node.attr)))
                node = node.value
            elif type(node) is ast.Subscript:
                if type(node.slice) is ast.Slice and (steps or not stored):  # a slice makes a copy
                    self.attributes.update(name for kind, name in steps if kind == ATTRIBUTE)
                    self._children(node)
                    return None
                steps.append((KEY, self._key(node.slice)))
                node = node.value
            elif type(node) is ast.Call and (lookup := self._lookup(node)):
                steps.append(lookup[1])
                node = lookup[0]
            else:
                self.attributes.update(name for kind, name in steps if kind == ATTRIBUTE)
                self._visit(node)
                return None
        return self._mangled(node.id), tuple(reversed(steps))

    def _key(self, node: Any) -> Any:
        if type(node) is ast.Constant:
            return node.value
        self._visit(node)
        return ANY

    def _lookup(self, call: ast.Call) -> tuple[Any, Step] | None:
        """A call that is one more step of a path: what it starts from, and the step."""
        function, arguments = call.func, call.args
        if call.keywords:
            return None
        if type(function) is ast.Attribute and function.attr in (GET, ENSURE) and 0 < len(arguments) < 3:
            self._visit(arguments[1:])
            return function.value, (function.attr, self._key(arguments[0]))
        if type(function) is not ast.Name:
            return None
        if function.id == "super" and not arguments and self._parameters:
            return ast.Name(self._parameters[0]), (SUPER, None)
        if function.id == "type" and len(arguments) == 1:
            return arguments[0], (ATTRIBUTE, "__class__")
        if function.id == "getattr" and len(arguments) > 1:
            name = arguments[1]
            if type(name) is ast.Constant and type(name.value) is str:
                self._visit(arguments[2:])
                return arguments[0], (ATTRIBUTE, name.value)
        return None

    def _use(self, chain: Chain | None, mode: str, callee: Chain | None = None, argument: Any = None) -> None:
        if chain:
            use = Use(*chain, mode, callee, argument)
            if use.root in self._scope.copied and (mode == PASS or (use.path and use.only_writes())):
                use = Use(use.root, use.path if mode == PASS else use.path[:-1], READ)
            self._scope.uses.append(use)
            if use.path and mode != STORE:
                read = use.path[-1:] if use.only_writes() else use.path
                self.attributes.update(name for kind, name in read if kind == ATTRIBUTE)

    def _plain_chain(self, node: Any) -> Chain | None:
        """The chain of an expression that has been visited already."""
        start = node
        while type(start) in (ast.Attribute, ast.Subscript):
            start = start.value
        if type(start) is not ast.Name or start.id in self._scope.copied:
            return None
        return UseFinder(self._parameters, self._private_prefix)._chain(node)

    def _use_indirectly(self, node: Any, mode: str) -> None:
        if chain := self._plain_chain(respelled(node)):
            self._scope.uses.append(Use(*chain, mode, indirect=True))

    def _alias_indirectly(self, variables: Iterable[tuple[str, Any]]) -> None:
        for name, held in variables:
            if chain := self._plain_chain(held):
                self._scope.aliases.append(_Alias(name, chain, indirect=True))

    def _bind(self, name: str | None) -> None:
        if name:
            self._scope.bound[name] = self._scope.bound.get(name, 0) + 1

    def _reference(self, node: Any) -> None:
        if type(getattr(node, "ctx", None)) in (ast.Store, ast.Del):
            self._store(node)
        else:
            self._use(self._chain(node), READ)

    def _store(self, target: Any) -> Chain | None:
        if type(target) in (ast.Tuple, ast.List, ast.Starred):
            self._children(target)
            return None
        chain = self._chain(target, stored=True)
        if chain and not chain[1]:
            self._bind(chain[0])
        elif not chain:
            self._use_indirectly(target, STORE)
        self._use(chain, STORE)
        return chain

    def _assign(self, node: Any) -> None:
        targets = node.targets if type(node) is ast.Assign else [node.target]
        self._visit(getattr(node, "annotation", None))
        stored = [self._store(target) for target in targets]
        target, value = stored[0] if len(stored) == 1 else None, node.value
        known = len(self._scope.uses)
        if target and type(value) is ast.BinOp:
            # `n = n + 1` and `seen[k] = seen.get(k, 0) + 1` count as writes only, as `+=` does.
            for operand in (value.left, value.right):
                chain = self._chain(operand)
                if chain and (_as_keys(chain) != target or self._is_local(target)):
                    self._use(chain, READ)
        elif target and not target[1] and value:
            if source := self._chain(value):
                self._scope.aliases.append(_Alias(target[0], source))
                self.attributes.update(name for kind, name in source[1] if kind == ATTRIBUTE)
            else:
                self._alias_indirectly([(target[0], respelled(value))])
        else:
            self._visit(value)
        if target and self._is_local(target) and type(value) not in (ast.BoolOp, ast.IfExp):
            # After `rows = list(rows)`, a write changes the copy, and what was passed in is only read.
            self._scope.copied.update({target[0]} & {use.root for use in self._scope.uses[known:]})

    def _compare(self, node: ast.Compare) -> None:
        other = node.comparators[0]
        is_none = type(other) is ast.Constant and other.value is None
        if not (is_none and len(node.ops) == 1 and type(node.ops[0]) in (ast.Is, ast.IsNot)):
            self._children(node)
        elif chain := self._chain(node.left):
            self._use((chain[0], (*chain[1], (ATTRIBUTE, IS_NONE))), READ)

    def _is_local(self, chain: Chain) -> bool:
        return not chain[1] and chain[0] not in self._scope.outer

    def _augment(self, node: ast.AugAssign) -> None:
        target = self._store(node.target)
        if target and self._is_local(target):
            self._use(target, READ)
        self._visit(node.value)

    def _statement(self, node: ast.Expr) -> None:
        value = node.value.value if type(node.value) is ast.Await else node.value
        if type(value) is ast.Call:
            self._call(value, RUN)
        else:
            self._visit(value)

    def _call(self, node: ast.Call, mode: str = CALL) -> None:
        function = node.func
        name = getattr(function, "id", None) or getattr(function, "attr", None)
        if mode == CALL and name in (GET, ENSURE, "super", "type", "getattr") and self._lookup(node):
            self._use(self._chain(node), READ)
            return
        if mode == RUN and name == ENSURE and (chain := self._chain(node) if self._lookup(node) else None):
            self._use(_as_keys(chain), STORE)
            return
        if name == "next" and type(function) is ast.Name and len(node.args) == 1:
            self._call(ast.Call(ast.Attribute(node.args[0], "__next__"), [], []), mode)
            return
        if mode == RUN and (statement := _as_statement(name, node)):
            self._visit(statement)
            return
        callee = self._chain(function)
        self._use(callee, mode)
        if not callee:
            self._use_indirectly(function, mode)
        positions_known = callee is not None
        for position, argument in enumerate(node.args):
            positions_known &= type(argument) is not ast.Starred
            self._use(self._chain(argument), PASS if positions_known else READ, callee, position)
        for keyword in node.keywords:
            if name == "print" and keyword.arg == "file":
                self._call(ast.Call(ast.Attribute(keyword.value, "write"), [], []), RUN)
                continue
            self._use(
                self._chain(keyword.value), PASS if callee and keyword.arg else READ, callee, keyword.arg
            )

    def _with(self, node: ast.withitem) -> None:
        if chain := self._chain(node.context_expr):
            for method in ("__enter__", "__exit__", "__aenter__", "__aexit__"):
                self._use((chain[0], (*chain[1], (ATTRIBUTE, method))), CALL)
        self._visit(node.optional_vars)

    def _loop(self, node: Any) -> None:
        self._iterate(self._chain(node.iter), node)
        self._visit([node.body, node.orelse])

    def _iterate(self, source: Chain | None, loop: Any) -> None:
        self._use(source, READ)
        target = self._store(loop.target)
        if source and target and not target[1]:
            self._scope.aliases.append(_Alias(target[0], (source[0], (*source[1], (KEY, ANY)))))
        else:
            self._alias_indirectly(loop_variables(loop.target, loop.iter))

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            top, *rest = alias.name.split(".")
            steps = tuple((ATTRIBUTE, name) for name in rest)
            self._bind(alias.asname or top)
            self._scope.aliases.append(
                _Alias(alias.asname or top, (IMPORT + top, steps if alias.asname else ()))
            )

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = IMPORT + "." * node.level + (node.module or "")
        for alias in node.names:
            self._bind(alias.asname or alias.name)
            self._scope.aliases.append(
                _Alias(alias.asname or alias.name, (module, ((ATTRIBUTE, alias.name),)))
            )

    def _outer_names(self, node: ast.Global | ast.Nonlocal) -> None:
        self._scope.outer.update(node.names)

    def _named(self, node: Any) -> None:
        self._bind(getattr(node, "name", None) or getattr(node, "rest", None))
        self._children(node)

    def _function(self, node: Any) -> None:
        self._bind(getattr(node, "name", None))
        self._visit([getattr(node, "decorator_list", None), node.args, getattr(node, "returns", None)])
        outer, self._scope = self._scope, _Scope(parameter_names(node.args))
        self._visit(node.body)
        outer.uses += self._scope.close()
        self._scope = outer

    def _class(self, node: ast.ClassDef) -> None:
        self._bind(node.name)
        outer, self._scope = self._scope, _Scope()
        self._children(node)
        # A class's names hide nothing from its methods, and what it binds is reached through the class.
        outer.uses += [use for use in self._scope.uses if use.path or use.mode != STORE]
        outer.uses += [Use(*alias.source, READ) for alias in self._scope.aliases if not alias.indirect]
        self._scope = outer

    def _comprehension(self, node: Any) -> None:
        first, *others = node.generators
        source = self._chain(first.iter)
        self._use(source, READ)  # in the outer scope, where the loop's variable hides nothing
        outer, self._scope = self._scope, _Scope()
        self._iterate(source, first)
        for other in others:
            self._alias_indirectly(loop_variables(other.target, other.iter))
        self._visit([first.ifs, others, *(getattr(node, part, None) for part in ("elt", "key", "value"))])
        outer.uses += self._scope.close()
        self._scope = outer


def parameter_names(taken: ast.arguments) -> list[str]:
    parameters = (*taken.posonlyargs, *taken.args, *taken.kwonlyargs, taken.vararg, taken.kwarg)
    return [parameter.arg for parameter in parameters if parameter]


def _as_keys(chain: Chain) -> Chain:
    return chain[0], tuple((KEY if kind in (GET, ENSURE) else kind, key) for kind, key in chain[1])


def _as_statement(name: str | None, call: ast.Call) -> Any:
    """A call that only writes to its first argument, respelled as the plain write. None for any other."""
    if name == "setattr" and len(call.args) == 3:
        owner, attribute, value = call.args
        if type(attribute) is ast.Constant and type(attribute.value) is str:
            return ast.Assign([ast.Attribute(owner, attribute.value)], value)
    if name in _INSERTERS and len(call.args) == 2:
        append = ast.Call(ast.Attribute(call.args[0], "append"), call.args[1:], call.keywords)
        return [call.func, ast.Expr(append)]
    return None


_HANDLERS: dict[type, Any] = {
    **dict.fromkeys((ast.Name, ast.Attribute, ast.Subscript), UseFinder._reference),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), UseFinder._assign),
    **dict.fromkeys((ast.For, ast.AsyncFor), UseFinder._loop),
    **dict.fromkeys((ast.Global, ast.Nonlocal), UseFinder._outer_names),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), UseFinder._named),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), UseFinder._function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), UseFinder._comprehension),
    ast.AugAssign: UseFinder._augment,
    ast.Expr: UseFinder._statement,
    ast.Call: UseFinder._call,
    ast.Compare: UseFinder._compare,
    ast.withitem: UseFinder._with,
    ast.Import: UseFinder._import,
    ast.ImportFrom: UseFinder._import_from,
    ast.ClassDef: UseFinder._class,
}
