"""The ways in which Python reaches code and data, as pieces that fit into each other.

In a piece, `_N` becomes a number of its own and `$inner` the expression of the piece inside it. `$a` and `$b`
are texts that reach the result, and `$idle` is one that does not. A line that starts with `+` is added by an
edit, and so is a file or variable whose name does. In code, `;;` stands for a line break.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Part:
    expression: str
    code: str = ""
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    rebind: str = ""
    """The statement that edits `$a` in a running process."""
    parameter: str = ""
    module: str = ""
    """Code for `module_N.py`, where the pieces inside this one go too."""
    at_import: bool = False
    """It keeps what it has read for as long as the process lives."""


SOURCES = {
    "literal": Part("'$a'"),
    "constant": Part("K_N", "K_N = '$a';;OTHER_N = '$idle'", rebind="K_N = '$a'"),
    "dict entry": Part("D_N['k']", "D_N = {'k': '$a', 'other': '$idle'}", rebind="D_N['k'] = '$a'"),
    "list": Part("''.join(L_N)", "L_N = ['$a'];;+L_N.append('$b')", rebind="L_N[0] = '$a'"),
    "defaultdict": Part("(D_N['k'] + D_N['new'])", "D_N = defaultdict(lambda: '$b', k='$a')"),
    "class attribute": Part(
        "C_N.text", "class C_N:;; text = '$a';; other = '$idle'", rebind="C_N.text = '$a'"
    ),
    "object attribute": Part("O_N.text", "O_N = SimpleNamespace(text='$a')", rebind="O_N.text = '$a'"),
    "slots": Part(
        "O_N.text",
        "class C_N:;; __slots__ = ('text',);;O_N = C_N();;O_N.text = '$a'",
        rebind="O_N.text = '$a'",
    ),
    "named tuple": Part("T_N().text", "class T_N(NamedTuple):;; text: str = '$a'"),
    "private attribute": Part("M_N()._text", "class M_N(BaseModel):;; _text: str = '$a'"),
    "function attribute": Part(
        "''.join(f.text for f in T_N)",
        "def f_N(): pass;;f_N.text = '$a';;T_N = [f_N]",
        rebind="f_N.text = '$a'",
    ),
    "docstring": Part("inspect.getdoc(f_N)", "def f_N():;; '$a'"),
    "method's attribute": Part("C_N().go.text", "class C_N:;; def go(self): pass;; go.text = '$a'"),
    "enum attribute": Part(
        "E_N(1).text",
        "class E_N(Enum):;; def __new__(cls, value, text):;;  self = object.__new__(cls);;"
        "  self._value_, self.text = value, text;;  return self;; ONE = 1, '$a'",
        rebind="E_N.ONE.text = '$a'",
    ),
    "bound built-in": Part(
        "sub_N('', ' '.join(f'a{n}_' for n in range(40)))", "sub_N = re.compile('$a').sub"
    ),
    "bound format": Part("form_N('x')", "form_N = '$a{}'.format", rebind="form_N = '$a{}'.format"),
    "context variable": Part("V_N.get()", "V_N = ContextVar('v', default='$a')"),
    "globals()": Part("globals()['K' + '_N']", "K_N = '$a'", rebind="K_N = '$a'"),
    "attributes of subclasses": Part(
        "''.join(c.text for c in B_N.__subclasses__())",
        "class B_N: pass;;class C_N(B_N): text = '$a';;+class D_N(B_N): text = '$b'",
        rebind="C_N.text = '$a'",
    ),
    "file": Part("Path('p_N.txt').read_text()", files={"p_N.txt": "$a", "other_N.txt": "$idle"}),
    "file beside the code": Part("(Path(__file__).parent / 'p_N.txt').read_text()", files={"p_N.txt": "$a"}),
    "file read at import": Part(
        "K_N", "K_N = Path('p_N.txt').read_text()", {"p_N.txt": "$a"}, at_import=True
    ),
    "optional file": Part("str(os.path.exists('p_N.txt'))", files={"+p_N.txt": "x"}),
    "file's size": Part("str(os.path.getsize('p_N.txt'))", files={"p_N.txt": "x\n+more"}),
    "configparser": Part(
        "f_N()",
        "def f_N():;; c = configparser.ConfigParser();; c.read(['p_N.ini', 'q_N.ini']);;"
        " return str(dict(c['s']))",
        {"p_N.ini": "[s]\nk = $a", "+q_N.ini": "[s]\nj = $b"},
    ),
    "listing": Part("str(sorted(os.listdir('d_N')))", files={"d_N/a": "$idle", "+d_N/b": "x"}),
    "glob": Part(
        "''.join(p.read_text() for p in sorted(Path('d_N').rglob('*.md')))",
        files={"d_N/a.md": "$a", "d_N/c.txt": "$idle", "+d_N/deep/b.md": "$b"},
    ),
    "variable": Part("os.environ['V_N']", variables={"V_N": "$a", "OTHER_N": "$idle"}),
    "optional variable": Part("(os.getenv('V_N', '$a') + os.getenv('W_N', ''))", variables={"+W_N": "$b"}),
    "expanded variable": Part("os.path.expandvars('${V_N}')", variables={"V_N": "$a"}),
    "settings": Part(
        "S_N().tone_N",
        "class S_N(BaseSettings):;; tone_N: str;; api_key_N: SecretStr",
        variables={"TONE_N": "$a", "API_KEY_N": "$idle"},
    ),
    "Jinja": Part(
        "J_N.get_template('a').render()",
        "J_N = jinja2.Environment(loader=jinja2.FileSystemLoader('t_N'))",
        {"t_N/a": "$a{% include 'b' %}", "t_N/b": "$b", "t_N/c": "$idle"},
    ),
    "Jinja from a dict": Part(
        "J_N.get_template('a').render()",
        "J_N = jinja2.Environment(loader=jinja2.DictLoader({'a': '$a{{ g }}'}));;J_N.globals['g'] = '$b'",
    ),
}

_F = "def f_N(): return '$a' + $inner"
_GO = " def go(self): return '$a' + $inner"
ROUTES = {
    "helper": Part("f_N()", _F + ";;def unused_N(): return '$idle'"),
    "lambda": Part("f_N()", "f_N = lambda: '$a' + $inner"),
    "default": Part("f_N()", "def f_N(text='$a'): return text + $inner", rebind="f_N.__defaults__ = ('$a',)"),
    "closure": Part(
        "f_N()",
        "def make_N(text):;; return lambda: text + $inner;;f_N = make_N('$a');;g_N = make_N('$idle')",
        rebind="f_N = make_N('$a')",
    ),
    "partial": Part(
        "p_N()",
        "def f_N(text): return text + $inner;;p_N = partial(f_N, '$a')",
        rebind="p_N = partial(f_N, '$a')",
    ),
    "decorator with arguments": Part(
        "f_N()",
        "def tag_N(text):;; def decorate(fn):;;  @wraps(fn);;  def wrapper(*args): return text + fn(*args);;"
        "  return wrapper;; return decorate;;@tag_N('$b');;" + _F,
    ),
    "decorator that adds an argument": Part(
        "f_N(D_N)",
        "def pass_N(fn):;; @wraps(fn);; def wrapper(*args): return fn('k', *args);; return wrapper;;"
        "D_N = {'k': '$a'};;@pass_N;;def f_N(key, table): return table[key] + $inner",
        rebind="D_N['k'] = '$a'",
    ),
    "class as decorator": Part(
        "f_N()",
        "class W_N:;; def __init__(self, fn): update_wrapper(self, fn);;"
        " def __call__(self): return '$b' + self.__wrapped__();;@W_N;;" + _F,
    ),
    "method": Part("O_N.go()", f"class C_N:;;{_GO};; def unused(self): return '$idle';;O_N = C_N()"),
    "new override": Part(
        "C_N().go()", f"class B_N:;;{_GO};;class C_N(B_N):;; pass;;+ def go(self): return '$b' + super().go()"
    ),
    "patched method": Part(
        "C_N().go()", f"class C_N:;;{_GO};;+C_N.go = lambda self, old=C_N.go: '$b' + old(self)"
    ),
    "descriptor": Part(
        "C_N().x",
        "class D_N:;; def __init__(self, text): self.text = text;;"
        " def __get__(self, obj, cls): return self.text + '$b' + $inner;;class C_N: x = D_N('$a')",
        rebind="vars(C_N)['x'].text = '$a'",
    ),
    "__getattr__": Part(
        "O_N.x",
        "class C_N:;; def __getattr__(self, name):;;  if name != 'x': raise AttributeError(name);;"
        "  return '$a' + $inner;;O_N = C_N()",
    ),
    "metaclass": Part(
        "C_N()",
        "class M_N(type):;; def __call__(cls): return cls.text + $inner;;"
        "class C_N(metaclass=M_N): text = '$a'",
        rebind="C_N.text = '$a'",
    ),
    "computed name": Part("getattr(O_N, 'g' + 'o'.lower())()", f"class C_N:;;{_GO};;O_N = C_N()"),
    "validator": Part(
        "M_N(x='').x",
        "class M_N(BaseModel):;; x: str;; @field_validator('x');; def go(cls, x): return '$a' + $inner",
    ),
    "registry by decorator": Part(
        "''.join(f() for f in R_N.values())",
        "R_N = {};;def add_N(fn):;; R_N[fn.__name__] = fn;; return fn;;@add_N;;"
        + _F
        + ";;+add_N(lambda: '$b')",
    ),
    "registry object": Part(
        "R_N.run()",
        "class C_N:;; def __init__(self): self.all = [];; def add(self, fn): self.all.append(fn);;"
        " def run(self): return ''.join(f() for f in self.all);;R_N = C_N();;@R_N.add;;"
        + _F
        + ";;+R_N.add(lambda: '$b')",
    ),
    "registry filled on first use": Part(
        "get_N()()", _F + ";;R_N = {};;def get_N():;; if not R_N: R_N['f'] = f_N;; return R_N['f']"
    ),
    "weak registry": Part("R_N['f']()", _F + ";;R_N = weakref.WeakValueDictionary(f=f_N)"),
    "__init_subclass__": Part(
        "''.join(c().go() + c.text for c in B_N.all)",
        "class B_N:;; all = [];; def __init_subclass__(cls): B_N.all.append(cls);;"
        f"class C_N(B_N):;; text = '$b';;{_GO};;+class D_N(B_N):;;+ text = '';;+ def go(self): return 'new'",
    ),
    "registering metaclass": Part(
        "R_N['C_N']().go()",
        "R_N = {};;class M_N(type):;; def __init__(cls, name, *rest): R_N[name] = cls;;"
        f"class C_N(metaclass=M_N):;;{_GO}",
    ),
    "__subclasses__": Part(
        "''.join(c().go() for c in B_N.__subclasses__())",
        f"class B_N: pass;;class C_N(B_N):;;{_GO};;+class D_N(B_N):;;+ def go(self): return '$b'",
    ),
    "singledispatch": Part(
        "f_N(True)",
        "@singledispatch;;def f_N(x): return '';;@f_N.register;;def _(x: int): return '$a' + $inner;;"
        "+f_N.register(bool, lambda x: '$b' + f_N(1))",
    ),
    "singledispatchmethod": Part(
        "C_N().go(1)",
        "class C_N:;; @singledispatchmethod;; def go(self, x): return '';; @go.register;;"
        " def _(self, x: int): return '$a' + $inner",
    ),
    "cache": Part("f_N()", "@cache;;" + _F),
    "cache made by a call": Part("g_N()", _F + ";;g_N = lru_cache(8)(f_N)"),
    "cached method": Part("O_N.go()", f"class C_N:;; @lru_cache;;{_GO};;O_N = C_N()"),
    "cache filled at import": Part("f_N()", "@lru_cache;;" + _F + ";;f_N()", at_import=True),
    "cached_property": Part("O_N.go", f"class C_N:;; @cached_property;;{_GO};;O_N = C_N()"),
    "cached_property filled at import": Part(
        "O_N.go", f"class C_N:;; @cached_property;;{_GO};;O_N = C_N();;O_N.go", at_import=True
    ),
    "cache by hand": Part(
        "f_N()",
        "K_N = None;;def f_N():;; global K_N;; K_N = K_N or '$a' + $inner;; return K_N",
        at_import=True,
    ),
    "generator": Part("''.join(f_N())", "def f_N():;; yield '$a';; yield $inner"),
    "context manager": Part(
        "g_N()",
        "@contextmanager;;def f_N(): yield '$a' + $inner;;def g_N():;; with f_N() as text: return text",
    ),
    "thread pool": Part(
        "g_N()", _F + ";;def g_N():;; with ThreadPoolExecutor(1) as pool: return pool.submit(f_N).result()"
    ),
    "shared thread pool": Part("P_N.submit(f_N).result()", _F + ";;P_N = ThreadPoolExecutor(1)"),
    "thread": Part(
        "g_N()",
        _F + ";;def g_N():;; out = [];; thread = Thread(target=lambda: out.append(f_N()));;"
        " thread.start();; thread.join();; return out[0]",
    ),
    "async": Part(
        "ThreadPoolExecutor(1).submit(asyncio.run, g_N()).result()",
        _F + ";;async def g_N(): return await asyncio.create_task(asyncio.to_thread(f_N))",
    ),
    "Jinja filter": Part(
        "J_N.from_string('{{ 1 | f }}').render()",
        "J_N = jinja2.Environment();;J_N.filters['f'] = lambda x: '$a' + $inner",
    ),
    "callback in a library's object": Part(
        "P_N.parse_args(['x']).x",
        "P_N = argparse.ArgumentParser();;P_N.add_argument('x', type=lambda x: '$a' + $inner)",
    ),
    "inner pipeline": Part(
        "P_N.open('inner', store=None).run()['f_N']",
        "P_N = Pipeline('inner');;@P_N.node;;def f_N() -> str: return '$a' + $inner",
    ),
    "import": Part("module_N.f_N()", "import module_N", module=_F + ";;OTHER_N = '$idle'"),
    "star import": Part("f_N()", "from module_N import *", module=_F),
    "late import": Part("g_N()", "def g_N():;; from module_N import f_N;; return f_N()", module=_F),
    "dynamic import": Part("importlib.import_module('module' + '_N').f_N()", module=_F),
    "constant of a dynamic import": Part(
        "importlib.import_module('module_N').K_N", module="K_N = '$a' + $inner", at_import=True
    ),
    "plugin that uses a loaded module": Part(
        "pkgutil.resolve_name('module_N:f_N')()",
        "import common_N",
        {"common_N.py": "K_N = '$b'"},
        module="from common_N import K_N;;def f_N(): return '$a' + K_N + $inner",
    ),
    "sys.modules": Part(
        "(sys.modules['module_N'].f_N() + sys.modules['module_N'].K_N)",
        "import module_N",
        module=_F + ";;K_N = '$b'",
    ),
    "module's __getattr__": Part(
        "module_N.x",
        "import module_N",
        module="def __getattr__(name):;; if name != 'x': raise AttributeError(name);; return '$a' + $inner",
    ),
}

_BASE = "class B_N(BaseModel):;; def go(self): return '$idle';;"
_MAKE = ";;@pipeline.node;;def value_N() -> B_N: return C_N()"
_GIVE = ";;pipeline.resource('r_N', C_N);;resources['r_N'] = R_N = "
_PRINT = " def fingerprint(self): return 1;;"
PARAMETERS = {
    "subclass's method": Part(
        "value_N.go()", f"{_BASE}class C_N(B_N):;;{_GO}{_MAKE}", parameter="value_N: B_N"
    ),
    "subclass's attribute": Part(
        "(value_N.text + $inner)",
        f"{_BASE}class C_N(B_N):;; text: ClassVar[str] = '$a'{_MAKE}",
        parameter="value_N: Any",
        rebind="C_N.text = '$a'",
    ),
    "subclass's new override": Part(
        "value_N.go()",
        f"class B_N(BaseModel):;;{_GO};;class C_N(B_N):;; pass;;"
        f"+ def go(self): return '$b' + super().go(){_MAKE}",
        parameter="value_N: B_N",
    ),
    "dataclasses in a list": Part(
        "value_N[0].go",
        f"@dataclass;;class C_N:;; @property;;{_GO};;@pipeline.node;;"
        f"def value_N() -> list[C_N]: return [C_N()]",
        parameter="value_N: list",
    ),
    "resource with a fingerprint": Part(
        "r_N.go()",
        f"class C_N:;;{_PRINT}{_GO};; def unused(self): return '$idle'{_GIVE}C_N()",
        parameter="r_N: C_N",
    ),
    "resource's class attribute": Part(
        "(r_N.text + $inner)",
        f"class C_N:;;{_PRINT} text = '$a'{_GIVE}C_N()",
        parameter="r_N: C_N",
        rebind="C_N.text = '$a'",
    ),
    "resource's collaborator": Part(
        "r_N.part.go()",
        f"class P_N:;;{_GO};;class C_N:;;{_PRINT} def __init__(self): self.part = P_N(){_GIVE}C_N()",
        parameter="r_N: C_N",
    ),
    "attribute of a resource's collaborator": Part(
        "r_N.part.go()",
        "class B_N:;; def go(self): return self.text + $inner;;class P_N(B_N): text = '$a';;"
        f"class C_N:;;{_PRINT} def __init__(self): self.part = P_N(){_GIVE}C_N()",
        parameter="r_N: C_N",
        rebind="P_N.text = '$a'",
    ),
    "plain resource": Part(
        "r_N.go()",
        "@dataclass;;class C_N:;; text: str;; other: str;; def go(self): return self.text + '$b' + $inner"
        f"{_GIVE}C_N('$a', '$idle')",
        parameter="r_N: C_N",
        rebind="R_N.text = '$a'",
    ),
    "function as a resource": Part("r_N()", f"{_F};;C_N = Callable{_GIVE}f_N", parameter="r_N: Callable"),
    "cache filled by another node": Part(
        "f_N()",
        f"@cache;;{_F};;@pipeline.node;;def value_N() -> bool: return bool(f_N())",
        parameter="value_N: bool",
    ),
    "global written by another node": Part(
        "G_N.get('k', 'unset')",
        "G_N = {};;@pipeline.node;;def value_N() -> int:;; G_N['k'] = '$a' + $inner;; return 1",
        parameter="value_N: int",
    ),
    "file written by another node": Part(
        "Path(value_N).read_text()",
        "@pipeline.node;;def value_N() -> str:;; Path('out_N').write_text('$a' + $inner);; return 'out_N'",
        parameter="value_N: str",
    ),
}
