import functools
import os
from pathlib import Path

import pytest

from tests.execution.observing.support import follows_prompt, prompt, write


@functools.cache
def cached():
    return prompt()


@functools.lru_cache(maxsize=4)
def bounded(name):
    return Path(name).read_text()


@functools.cache
def outer():
    return cached()


@functools.cache
def tone():
    return os.environ["TONE"]


class Library:
    @functools.cached_property
    def text(self):
        return prompt()

    @functools.cache  # noqa: B019
    def method(self):
        return prompt()


LIBRARY = Library()


@pytest.mark.parametrize(
    "reader", [cached, lambda: bounded("prompt.txt"), outer, lambda: LIBRARY.text, lambda: LIBRARY.method()]
)
def test_every_node_that_a_cache_answers_depends_on_its_file(reading, reader):
    follows_prompt(*reading(out=reader, second=reader, other=lambda: 1), ran=["out", "second"])


def test_a_cache_that_was_filled_from_another_cache(reading):
    write("prompt.txt", "one")
    reading(store=":memory:", first=cached)[0].run()
    reading(store=":memory:", second=outer)[0].run()
    follows_prompt(*reading(out=outer))


def test_a_cache_that_was_filled_outside_any_node(reading):
    work, probe = reading(out=cached)
    for text in ("one", "one", "two"):
        write("prompt.txt", text)
        cached.cache_clear(), cached()
        assert work.run()["out"] == text
    assert probe.take() == ["out", "out"]
    cached.cache_clear()


def test_a_cache_in_a_closure(reading):
    local = functools.cache(lambda: prompt())
    follows_prompt(*reading(out=local, second=local), ran=["out", "second"])


def test_a_cached_variable_replays_only_those_who_use_it(reading, monkeypatch):
    write("prompt.txt", "one")
    work, probe = reading(out=tone, second=tone, other=cached, another=cached)
    for value in ("dry", "warm"):
        probe.take(), monkeypatch.setenv("TONE", value)
        run = work.run()
        assert run["out"] == run["second"] == value
    assert probe.take() == ["out", "second"]
