import pytest

from benchmarks import _agent_kills
from benchmarks._agent import Line
from benchmarks.calls import compare, overhead
from benchmarks.calls.systems import CODE, KILL, PROMPT, TOOL

langgraph, dbos = pytest.mark.peer("langgraph"), pytest.mark.peer("dbos")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "change", "calls", "tools"),
    [
        ("lineage", KILL, 11, 10),
        ("lineage", CODE, 0, 19),
        ("lineage", TOOL, 5, 19),
        ("lineage", PROMPT, 20, 19),
        pytest.param("LangGraph, time travel", TOOL, 5, 5, marks=langgraph),
        pytest.param("LangGraph, node cache", CODE, 0, 19, marks=langgraph),
        pytest.param("DBOS, fork", TOOL, 5, 5, marks=dbos),
    ],
)
def test_each_system_is_set_up_to_pay_only_for_what_a_change_reaches(system, change, calls, tools):
    assert compare.trial(system, change) == {"calls": calls, "tools": tools}


@pytest.mark.slow
def test_a_killed_agent_repeats_nothing_that_had_finished():
    result = _agent_kills.measure(3)
    assert (result["faults"], sum(result["moments"].values())) == ([], 3)


def test_a_repeat_is_a_fault_unless_it_was_the_last_thing_begun():
    before = [Line("asked", 1, 0), Line("sent", 1, 1), Line("began", 1, 2), Line("returned", 1, 3)]
    before += [Line("asked", 2, 4), Line("sent", 2, 5)]
    judged = _agent_kills.judged
    assert judged(before, [Line("began", 2, 9)], 7) == ("nothing repeated", None, [])
    assert judged(before, before[4:], 7) == ("a reply just sent", 2, [])
    assert judged(before, before[4:], 4.5) == ("a call under way", None, [])
    assert judged(before, before, 7)[2] == ["call 1 was repeated", "tool 1 was repeated"]


def test_a_call_is_timed_both_new_and_saved():
    assert overhead.timed("a given price", 5).keys() == {"look up and store", "look up and find"}
