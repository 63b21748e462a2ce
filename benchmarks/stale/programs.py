"""Small programs made of random pieces, each with a row of edits."""

import random
from dataclasses import dataclass, field
from string import Template

from benchmarks.stale.parts import PARAMETERS, ROUTES, SOURCES, Part

PARTS = SOURCES | ROUTES | PARAMETERS
HEADER = """\
import argparse, asyncio, configparser, importlib, inspect, os, re, sys, weakref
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
NODES = ("first", "second")


@dataclass(frozen=True)
class Version:
    """A project as it stands after an edit."""

    files: dict[str, str]
    variables: dict[str, str] = field(default_factory=dict)
    edit: str = ""
    statement: str = ""
    """What makes the same edit to the code of a running process."""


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

    def version(self, edit: str = "", statement: str = "") -> Version:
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
        return Version(files, variables, edit, statement)

    def versions(self) -> list[Version]:
        """The first, then one for each text of each piece, for a comment, and for no edit at all."""
        pieces = [piece for chain in self.chains for piece in chain]
        edits = [(piece, slot) for piece in pieces for slot in piece.slots(is_running=self.is_running)]
        edits += [(None, "nothing"), (None, "a comment and an unrelated variable")]
        random.Random(self.seed).shuffle(edits)
        versions = [self.version()]
        for number, (piece, slot) in enumerate(edits, 1):
            if piece:
                piece.edited[slot] = number
                statement = piece.fill(piece.part.rebind) if slot == "a" else ""
                versions.append(self.version(f"{piece.name}: {slot}", statement))
            else:
                self.comment += slot != "nothing"
                versions.append(self.version(slot))
        return versions


def generate(seed: int) -> Program:
    chance = random.Random(seed)
    is_running = seed % 4 == 3

    def choose(parts: dict[str, Part], count: int) -> list[str]:
        fit = [name for name, part in parts.items() if not (is_running and (part.at_import or part.module))]
        return chance.choices(fit, k=count)

    chains = []
    for start in (10, 20):
        names = choose(SOURCES, 1) + choose(ROUTES, chance.randint(1, 3))
        names += choose(PARAMETERS, chance.randint(0, 1))
        chains.append([Piece(name, number) for number, name in enumerate(names, start)])
    return Program(seed, is_running, chains, chance.choices(["def", "async def"], [3, 1], k=len(NODES)))
