"""Small programs. `«old¦new»` marks an edit; `node("x")` can be called."""

import re
from pathlib import Path


def read_cases(name):
    """The `## title -> note` sections of a case file, as {title: (source, note)}."""
    text = (Path(__file__).parent / "programs" / f"{name}.txt").read_text(encoding="utf-8")
    cases = {}
    for section in text.split("## ")[1:]:
        heading, source = section.split("\n", 1)
        title, _, note = heading.partition(" -> ")
        cases[title] = source, note
    return cases


def before(source):
    return re.sub("«(.*?)¦(.*?)»", r"\1", source, flags=re.S)


def after(source):
    return re.sub("«(.*?)¦(.*?)»", r"\2", source, flags=re.S)
