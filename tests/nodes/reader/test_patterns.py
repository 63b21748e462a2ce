import re
import sys

import pytest

import lineage.pipelines.builtin.schedule.assistant  # noqa: F401  (loads every table)
from lineage.nodes.patterns import Pattern


def patterns_in(value):
    if isinstance(value, Pattern):
        yield value
    elif isinstance(value, tuple | list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(each)


def test_a_pattern_is_compiled_only_when_it_is_used():
    broken = Pattern("(")
    with pytest.raises(re.error):
        broken.search("")


def test_every_table_compiles_and_matches_as_it_is_written():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("lineage.")]
    tables = {each for module in modules for each in patterns_in(list(vars(module).values()))}
    assert len(tables) > 100
    text = "No, 하루만 더 늘려줘. 아니 민수에게 팀 회의를 안 해요? Only LATER, 예약은 없어요"
    for table in tables:
        expected = [match.span() for match in re.finditer(table.pattern, text, table.flags)]
        assert [match.span() for match in table.finditer(text)] == expected
