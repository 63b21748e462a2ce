import json

import pytest
from click.testing import CliRunner

from benchmarks.observing import command


@pytest.mark.slow
def test_each_body_is_measured_watched_and_unwatched(tmp_path):
    options = ["--size", "1", "--nodes", "5", "--repeats", "1", "--out", str(tmp_path)]
    assert CliRunner().invoke(command, options, catch_exceptions=False).exit_code == 0
    results = json.loads((tmp_path / "observing.json").read_text())["results"]
    assert {"small calls", "5 trivial nodes, cold"} <= results.keys()
    assert all(plain > 0 and watched > 0 for plain, watched in results.values())
