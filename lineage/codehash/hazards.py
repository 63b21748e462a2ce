"""The blind spots, and what to do about each."""

from lineage.codehash.trace import BlindSpot

_VOLATILE = "Pass the value in as an input, or mark the node volatile=True."
_FILE_ADVICE = "Declare the file with pipeline.file(name, path), or mark the node volatile=True."

FILE = BlindSpot("reads a file", f"A file's content is not hashed. {_FILE_ADVICE}", True)
_FOLDER = BlindSpot("lists a folder", f"A folder's content is not hashed. {_VOLATILE}", False)
_ENVIRONMENT = BlindSpot("reads the environment", f"Its variables are not hashed. {_VOLATILE}", False)
_CLOCK = BlindSpot("reads the clock", f"The time is not hashed. {_VOLATILE}", False)
_RANDOM = BlindSpot("draws random values", f"The first draw is kept and reused. {_VOLATILE}", False)
_OUTSIDE = BlindSpot("calls another program or server", f"Its answer is not hashed. {_VOLATILE}", False)
_DYNAMIC = BlindSpot(
    "finds code or names at run time",
    "What eval, exec, globals() and dynamic imports reach is not hashed. "
    "Refer to it by name or through a dict, or raise the node's version= when it changes.",
    True,
)

_BY_NAME = {
    f"{module}.{name}": spot
    for spot, module, names in (
        (_DYNAMIC, "builtins", "eval exec globals __import__"),
        (_DYNAMIC, "importlib", "import_module"),
        (_DYNAMIC, "sys", "modules"),
        (_ENVIRONMENT, "os", "environ environb getenv"),
        (_CLOCK, "time", "time time_ns monotonic perf_counter localtime gmtime strftime ctime"),
        (_CLOCK, "datetime", "datetime.now datetime.utcnow datetime.today date.today"),
        (_RANDOM, "uuid", "uuid1 uuid4"),
        (_RANDOM, "os", "urandom"),
        (_RANDOM, "numpy", "random"),
        (_FOLDER, "os", "listdir scandir walk"),
        (_FOLDER, "posix", "listdir scandir"),
        (FILE, "numpy", "load loadtxt genfromtxt fromfile"),
        (FILE, "pandas", "read_csv read_table read_json read_excel read_parquet"),
        (FILE, "sqlite3", "connect"),
        (_OUTSIDE, "urllib", "request urlopen"),
    )
    for name in names.split()
} | {
    "random": _RANDOM,
    "secrets": _RANDOM,
    "glob": _FOLDER,
    "subprocess": _OUTSIDE,
    "requests": _OUTSIDE,
    "httpx": _OUTSIDE,
}


def of_name(names: list[str]) -> tuple[BlindSpot, ...]:
    """The blind spot, if any, that comes with a library's name, given as its dotted parts."""
    for length in (3, 2, 1):
        if spot := _BY_NAME.get(".".join(names[:length])):
            return (spot,)
    return ()


def state(label: str) -> BlindSpot:
    reason = (
        "The code both reads and writes it, so its value is not hashed and results stay in their workspace. "
        "If it affects the result, pass it in as an input."
    )
    return BlindSpot(f"state {label}", reason, True)


def opaque(label: str, kind: type) -> BlindSpot:
    reason = (
        f"Only its type, {kind.__name__}, is hashed, so results stay in their workspace. "
        "Give it a fingerprint() method, or declare it as a resource that has one."
    )
    return BlindSpot(f"object {label}", reason, True)


def unresolved(label: str) -> BlindSpot:
    reason = "Its annotation cannot be resolved, so only its spelling is hashed. Define the type globally."
    return BlindSpot(f"type of {label}", reason, False)
