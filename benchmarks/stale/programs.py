"""Small programs made of random pieces, each with a row of edits."""

import random
from dataclasses import dataclass, field
from string import Template

from benchmarks.stale.parts import PARAMETERS, ROUTES, SOURCES, Part

PARTS = SOURCES | ROUTES | PARAMETERS
HEADER = """\
import argparse, asyncio, configparser, importlib, inspect, os, pkgutil, re, sys, weakref
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property, lru_cache, partial
from functools import singledispatch, singledispatchmethod, update_wrapper, wraps
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple
import jinja2
from pydantic import BaseModel, SecretStr, field_validator
from pydantic_settings import BaseSettings
from lineage import Pipeline
"""
NODES = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class Version:
    """A project as it stands after a round of edits."""

    files: dict[str, str]
    variables: dict[str, str] = field(default_factory=dict)
    edits: dict[str, str] = field(default_factory=dict)
    """By node, what was edited."""
    statement: str = ""
    """What makes the same edits to the code of a running process."""


@dataclass
class Piece:
    name: str
    number: int
    edited: dict[str, int] = field(default_factory=dict)
    """By `a`, `b`, `idle` or `+`, the number of the edit that last changed it."""

    @property
    def part(self) -> Part:
        return PARTS[self.name]

    def fill(self, text: str, inner: str = "") -> str:
        lines = text.replace(";;", "\n").replace("_N", f"_{self.number}").split("\n")
        text = "\n".join(line.removeprefix("+") for line in lines if "+" in self.edited or line[:1] != "+")
        texts = {slot: f"{slot}{self.edited.get(slot, 0)}_" for slot in ("a", "b", "idle")}
        return Template(text).safe_substitute(texts, inner=inner)

    def entries(self, table: dict[str, str]) -> dict[str, str]:
        return {self.fill(name): self.fill(text) for name, text in table.items() if self.fill(name)}

    def slots(self, *, is_running: bool) -> list[str]:
        part = self.part
        texts = [text for table in (part.files, part.variables) for pair in table.items() for text in pair]
        texts += ["$a"] * bool(part.rebind) if is_running else [part.expression, part.code, part.module]
        lines = "\n".join(texts).replace(";;", "\n").split("\n")
        slots = [slot for slot in ("a", "b", "idle") if any(f"${slot}" in line for line in lines)]
        return slots + ["+"] * any(line[:1] == "+" for line in lines)


@dataclass
class Program:
    seed: int
    is_running: bool
    """Its edits are made within one process."""
    chains: list[list[Piece]]
    """For each node, from the innermost piece outwards."""
    heads: list[str]
    comment: int = 0

    def version(self, edits: dict[str, str], statement: str = "") -> Version:
        files, variables = {}, {"UNRELATED": str(self.comment)}
        app = ["pipeline, resources = Pipeline('generated'), {}"]
        for node, head, chain in zip(NODES, self.heads, self.chains, strict=True):
            inner, code = "", []
            for piece in chain:
                part = piece.part
                if part.module:
                    lines = [HEADER, *code, piece.fill(part.module, inner)]
                    files[f"module_{piece.number}.py"], code = "\n".join(lines), []
                code.append(piece.fill(part.code, inner))
                inner = piece.fill(part.expression, inner)
                files |= piece.entries(part.files)
                variables |= piece.entries(part.variables)
            parameter = chain[-1].fill(chain[-1].part.parameter)
            app += [*code, "@pipeline.node", f"{head} {node}({parameter}) -> str:"]
            app += [f" print('ran {node}')  # comment {self.comment}", f" return {inner}"]
        files["app.py"] = "\n" * self.comment + "\n".join([HEADER, *app])
        return Version(files, variables, edits, statement)

    def versions(self) -> list[Version]:
        """Each text of each piece is edited once. The nodes share nothing, so a round edits several."""
        chance, pending = random.Random(self.seed), {}
        for node, chain in zip(NODES, self.chains, strict=True):
            edits = [(piece, slot) for piece in chain for slot in piece.slots(is_running=self.is_running)]
            pending[node] = chance.sample(edits, len(edits))
        versions = [self.version({})]
        while any(pending.values()):
            due = {node: edits.pop() for node, edits in pending.items() if edits}
            for piece, slot in due.values():
                piece.edited[slot] = len(versions)
            rebinds = [piece.fill(piece.part.rebind) for piece, slot in due.values() if slot == "a"]
            edited = {node: f"{piece.name}: {slot}" for node, (piece, slot) in due.items()}
            versions.append(self.version(edited, "\n".join(rebinds)))
        self.comment += 1
        return [*versions, self.version(dict.fromkeys(NODES, "a comment and an unrelated variable"))]


def generate(seed: int) -> Program:
    chance = random.Random(seed)
    is_running = seed % 4 == 3

    def choose(parts: dict[str, Part], count: int) -> list[str]:
        fit = [name for name, part in parts.items() if not (is_running and (part.at_import or part.module))]
        return chance.choices(fit, k=count)

    chains = []
    for place in range(1, len(NODES) + 1):
        names = choose(SOURCES, 1) + choose(ROUTES, chance.randint(1, 3))
        names += choose(PARAMETERS, chance.randint(0, 1))
        chains.append([Piece(name, number) for number, name in enumerate(names, 10 * place)])
    return Program(seed, is_running, chains, chance.choices(["def", "async def"], [3, 1], k=len(NODES)))
