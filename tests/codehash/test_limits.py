"""The limits that docs/hashes.md states and that no blind spot reports."""

import string
import sys

from lineage.codehash import Tracer


def test_a_patched_library_is_not_seen(load, monkeypatch):
    node = load("def node(x): return string.capwords(x)").node
    before = Tracer().function(node)
    monkeypatch.setattr(string, "capwords", str.upper)
    assert Tracer().function(node).digest == before.digest


def test_objects_given_to_a_librarys_decorator_are_not_seen(load, tmp_path):
    library = {"__name__": "again", "__file__": str(tmp_path / "site-packages" / "again.py")}
    exec(
        "import functools\n"
        "def again(policy, times):\n"
        "    return lambda fn: functools.wraps(fn)(lambda x: (policy, times, fn(x)))",
        library,
    )
    node = load("def node(x): return x").node
    digests = [
        Tracer().function(library["again"](policy, times)(node)).digest
        for policy, times in [([1], 1), ([2], 1), ([1], 2)]
    ]
    assert digests[0] == digests[1] != digests[2]


def test_a_write_made_by_a_library_counts_as_an_edit(load):
    node = load("LOG = []\ndef node(x): operator.iconcat(LOG, [x])").node
    tracer = Tracer()
    before = tracer.function(node)
    node(1)
    assert tracer.changed()
    assert Tracer().function(node).digest != before.digest


def test_the_annotations_of_a_helper_that_is_only_called_do_not_count(load):
    source = "def helper(x: {}): return x\ndef node(x): return helper(x)"
    assert len({Tracer().function(load(source.format(kind)).node).digest for kind in ("int", "str")}) == 1


def test_code_with_no_source_replays_on_another_python(load, monkeypatch):
    before = Tracer().function(load("def node(x): return x", with_source=False).node)
    node = load("def node(x): return x", with_source=False).node
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-399")
    assert Tracer().function(node).digest != before.digest
