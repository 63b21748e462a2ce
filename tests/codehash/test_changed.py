"""Changes made to a running process."""

import pytest

from lineage.codehash import Tracer

PROGRAM = """
import tools
PROMPTS = {"tone": "a", "unused": "b", "nested": {"list": [1, 2]}}
WHOLE = {"a": [1], "b": {2}}
PAIR = [1, 1]
LIMIT = 1
class Facts(BaseModel):
    city: str = Field(description="a")
class Base:
    size = 1
    def text(self): return self.size, self.tone
class Writer(Base):
    def __init__(self): self.tone, self.unused = "a", "b"
class Client:
    name = "a"
    def fingerprint(self): return {"name": self.name}
class Made:
    k = 1
WRITER, MODEL = Writer(), Client()
def helper(a=1, *, b=2): return a, b
def scale(k): return k
SCALE = functools.partial(scale, k=1)
def make(k, table):
    def node(x: Facts, d=1, *, e=2):
        values = PROMPTS["tone"], PROMPTS["nested"]["list"], PROMPTS.get("new"), PAIR[0], PAIR[1], str(WHOLE)
        return values, LIMIT, helper(), WRITER.text(), MODEL, SCALE(), Made(), tools.N, k, table["a"], len(x)
    return node
first, node = make(1, shared := {"a": 1}), make(1, shared)
cells = dict(zip(node.__code__.co_freevars, node.__closure__))
# file: tools.py
N = 1
"""


def traced(load):
    module, tracer = load(PROGRAM), Tracer()
    tracer.function(module.first)
    return module, tracer, tracer.function(module.node)


@pytest.mark.parametrize(
    "change",
    [
        "LIMIT = 2",
        "del LIMIT",
        "PROMPTS['tone'] = 'z'",
        "PROMPTS['new'] = 'z'",
        "PROMPTS['nested']['list'].append(3)",
        "PROMPTS['nested']['list'][0] = True",
        "PAIR[1] = 2",
        "PAIR.clear()",
        "WHOLE['b'].add(3)",
        "WHOLE['a'] = WHOLE.pop('a')",
        "tools.N = 2",
        "len = max",
        "cells['k'].cell_contents = 2",
        "del cells['k'].cell_contents",
        "cells['table'].cell_contents = {'a': 2}",
        "shared['a'] = 2",
        "node.__defaults__ = (2,)",
        "node.__kwdefaults__['e'] = 3",
        "helper.__defaults__ = (2,)",
        "helper.__kwdefaults__['b'] = 3",
        "helper.__code__ = (lambda a, *, b: 0).__code__",
        "helper = lambda: 0",
        "SCALE.keywords['k'] = 2",
        "SCALE.keywords['more'] = 2",
        "WRITER.tone = 'z'",
        "WRITER.size = 2",
        "WRITER.__dict__ = {'tone': 'z'}",
        "Base.size = 2",
        "Writer.size = 2",
        "Writer.text = lambda self: 0",
        "Made.k = 2",
        "Made.extra = 2",
        "MODEL.name = 'z'",
        "Facts.model_fields['city'].description = 'z'",
    ],
)
def test_a_change_is_noticed_and_alters_the_hash(load, change):
    module, tracer, trace = traced(load)
    assert not tracer.changed()
    exec(change, vars(module))
    assert tracer.changed()
    assert Tracer().function(module.node).digest != trace.digest


@pytest.mark.parametrize(
    "change", ["PROMPTS['unused'] = 1", "WRITER.unused = 1", "OTHER = 1", "MODEL.key = 1"]
)
def test_a_change_to_what_is_not_reached_is_not(load, change):
    module, tracer, trace = traced(load)
    exec(change, vars(module))
    assert not tracer.changed()
    assert Tracer().function(module.node).digest == trace.digest


def test_one_nodes_log_is_a_constant_to_a_node_that_only_reads_it(load):
    module = load("LOG = []\ndef writer(): LOG.append(1)\ndef reader(): return len(LOG)")
    tracer = Tracer()
    writer, reader = tracer.function(module.writer), tracer.function(module.reader)
    module.writer()
    assert tracer.changed()
    assert Tracer().function(module.writer).digest == writer.digest
    assert Tracer().function(module.reader).digest != reader.digest


def test_a_trace_does_not_depend_on_what_was_traced_before_it(load):
    module = load("""
        def make(k, calls):
            def node(x):
                calls.append(x)
                return k
            return node
        calls = []
        nodes = [make(k, log) for k in (1, 1.0, "1", (1,), None) for log in (calls, [])]
    """)
    tracer = Tracer()
    together = [tracer.function(node).digest for node in module.nodes]
    assert together == [Tracer().function(node).digest for node in module.nodes]
    assert len(set(together)) == 5
