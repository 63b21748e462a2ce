import base64
import datetime as dt
import io
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from dateutil.tz import tzrange
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from lineage import InputError, Pipeline, Previous, RunFailed
from lineage.cli import main
from lineage.data.encoding import to_json
from lineage.data.rendering import as_text, jsonable
from lineage.data.valuetype import Misfit, value_type
from lineage.targets.loading import load_target
from lineage.web import router


def stored(value, annotation=None):
    return to_json(value_type(annotation or type(value)).to_tree(value))


def again(value, annotation=None):
    kind = value_type(annotation or type(value))
    back = kind.load(kind.to_tree(value))
    assert stored(back, annotation) == stored(value, annotation)
    return back


GRID = np.arange(12.0).reshape(3, 4)
PADDED = np.dtype([("flag", "u1"), ("값", "f8", (2,))], align=True)


@pytest.mark.parametrize(
    "array",
    [
        *(GRID.astype(kind) for kind in ("f2", "f4", ">i4", "u8", "?", "c8", "U5", "S4", "m8[s]")),
        np.array(["2026-07-20", "NaT"], "M8[D]"),
        np.array([np.nan, -0.0, np.inf]),
        np.array(1 + 2j),
        np.empty((0, 3)),
        np.ones(2, PADDED),
        np.array([["차", None]], object),
        np.array(["tea", ""], "T"),
    ],
    ids=lambda array: str(array.dtype),
)
def test_an_array_comes_back_intact_and_writable(array):
    back = again(array)
    assert (back.dtype, back.shape, str(back), back.flags.writeable) == (
        array.dtype,
        array.shape,
        str(array),
        True,
    )


def test_an_arrays_bytes_are_npy_and_follow_only_its_content():
    data = base64.b64decode(value_type(np.ndarray).to_tree(GRID)["$array"]["data"])
    assert np.load(io.BytesIO(data)).tolist() == GRID.tolist()
    assert {stored(each) for each in (np.asfortranarray(GRID), GRID.repeat(2, 1)[:, ::2])} == {stored(GRID)}
    assert len({stored(each) for each in (GRID, GRID.T, GRID.ravel(), GRID.astype("f4"))}) == 4
    assert stored(np.array([np.nan])) == stored(-np.array([np.nan]))
    dirty = np.full(2 * PADDED.itemsize, 255, "u1").view(PADDED)
    dirty["flag"], dirty["값"] = 1, 1
    assert stored(dirty) == stored(np.ones(2, PADDED))


def wide_frame():
    moments = pd.to_datetime(["2026-03-08 01:30", None, "2026-11-01 09:00"])
    return pd.DataFrame(
        {
            "small": np.array([1, 2, 3], "i1"),
            "real": [1.5, np.nan, -0.0],
            "complex": [1j, np.inf, 2],
            "flag": [True, False, True],
            "gaps": pd.array([1, None, 2**62 + 1], "Int64"),
            "maybe": pd.array([True, None, False], "boolean"),
            "text": ["차", None, ""],
            "string": pd.array(["a", None, "c"], "string[python]"),
            "objects": pd.Series([None, np.nan, "c"], dtype=object),
            "grade": pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
            "bins": pd.cut([1, 5, 9], 2),
            "naive": moments.as_unit("s"),
            "zoned": moments.tz_localize("America/New_York"),
            "offset": moments.tz_localize(dt.timezone(dt.timedelta(hours=9))),
            "span": moments - moments[0],
            "month": moments.to_period("M"),
            "lists": pd.array([[1], None, []], pd.ArrowDtype(pa.list_(pa.int32()))),
            7: pd.array([Decimal("1.50"), None, 2], pd.ArrowDtype(pa.decimal128(5, 2))),
        }
    )


