"""Run, edit, and run in a new process. In each program, the edit turns OLD into NEW."""

import textwrap

import pytest

from benchmarks.stale import running
from benchmarks.stale.programs import HEADER, Version
from lineage import Pipeline

pytestmark = pytest.mark.slow

SHAPES = """
class Shape(BaseModel):
    def area(self): return "none"
class Square(Shape):
    def area(self): return "OLD"
@pipeline.node
def shape() -> Shape: return Square()
@pipeline.node
def shapes() -> list[Shape]: return [Square()]
"""
WRITER = """
class Writer:
    def fingerprint(self): return "writer"
    def write(self): return "OLD"
pipeline.resource("writer", Writer, default=Writer())
"""
SHIFTED = """
PROMPTS = {"formal": "OLD"}
def with_tone(fn):
    @wraps(fn)
    def wrapper(*args): return fn("formal", *args)
    return wrapper
@with_tone
def prompt(tone, prompts): return prompts[tone]
"""
TOOLS = """
TOOLS = []
def tool(description):
    def register(fn):
        fn.description = description
        TOOLS.append(fn)
    return register
@tool("OLD")
def search(): pass
"""
TONES = """
class Tone(Enum):
    def __new__(cls, value, prompt):
        member = object.__new__(cls)
        member._value_, member.prompt = value, prompt
        return member
    FORMAL = 1, "OLD"
"""
PLAIN = """
@dataclass(frozen=True)
class Settings:
    tone: str
pipeline.resource("settings", Settings)
resources = {"settings": Settings("OLD")}
"""
PLUGINS = """
PLUGINS = {}
class Plugin:
    def __init_subclass__(cls): PLUGINS[cls.__name__] = cls
class Loud(Plugin):
    def apply(self): return "OLD"
"""
PATTERN = """
sub = re.compile("(?i)OLD").sub
def kept(): return "old new".replace(sub("", "old new").strip(), "").strip().upper()
"""
SETTINGS = """
class Settings(BaseSettings):
    tone: str
@lru_cache
def settings(): return Settings()
"""
JINJA = "templates = jinja2.Environment(loader=jinja2.FileSystemLoader('.'))"
INNER = """
inner = Pipeline("inner")
@inner.node
def draft() -> str: return "OLD"
"""
AGENT = """
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel
agent = Agent(TestModel())
@agent.tool_plain
def look_up() -> str: return "OLD"
"""
GRAPH = """
from langgraph.graph import START, StateGraph
def draft(state): return {"text": "OLD"}
graph = StateGraph(dict).add_node(draft).add_edge(START, "draft").compile()
"""
# The code, the node's parameter, what it returns, and the cause that `why` gives.
SEEN = {
    **{
        f"a subclass's method behind {kind}": (
            SHAPES,
            f"shape: {kind}",
            "shape.area()",
            "Square.area changed",
        )
        for kind in ("Shape", "Any", "BaseModel")
    },
    "a subclass's method in a list": (SHAPES, "shapes: list", "shapes[0].area()", "Square.area changed"),
    "a resource's method": (WRITER, "writer: Writer", "writer.write()", "Writer.write changed"),
    "a decorator's extra argument": (SHIFTED, "", "prompt(PROMPTS)", "PROMPTS changed"),
    "a function's attribute": (
        TOOLS,
        "",
        "''.join(t.description for t in TOOLS)",
        "attributes of search changed",
    ),
    "a member's attribute": (TONES, "", "Tone(1).prompt", "attributes of Tone's members changed"),
    "a plain resource": (PLAIN, "settings: Settings", "settings.tone", "resource settings changed"),
    "a registered plugin": (PLUGINS, "", "PLUGINS['Loud']().apply()", "registered classes changed"),
    "a pattern's method": (PATTERN, "", "kept()", "behind sub changed"),
    "a file": ("", "", "Path('prompt.txt').read_text()", "file prompt.txt changed"),
    "a template": (JINJA, "", "templates.get_template('prompt.txt').render()", "file prompt.txt changed"),
    "a variable": ("", "", "os.getenv('TONE')", "environment variable TONE changed"),
    "cached settings": (SETTINGS, "", "settings().tone", "variable that it reads changed"),
}
FRAMEWORKS = [
    pytest.param(INNER, "inner.open().run()['draft']", "draft", id="another pipeline"),
    pytest.param(AGENT, "agent.run_sync('go').output[-5:-2]", "look_up", id="pydantic-ai"),
    pytest.param(
        GRAPH, "graph.invoke({})['text']", "draft", id="LangGraph", marks=pytest.mark.peer("langgraph")
    ),
]


