"""Where code comes from: files that change, notebooks, libraries, other processes and Python versions."""

import ast
import linecache
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lineage.codehash import Tracer

NODE = "import re\ndef node(x):\n    return re.sub('a', 'b', x)\n"
GOLDEN = "e136b432ef3708539537e1e5ace6ea26a3b2af9424f1fd71b7d8e6d9e1872b17"


def digest(fn):
    return Tracer().function(fn).digest


def test_a_file_edited_after_import_does_not_pass_for_the_running_code(load):
    edited = NODE.replace("'b'", "'c'")
    of_new_text = digest(load(edited).node)
    module = load(NODE)
    path = Path(module.__file__)
    path.write_text(path.read_text().replace(NODE, edited))
    assert digest(module.node) != of_new_text


@pytest.mark.parametrize("addition", ["# a comment\n\n", "def other(): pass\n"])
def test_lines_that_moved_after_import_change_nothing(load, addition):
    expected = digest(load(NODE).node)
    module = load(NODE)
    path = Path(module.__file__)
    path.write_text(addition + path.read_text())
    assert digest(module.node) == expected


@pytest.mark.parametrize("damage", [b"def broken(:\n", b"\xff\xfe\x00", b"", None])
def test_an_unreadable_file_falls_back_to_bytecode(load, damage):
    expected = digest(load(NODE, with_source=False).node)
    module = load(NODE)
    path = Path(module.__file__)
    path.unlink() if damage is None else path.write_bytes(damage)
    assert digest(module.node) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfdef node(x):\r\n\treturn '\xc3\xa9'\r\n",
        b"# coding: latin-1\ndef node(x):\n  return '\xe9'",
    ],
)
def test_encodings_and_line_endings_do_not_count(load, tmp_path, content):
    path, names = tmp_path / "encoded.py", {}
    path.write_bytes(content)
    exec(compile(content, str(path), "exec"), names)
    assert digest(names["node"]) == digest(load("def node(x): return 'é'").node)


def test_a_notebook_cell_hashes_as_a_file_does(load, monkeypatch):
    cell, names = "<cell-1>", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, cell, (len(NODE), None, NODE.splitlines(keepends=True), cell))
    for statement in ast.parse(NODE).body:
        exec(compile(ast.Module([statement], []), cell, "exec"), names)
    assert digest(names["node"]) == digest(load(NODE).node)


@pytest.mark.slow
def test_a_chain_of_helpers_thousands_deep(load):
    chain = "".join(f"def f{n}(x): return f{n + 1}(x)\n" for n in range(3000))
    assert len({digest(load(f"{chain}def f3000(x): return {end}").f0) for end in (1, 1, 2)}) == 2


@pytest.mark.slow
def test_deeply_nested_data_and_long_expressions(load):
    source = "DATA = {}\nfor _ in range(3000): DATA = [DATA]\ndef node(x): return DATA" + " + x" * 600
    assert len({digest(load(source.format(end)).node) for end in (1, 1, 2)}) == 2


def test_the_annotations_of_resources_can_be_left_out(load):
    one, other = (load(f"def node(x: int, db: {kind}): pass").node for kind in ("str", "bytes"))
    skipped = [Tracer().function(node, skip_annotations=frozenset({"db"})) for node in (one, other)]
    assert skipped[0].digest == skipped[1].digest
    assert digest(one) != digest(other)


def test_a_type_alone(load):
    source = "class Facts(BaseModel):\n    a: int = {}"
    traces = [Tracer().annotation(list[load(source.format(n)).Facts]) for n in (1, 1, 2)]
    assert traces[0].digest == traces[1].digest != traces[2].digest
    assert traces[0].parts["model Facts"] != traces[2].parts["model Facts"]


def test_a_type_that_cannot_be_resolved_is_listed(load):
    module = load("@dataclasses.dataclass\nclass Row:\n    a: 'Absent'")
    assert [spot.label for spot in Tracer().annotation(module.Row).blind_spots] == ["type of Row.a"]


def in_new_process(folder, script, **environment):
    (folder / "script.py").write_text(script, encoding="utf-8")
    path = os.pathsep.join([str(folder / "site-packages"), str(Path(__file__).parents[2])])
    environment = {**os.environ, "PYTHONPATH": path, **environment}
    command = [sys.executable, "-B", str(folder / "script.py")]
    return subprocess.run(
        command, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def test_a_library_counts_by_version_and_is_not_imported(tmp_path):
    script = """
import sys
from lineage.codehash import Tracer
def node(x):
    from shiny import polish
    return polish(x)
print(Tracer().function(node).digest, "shiny" in sys.modules)
"""
    outputs = []
    for index, (version, body) in enumerate([("1.0", "1"), ("1.0", "2"), ("1.1", "2")]):
        site = tmp_path / str(index) / "site-packages"
        (site / f"py_shiny-{version}.dist-info").mkdir(parents=True)
        (site / f"py_shiny-{version}.dist-info" / "RECORD").write_text("shiny.py,,\n")
        (site / "shiny.py").write_text(f"def polish(x): return {body}")
        outputs.append(in_new_process(site.parent, script))
    assert outputs[0] == outputs[1] != outputs[2]
    assert outputs[0].endswith("False")


@pytest.mark.slow
@pytest.mark.parametrize("seed", ["1", "2"])
def test_digests_are_the_same_in_every_process_and_python(tmp_path, seed):
    """If this fails after a deliberate change to the hash, every stored result will replay once."""
    script = (Path(__file__).parent / "programs" / "golden.txt").read_text(encoding="utf-8")
    assert in_new_process(tmp_path, script, PYTHONHASHSEED=seed) == GOLDEN