@pytest.mark.parametrize(
    "reshaped",
    [
        lambda frame: frame,
        lambda frame: frame.iloc[:0],
        lambda frame: frame.iloc[::-2, :0],
        lambda frame: frame[["real", "real"]].rename_axis(columns="what"),
        lambda frame: frame.set_index(["zoned", "grade", "gaps"]),
        lambda frame: frame.set_index("objects"),
        lambda frame: frame.set_index(pd.date_range("2026-01-31", periods=3, freq="ME", tz="Asia/Seoul")),
        lambda frame: frame.groupby("flag").agg({"small": ["min", "max"]}),
        lambda frame: frame.set_axis([dt.date.min, 1, "All"]),
        lambda frame: pd.DataFrame(),
        lambda frame: pd.DataFrame(GRID),
    ],
)
def test_a_frame_comes_back_intact(reshaped):
    frame = reshaped(wide_frame())
    frame.attrs["unit"] = "cups"
    back = again(frame)
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert (back.attrs, back.to_string()) == (frame.attrs, frame.to_string())
    for column in range(back.shape[1] if len(back) else 0):
        back.iloc[:1, column] = back.iloc[-1:, column].array


@pytest.mark.parametrize(
    "step", [pd.offsets.BusinessHour(start="10:00", end="12:00"), pd.offsets.Week(), pd.offsets.Easter()]
)
def test_an_index_comes_back_though_its_frequency_has_no_name(step):
    moments = pd.date_range("2026-01-01 10:00", periods=3, freq=step)
    assert list(again(pd.Series([1, 2, 3], moments)).index) == list(moments)


@pytest.mark.parametrize("label", ["zoned", "span", "month", "bins"])
def test_a_row_keeps_its_label(label):
    row = wide_frame().set_index(label)[["real"]].iloc[2]
    pd.testing.assert_series_equal(again(row), row)


def test_nan_beside_a_null_and_a_large_label_beside_a_gap_come_back():
    ratios = pd.arrays.FloatingArray(np.array([np.nan, 1.0]), np.array([False, True]))
    back = again(pd.Series(ratios, pd.MultiIndex([[2**62 + 1], ["a"]], [[0, -1], [0, 0]])))
    assert back.isna().tolist() == [False, True] and int(back.index[0][0]) == 2**62 + 1


def test_a_time_zone_that_would_come_back_as_another_is_refused():
    winter = pd.Series(pd.to_datetime(["2026-01-20"]).tz_localize(tzrange("CET", 7200)))
    with pytest.raises(Misfit, match="cannot be written"):
        stored(winter)


def test_a_frames_bytes_follow_only_its_content():
    frame = wide_frame()
    pieced = pd.concat([frame, frame]).iloc[[3, 1, 5]]
    assert stored(pieced) == stored(frame) == stored(pd.concat([frame[:1], frame[1:]]))
    hidden = frame.assign(
        gaps=pd.arrays.IntegerArray(np.array([1, 99, 2**62 + 1]), np.array([False, True, False]))
    )
    assert stored(hidden) == stored(frame) != stored(frame.astype({"small": "i2"}))
    pd.testing.assert_series_equal(again(frame["zoned"]), frame["zoned"])


KINDS = [
    *(pa.bool_(), pa.int16(), pa.float32(), pa.string(), pa.string_view(), pa.binary(2), pa.null()),
    *(
        pa.timestamp("ns", "Asia/Seoul"),
        pa.decimal128(9, 0),
        pa.list_(pa.string()),
        pa.list_(pa.float32(), 2),
    ),
    pa.large_list(pa.struct([("on", pa.bool_()), ("pair", pa.list_(pa.int8(), 3))])),
    pa.map_(pa.string(), pa.list_(pa.int8())),
]


