"""The README and the manual: examples run and print what is shown, links lead somewhere, nothing is left out.

A page runs from top to bottom in one process and one empty folder. Its fenced blocks are:

    python          executed
    text output     must be in what the Python blocks printed
    console         each `$ ` line is executed, and must succeed and print the lines under it, if any.
                    `...` stands for any text, and ids for any id
    sh              needs a server or a key, so its `lineage` commands are only parsed

A block that starts with `# file: NAME` is written to that file instead. Blocks marked `needs=MODULE` run
apart from the rest of their page, and only where that module is installed.
"""

import doctest
import importlib
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import click
import pytest

from lineage.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
SHORT_ID = re.compile(r"\b[0-9a-f]{8}\b")
PUBLIC = ["lineage", *(f"lineage.{name}" for name in ("nodes", "pipelines", "rules", "testing", "web"))]


@dataclass
class Examples:
    files: dict[str, str] = field(default_factory=dict)
    script: str = ""
    printed: list[str] = field(default_factory=list)
    printed_by_command: dict[int, str] = field(default_factory=dict)

    def add(self, line, code):
        # Padded, so that a traceback gives the line in the page.
        self.script += "\n" * (line - 1 - self.script.count("\n")) + code

    def add_command(self, line, command, shown):
        arguments = f"{command!r}, shell=True, check=True, stdout=open('line-{line}.out', 'w')"
        self.add(line, f"__import__('subprocess').run({arguments})\n")
        if shown.strip():
            self.printed_by_command[line] = shown


def examples_of(text):
    """By the module that they need, or by None."""
    groups, files, needs = {}, {}, None
    for block in BLOCK.finditer(text):
        kind, code = block.groups()
        line = text.count("\n", 0, block.start(2)) + 1
        if named := re.match(r"(?:#|//) file: (\S+)\n", code):
            files[named[1]] = code if kind == "python" else code[named.end() :]
            continue
        if kind == "text output":
            groups[needs].printed.append(code)
            continue
        language, _, module = kind.partition(" needs=")
        if language not in ("python", "console"):
            continue
        needs = module or None
        examples = groups.setdefault(needs, Examples(files))
        if language == "python":
            examples.add(line, code)
        else:
            assert code.startswith("$ "), f"line {line}: a console block starts with a command"
            for command in COMMAND.finditer(code):
                examples.add_command(line + code.count("\n", 0, command.start()), *command.groups())
    return groups


def run(examples, folder):
    for name, content in {**examples.files, "page.py": examples.script}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    own = ("LINEAGE_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["HAMILTON_TELEMETRY_ENABLED"] = "false"
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=folder, env=env, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for output in examples.printed:
        assert output in done.stdout
    for line, shown in examples.printed_by_command.items():
        printed = (folder / f"line-{line}.out").read_text()
        want, got = (SHORT_ID.sub("ID", text.strip("\n")) for text in (shown, printed))
        loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(want, got, loosely), f"line {line}:\n{printed}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "examples",
    [
        pytest.param(
            examples,
            id=f"{page.name}-{needs}" if needs else page.name,
            marks=pytest.mark.peer(needs) if needs else (),
        )
        for page in PAGES
        for needs, examples in examples_of(page.read_text()).items()
    ],
)
def test_examples_run(examples, tmp_path):
    run(examples, tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        "```python\nprint(1)\n```\n```text output\n2\n```",
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one\none\n$ false\n```",
    ],
)
def test_a_wrong_example_is_caught(page, tmp_path):
    with pytest.raises(AssertionError):
        run(examples_of(page)[None], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_commands_that_cannot_run_here_parse(page):
    shell = "".join(code for kind, code in BLOCK.findall(page.read_text()) if kind == "sh")
    for line in re.findall(r"^lineage (.*)", shell.replace("\\\n", " "), re.M):
        name, *arguments = shlex.split(line, comments=True)
        main.commands[name].make_context(name, arguments)


def anchors(text):
    """As GitHub makes them."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.M):
        slug = re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# On `why`, again\n```sh\n# comment\n```\n"
        "[a](#on-why-again) [b](a.md#on-why-again) [c](#comment) [d](a.md#gone) [e](b.md)"
    )
    assert list(broken_links(page)) == ["#comment", "a.md#gone", "b.md"]


def unmentioned(names):
    """Only a mention as code counts: `undo` and `log` are everyday words."""
    code = []
    for page in PAGES:
        text = page.read_text()
        code += [block for _, block in BLOCK.findall(text)] + re.findall("`([^`]+)`", BLOCK.sub("", text))
    return sorted(set(names) - set(re.findall(r"-*\w[\w-]*", "\n".join(code))))


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_is_in_the_manual(module):
    assert unmentioned(importlib.import_module(module).__all__) == []


def test_every_command_and_flag_is_in_the_manual():
    options = [each for command in (main, *main.commands.values()) for each in command.params]
    flags = [flag for each in options if isinstance(each, click.Option) for flag in each.opts]
    assert unmentioned([*main.commands, *flags]) == []
