"""The blind spots, and what to do about each."""

from lineage.codehash.trace import BlindSpot

SHARED_STATE = "shared state"
_VOLATILE = "Pass the value in as an input, or mark the node volatile=True."

_NATIVE_FILE = BlindSpot(
    "reads a file in native code",
    "Open the file in Python and hand the library that, or mark the node volatile=True.",
    True,
)
_CLOCK = BlindSpot("reads the clock", f"The time is not hashed. {_VOLATILE}", False)
_RANDOM = BlindSpot("draws random values", f"The first draw is kept and reused. {_VOLATILE}", False)
_OUTSIDE = BlindSpot("calls another program or server", f"Its answer is not hashed. {_VOLATILE}", False)
DYNAMIC = BlindSpot(
    "finds code or names at run time",
    "Refer to them by name or through a dict, or raise the node's version= when they change.",
    True,
)
FROZEN = BlindSpot(
    "runs code that gc.freeze hides", "Give the function a name in its module, or do without gc.freeze.", True
)
UNWATCHED = BlindSpot(
    "runs unwatched", "With observe=False, declare its files and settings as inputs.", private=True
)

_BY_NAME = {
    f"{module}.{name}": spot
    for spot, module, names in (
        (DYNAMIC, "builtins", "eval exec globals __import__"),
        (DYNAMIC, "importlib", "import_module"),
        (DYNAMIC, "pkgutil", "resolve_name"),
        (DYNAMIC, "sys", "modules"),
        (_CLOCK, "time", "time time_ns monotonic perf_counter localtime gmtime strftime ctime"),
        (_CLOCK, "datetime", "datetime.now datetime.utcnow datetime.today date.today"),
        (_RANDOM, "uuid", "uuid1 uuid4"),
        (_RANDOM, "os", "urandom"),
        (_RANDOM, "numpy", "random"),
        (_NATIVE_FILE, "pandas", "read_parquet read_feather read_orc read_hdf"),
        (_NATIVE_FILE, "pyarrow", "parquet csv json feather dataset orc memory_map"),
        (_NATIVE_FILE, "polars", "read_csv read_parquet read_json read_ipc scan_csv scan_parquet"),
        (_NATIVE_FILE, "duckdb", "connect sql read_csv read_parquet"),
        (_OUTSIDE, "urllib", "request urlopen"),
    )
    for name in names.split()
} | {
    "random": _RANDOM,
    "secrets": _RANDOM,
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
    reason = "The code both reads and writes it. If it affects the result, pass it in as an input."
    return BlindSpot(f"state {label}", reason, True)


def shared_state(label: str) -> BlindSpot:
    reason = "One node writes it and another reads it. Return it from the first node instead."
    return BlindSpot(f"{SHARED_STATE} {label}", reason, True)


def opaque(label: str, kind: type) -> BlindSpot:
    reason = (
        f"Only its type, {kind.__name__}, is hashed. Give it a fingerprint() method, "
        "or raise the node's version= when its settings change."
    )
    return BlindSpot(f"object {label}", reason, True)


def unresolved(label: str) -> BlindSpot:
    reason = "Its annotation cannot be resolved, so only its spelling is hashed. Define the type globally."
    return BlindSpot(f"type of {label}", reason, False)
