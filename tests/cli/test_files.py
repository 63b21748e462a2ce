"""Which files are taken as text, and as targets."""

import pytest

from lineage.base.textfiles import read_text
from lineage.errors import InputError
from lineage.targets.loading import load_target


@pytest.mark.parametrize("data", [b"\0\1\2\3", b"A\0BC", b"\0A"])
def test_a_binary_file_that_starts_with_a_nul_is_refused(tmp_path, data):
    (tmp_path / "blob").write_bytes(data)
    with pytest.raises(InputError, match="blob:1: a NUL byte"):
        read_text(tmp_path / "blob", max_bytes=100, limit="100 bytes")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_is_read_by_its_byte_order_mark(tmp_path, encoding):
    (tmp_path / "note").write_bytes("a 도쿄\r\n".encode(encoding))
    assert read_text(tmp_path / "note", max_bytes=100, limit="100 bytes") == "a 도쿄\n"


def test_a_file_whose_name_looks_like_an_address_is_a_target(tmp_path):
    path = tmp_path / "dbname=trips.py"
    path.write_text("from lineage import Pipeline\npipeline = Pipeline('trips')\n")
    assert load_target(str(path)).name == "trips"