def sample(kind, rng):
    if rng.random() < 0.25 or pa.types.is_null(kind):
        return None
    if pa.types.is_struct(kind):
        return {field.name: sample(field.type, rng) for field in kind}
    if pa.types.is_map(kind):
        return [(key, sample(kind.item_type, rng)) for key in "ab"[: rng.randrange(3)]]
    if pa.types.is_nested(kind):
        return [sample(kind.value_type, rng) for _ in range(getattr(kind, "list_size", rng.randrange(3)))]
    number = rng.randrange(10, 99)
    texts = {
        "string": "x" * number,
        "string_view": "x" * (number // 4),
        "fixed_size_binary[2]": b"%d" % number,
    }
    return {"bool": number > 50, **texts}.get(str(kind), number)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_tables_bytes_follow_only_its_content(kind):
    rng = random.Random(0)
    for count in (0, 1, 2, 7, 8, 30, 70):
        before, items, after = ([sample(kind, rng) for _ in range(size)] for size in (3, count, 9))
        table = pa.table({"x": pa.array(items, kind)})
        sliced = pa.table({"x": pa.array(before + items + after, kind)}).slice(3, count)
        first = pa.table({"x": pa.array(items + after, kind)}).slice(0, count)
        chunked = pa.concat_tables([sliced.slice(0, count // 2), table.slice(count // 2)])
        assert {stored(sliced), stored(first), stored(chunked)} == {stored(table)}
        assert again(table).equals(table)


def test_what_lies_under_a_null_does_not_count():
    mask = pa.array([False, True])
    for make in (
        lambda under: pa.array(np.array([1, under]), mask=np.array([False, True])),
        lambda under: pa.StructArray.from_arrays([pa.array([1, under])], ["a"], mask=mask),
        lambda under: pa.ListArray.from_arrays([0, 1, 2], pa.array([1, under]), mask=mask),
        lambda under: pa.FixedSizeListArray.from_arrays(pa.array([1, under]), 1, mask=mask),
    ):
        assert stored(pa.table({"x": make(2)})) == stored(pa.table({"x": make(3)}))


def test_a_table_keeps_its_notes_but_no_version():
    frame = wide_frame()[["grade", "zoned", "gaps", "month"]].set_index("zoned")
    back = again(table := pa.Table.from_pandas(frame))
    assert back.equals(table) and again(table.select([])).num_rows == 3
    pd.testing.assert_frame_equal(back.to_pandas(), table.to_pandas())
    assert not any(each.__version__.encode() in back.schema.metadata[b"pandas"] for each in (pd, pa))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (pd.DataFrame({"a": [1], "tags": [["x"]]}), r"column 'tags' holds objects other than text \(list\)"),
        (pd.DataFrame({"mixed": ["a", 1.5]}), r"column 'mixed' holds objects other than text \(float\)"),
        (pd.DataFrame({"a": [1]}, [object()]), "in its index, it holds a object"),
        (pd.DataFrame({"few": pd.arrays.SparseArray([0, 1])}), "column 'few' of Sparse"),
        (pd.DataFrame({"half": pd.Series(["\ud800"], dtype=object)}), "column 'half' of object"),
        (pa.table({"runs": pa.RunEndEncodedArray.from_arrays([2], [1])}), "column 'runs'"),
        (np.array([{}]), r"objects other than text \(dict\)"),
        (np.zeros(1, [("who", "O")]), "field 'who'"),
        (np.ma.array([1], mask=[True]), "MaskedArray"),
        (np.broadcast_to(0.0, (10**6, 10**6)), "64 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_could_not_come_back_is_refused_by_name(value, reason):
    with pytest.raises(Misfit, match=reason):
        stored(value, Any)


@dataclass
class Chunk:
    text: str
    vector: npt.NDArray[np.float32]


class Pair(NamedTuple):
    table: pa.Table
    chunks: list[Chunk]


class Report(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    frame: pd.DataFrame
    pair: Pair | None
    rest: dict[str, Any]


def test_they_are_data_inside_other_types():
    chunk = Chunk("tea", GRID)
    pair = Pair(pa.table({"a": [1]}), [chunk])
    back = again(Report(frame=wide_frame(), pair=pair, rest={"mean": GRID.astype("f4").mean(), "all": GRID}))
    assert (repr(back.rest["mean"]), back.pair.table) == ("np.float32(5.5)", pair.table)
    for each in (again(chunk), again(pair).chunks[0], back.pair.chunks[0]):
        assert each.vector.tolist() == back.rest["all"].tolist() == GRID.tolist()
    assert stored([GRID.mean(), np.float32(1)], list[float]) == b"[5.5,1.0]"


def test_an_array_that_the_user_writes_as_a_list_is_still_stored_so():
    own = Annotated[
        np.ndarray, PlainValidator(np.asarray), PlainSerializer(np.ndarray.tolist, return_type=list)
    ]
    assert stored(np.array([1]), own) == b'{"$custom":["ndarray",[1]]}'


def vectors(ran, returns=np.ndarray):
    pipeline = Pipeline("vectors")
    pipeline.input("sales", pd.DataFrame)

    @pipeline.node
    def word(sales: pd.DataFrame) -> list[str]:
        return list(sales["dish"])

    @pipeline.node(each="word", batch=8)
    def vector(word: list[str]) -> returns:
        ran.append(word)
        return np.array([[len(each), 1] for each in word], "f4")

    @pipeline.node(when="sales")
    def note(sales: pd.DataFrame, previous: Previous[str] | None) -> str:
        return previous.changes if previous else ""

    return pipeline


@pytest.mark.parametrize(
    "returns", [np.ndarray, npt.NDArray[np.float32], list[np.ndarray], list[list[float]]]
)
def test_a_batch_may_return_one_array(returns):
    run = vectors([], returns).open(store=":memory:").run({"sales": pd.DataFrame({"dish": ["tea", "rice"]})})
    assert [list(row) for row in run["vector"]] == [[3, 1], [4, 1]]


def test_a_batch_of_plain_numbers_is_told_its_annotation():
    def scored(returns):
        pipeline = Pipeline("scores")
        pipeline.input("word", list[str], default=["tea", "rice"])

        @pipeline.node(each="word", batch=8)
        def score(word: list[str]) -> returns:
            return np.array([len(each) for each in word], "f4")

        return pipeline.open(store=":memory:").run()["score"]

    with pytest.raises(RunFailed, match=r"no rows.*list\[float\]"):
        scored(np.ndarray)
    assert scored(list[float]) == [3.0, 4.0]


def test_an_edit_replays_by_content_and_is_told_in_summary(location):
    ran, sales = [], pd.DataFrame({"dish": ["tea", "rice"], "cups": [1, 2]})
    work = vectors(ran).open(store=location)
    first = work.run({"sales": sales})
    assert work.run({"sales": sales[::-1].sort_index()}).executed == ()
    run = work.run({"sales": sales.replace("rice", "soup!")})
    assert (ran, work.verify()) == ([["tea", "rice"], ["soup!"]], [])
    assert (
        run["note"].count(f"<data frame of 2 rows (dish: {sales.dtypes['dish']}, cups: int64), digest") == 2
    )
    assert run.diff(first)["vector[1]"].text.startswith("<array of float32, shape (2,), digest [-")
    assert "note" in work.run({"sales": sales[:0]}).skipped


def test_long_bytes_are_summarised_and_short_ones_shown():
    tree = value_type(Any).to_tree({"short": b"tea", "long": (b"x" * 2000,), "n": np.int8(3)})
    shown = jsonable(tree)
    assert (shown["short"], shown["long"][0][:21], shown["n"]) == ("dGVh", "<2,000 bytes, digest ", 3)
    assert len(as_text(tree)) < 80


PROGRAM = """
import numpy as np, pandas as pd, pyarrow as pa
from lineage import Pipeline
p = Pipeline("p")
@p.node
def both() -> tuple[np.ndarray, pd.DataFrame, pa.Table]:
    frame = pd.DataFrame({"at": pd.date_range("2026", periods=3, tz="Asia/Seoul"), "text": ["a", None, "c"]})
    return np.eye(3), frame, pa.Table.from_pandas(frame)
for store in (":memory:", ".lineage"):
    run = p.open(store=store).run()
    print(run.digest("both"), len(run.executed))
"""


@pytest.mark.slow
def test_processes_agree_and_reading_needs_no_library(tmp_path):
    def python(*arguments, **env):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    (tmp_path / "p.py").write_text(PROGRAM)
    words = [word for seed in "12" for word in python("p.py", PYTHONHASHSEED=seed).stdout.split()]
    assert (len(set(words[::2])), words[1::2]) == (1, ["1", "1", "1", "0"])
    shown = python("-X", "importtime", "-m", "lineage", "show", "both", "--store", ".lineage")
    assert "<array of float64, shape (3, 3), digest" in shown.stdout and "<table of 3 rows" in shown.stdout
    assert not {"numpy", "pandas", "pyarrow"} & set(shown.stderr.split())


def test_a_missing_library_is_named(monkeypatch):
    frame = pd.DataFrame(GRID)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(Misfit, match=r"needs pyarrow.*\[data\]"):
        stored(frame)


class Box(BaseModel):
    content: Any = None


def shared(wrap, leaf=0, levels=30):
    for _ in range(levels):
        leaf = wrap(leaf)
    return leaf


@pytest.mark.parametrize(
    ("annotation", "address", "make"),
    [
        (Any, "x", lambda: shared(lambda inner: [inner] * 10)),
        (list[list[list[list[int]]]], "x", lambda: shared(lambda inner: [inner] * 1000, levels=4)),
        (dict, "x", lambda: shared(lambda inner: {"a": inner, "b": (inner, inner)})),
        (list[str], "x", lambda: ["x" * 10**6] * 10**5),
        (Box, "x", lambda: shared(lambda inner: Box(content=[inner] * 10))),
        (Box, "x.content", lambda: shared(lambda inner: [inner] * 10)),
    ],
)
@pytest.mark.parametrize("key", [None, "once"])
def test_values_that_share_their_items_are_refused_before_they_are_expanded(annotation, address, make, key):
    pipeline = Pipeline("shared")
    pipeline.input("x", annotation)
    with pytest.raises(InputError, match="64 MiB"):
        pipeline.open(store=":memory:").run({address: make()}, idempotency_key=key)


def test_so_is_a_result_but_a_little_sharing_is_data():
    pipeline = Pipeline("shared")
    pipeline.input("levels", int)

    @pipeline.node
    def nest(levels: int) -> list:
        return shared(lambda inner: [inner] * 10, levels=levels)

    @pipeline.node(each="nest")
    def size(nest: Any) -> int:
        return len(nest)

    work = pipeline.open(store=":memory:")
    assert work.run({"levels": 3})["size"] == [10] * 10
    with pytest.raises(RunFailed, match="64 MiB"):
        work.run({"levels": 12})


SHOP = """
import numpy as np, pandas as pd
from lineage import Pipeline
shop = Pipeline("shop")
shop.input("photo", bytes)
@shop.node
def pixels(photo: bytes) -> np.ndarray:
    return np.frombuffer(photo, "u1")
@shop.node
def counts(pixels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"times": np.bincount(pixels)})
"""


@pytest.mark.slow
def test_they_pass_through_commands_export_and_http(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "array_shop.py").write_text(SHOP)
    (tmp_path / "photo").write_bytes(b"\xff\0\r\n" * 500)
    for command in (
        "run array_shop.py photo=@photo --store a",
        "export kept --store a",
        "import kept --store b",
    ):
        done = CliRunner().invoke(main, command)
        assert (done.exit_code, len(done.output) < 1000) == (0, True), done.output
    shop = load_target("array_shop.py").pipeline
    run = shop.open(store="b").run()
    assert (run.executed, run["counts"]["times"][[0, 13, 255]].tolist()) == ((), [500] * 3)
    app = FastAPI()
    app.include_router(router(shop, store="b"))
    with TestClient(app) as client:
        assert client.get("/openapi.json").status_code == 200
        assert "<2,000 bytes, digest" in client.get("/api/workspaces/shop/node?node=photo").text
        assert (
            "<data frame of 256 rows (times: int64)"
            in client.get("/api/workspaces/shop/node?node=counts").text
        )
