import json
import sys

import pytest
from click.testing import CliRunner

from benchmarks.release import command


@pytest.mark.slow
def test_each_measure_is_taken_on_both_sides(tmp_path):
    sizes = ["--nodes", "20", "--callers", "2", "--files", "3"]
    result = CliRunner().invoke(command, ["--against", sys.executable, *sizes, "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    results = json.loads((tmp_path / "release.json").read_text())["results"]
    assert len(results) == 6 and all(old > 0 and new > 0 for old, new in results.values())
    assert "2 callers against one" in result.output


def test_a_checkout_that_is_not_installed_is_refused(tmp_path):
    result = CliRunner().invoke(command, ["--against", str(tmp_path)])
    assert result.exit_code == 2 and "has no .venv" in result.output