@pytest.fixture(scope="module")
def starter():
    with running.starters(1) as pool:
        yield pool


@pytest.fixture
def run(starter, tmp_path):
    def run(code, parameter, expression, text="OLD", *statements):
        node = f"@pipeline.node\ndef first({parameter}) -> str:\n print('ran first')\n return {expression}"
        app = "\n".join([HEADER, "pipeline = Pipeline('test')", textwrap.dedent(code), node])
        project = {"app.py": app.replace("OLD", text), "prompt.txt": text}, {"TONE": text}
        versions = [Version(*project, statement=each) for each in ("", *statements)]
        return starter.submit(running.run, tmp_path, versions).result()[-1]

    return run


@pytest.mark.parametrize("name", SEEN)
def test_an_edit_is_noticed_and_named(run, name):
    *program, cause = SEEN[name]
    before, same, after = run(*program), run(*program), run(*program, "NEW")
    assert (before.values, same.ran, after.values) == ({"first": "OLD"}, [], {"first": "NEW"})
    assert cause in after.why["first"] and after.why["first"].startswith("first ran because")
    assert after.warnings == []


@pytest.mark.parametrize(("code", "expression", "function"), FRAMEWORKS)
def test_an_edit_inside_a_framework_is_noticed_and_named(starter, run, code, expression, function):
    imports = [line for line in code.splitlines() if line.startswith("from ")]
    starter.submit(
        exec, "\n".join([*imports, "import gc; gc.freeze()"]), {}
    ).result()  # once, and not in each process
    before, same, after = (run(code, "", expression, text) for text in ("OLD", "OLD", "NEW"))
    assert (before.values, same.ran, after.values) == ({"first": "OLD"}, [], {"first": "NEW"})
    assert f"{function} changed" in after.why["first"]


def test_a_rebound_constant_empties_the_cache_that_read_it(run):
    program = "PROMPT = 'OLD'\n@cache\ndef prompt(): return PROMPT", "", "prompt()"
    rebound = run(*program, "OLD", "PROMPT = 'NEW'")
    assert (rebound.values, rebound.why["first"]) == (
        {"first": "NEW"},
        "first ran because constant PROMPT changed.",
    )
    later = run(*program, "NEW")
    assert (later.values, later.ran) == ({"first": "NEW"}, [])


def test_a_result_made_after_a_rebinding_is_not_kept_under_the_old_hash(run):
    code = """
    PROMPT = "OLD"
    @pipeline.node
    def earlier() -> int:
        if not os.path.exists("edited"):
            Path("edited").touch()
            sys.modules[__name__].__dict__.update(PROMPT="NEW")
        return 1
    """
    assert run(code, "earlier: int", "PROMPT").values == {"first": "NEW"}
    again = run(code, "earlier: int", "PROMPT")
    assert again.values == {"first": "OLD"} and "changed while it ran" in again.why["first"]


def test_a_node_that_reads_another_nodes_global_is_reused_and_says_so(run):
    code = """
    INDEX = {}
    @pipeline.node
    def load() -> int:
        INDEX["text"] = "OLD"
        return 1
    """
    before, same = (run(code, "load: int", "INDEX['text']") for _ in range(2))
    assert (same.values, same.ran) == ({"first": "OLD"}, [])
    assert "blind spot: shared state INDEX" in before.why["first"]


def test_subclasses_count_in_a_method_that_is_called_by_a_computed_name():
    class Base: ...

    class Lister:
        def names(self):
            return [cls.__name__ for cls in Base.__subclasses__()]

    pipeline, lister = Pipeline("plugins"), Lister()
    pipeline.input("method", str, default="names")

    @pipeline.node
    def listed(method: str) -> list[str]:
        return getattr(lister, method)()

    work = pipeline.open(store=":memory:")
    assert work.run()["listed"] == []
    added = type("Added", (Base,), {})
    assert work.run()["listed"] == [added.__name__]
