import json
import re

import pytest

from lineage.pipelines import ScheduleTools, schedule
from tests.pipelines.builtin.schedule.storage import actions, items

REVIEW = {"title": "Review", "date": "2031-03-04", "start_time": "10:00", "end_time": "11:30"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "schedule.sqlite"


@pytest.fixture
def tools(path):
    tools = ScheduleTools(path)
    tools.call("save_schedule", json.dumps(REVIEW))
    tools.call("save_schedule", {"title": "Buy milk", "date": "2031-03-06", "kind": "todo"})
    return tools


def ids(result):
    return [item["id"] for item in result.get("items", result.get("deleted"))]


def test_each_definition_has_the_documented_shape_and_works(tools):
    examples = {
        "save_schedule": (REVIEW, [3]),
        "list_schedules": ({}, [1, 3, 2]),
        "get_schedule": ({"id": 2}, [2]),
        "update_schedule": ({"id": 1, "title": "Talk"}, [1]),
        "delete_schedules": ({"date": "2031-03-04"}, [1, 3]),
    }
    definitions = json.loads(json.dumps(tools.definitions))
    assert [each["function"]["name"] for each in definitions] == list(examples)
    for definition in definitions:
        function = definition.pop("function")
        assert (definition, set(function)) == ({"type": "function"}, {"name", "description", "parameters"})
        assert re.fullmatch(r"[\w-]{1,64}", function["name"]) and 0 < len(function["description"]) <= 1024
        schema, (arguments, expected) = function["parameters"], examples[function["name"]]
        assert schema["type"] == "object" and "$ref" not in str(schema)
        assert set(schema.get("required", ())) <= set(arguments) <= set(schema["properties"])
        with_nulls = dict.fromkeys(schema["properties"]) | arguments
        assert ids(json.loads(json.dumps(tools.call(function["name"], json.dumps(with_nulls))))) == expected


def test_listing_and_moving(tools):
    for arguments, expected in (
        ({"kind": "schedule"}, [1]),
        ({"kind": "todo"}, [2]),
        ({"date": "2031-03-05"}, []),
        ({"date": "2031-03-05", "until": "2031-03-06"}, [2]),
        ({"until": "2031-03-05"}, [1]),
        ({"title": "MILK"}, [2]),
    ):
        assert ids(tools.call("list_schedules", arguments)) == expected
    moved = REVIEW | {"id": 1, "kind": "personal_schedule", "start_time": "00:00", "end_time": "01:30"}
    assert tools.call("update_schedule", {"id": 1, "start_time": "00:00"}) == {"items": [moved]}


@pytest.mark.parametrize(
    "arguments",
    [
        {"everything": True, "title": "Review"},
        {},
        {"ids": []},
        {"time": "10:00"},
        {"title": "Review"},
        {"kind": "todo"},
        {"until": "2031-12-31"},
    ],
)
def test_the_guard_refuses_and_audits(tools, path, arguments):
    assert "needs ids or a date" in tools.call("delete_schedules", arguments)["error"]
    assert (len(items(path)), len(actions(path))) == (2, 3)


def test_deleting_everything_is_confirmed_for_exactly_what_was_counted(tools, path):
    def delete(confirmation):
        return tools.call("delete_schedules", {"everything": True, "confirmation": confirmation})

    asked = delete(None)
    assert (asked["count"], delete("yes"), delete("2")) == (2, asked, asked)
    tools.call("update_schedule", {"id": 1, "title": "Talk"})
    again = delete(asked["confirmation"])
    assert (again["deleted"], len(items(path))) == ([], 2)
    assert (ids(delete(again["confirmation"])), items(path)) == ([1, 2], {})


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("save_schedules", {}, "Did you mean 'save_schedule'"),
        (None, {}, "no tool"),
        ("save_schedule", "{'title'", "not JSON"),
        ("save_schedule", "[]", "arguments"),
        ("save_schedule", None, "title"),
        ("save_schedule", REVIEW | {"title": " "}, "title"),
        ("save_schedule", REVIEW | {"title": "\ud83d"}, "title"),
        ("save_schedule", REVIEW | {"date": "2031-02-30"}, "date"),
        ("save_schedule", REVIEW | {"date": 86400}, "YYYY-MM-DD"),
        ("save_schedule", REVIEW | {"start_time": "10:00+09:00"}, "HH:MM"),
        ("save_schedule", REVIEW | {"start_time": "24:00"}, "start_time"),
        ("save_schedule", REVIEW | {"kind": "party"}, "kind"),
        ("save_schedule", REVIEW | {"place": "here"}, "place"),
        ("get_schedule", {"id": 9}, "no item with the id 9"),
        ("get_schedule", {"id": 10**30}, "no item"),
        ("get_schedule", {"id": True}, "id"),
        ("update_schedule", {"id": 1}, "at least one field"),
        ("update_schedule", {"id": 0, "title": "Talk"}, "no item"),
        ("delete_schedules", {"ids": [1, 9]}, "no item with the id 9"),
        ("delete_schedules", {"everything": "yes"}, "everything"),
        ("delete_schedules", {"everything": True, "confirmation": "\ud83d"}, "confirmation"),
        ("list_schedules", {"date": "2031-03-04", "until": "2031-03-01"}, "before"),
    ],
)
def test_a_mistake_comes_back_as_an_error_and_changes_nothing(tools, path, name, arguments, message):
    before = items(path)
    assert (message in tools.call(name, arguments)["error"], items(path)) == (True, before)


def test_a_retried_call_acts_once(tools, path):
    calls = [
        ("save_schedule", REVIEW),
        ("save_schedule", REVIEW | {"title": "Talk"}),
        ("update_schedule", {"id": 3, "title": "Moved"}),
        ("delete_schedules", {"ids": [3]}),
    ]
    first, again = ([tools.call(*call, idempotency_key="call:0") for call in calls] for _ in range(2))
    assert (first, [ids(each) for each in again], len(actions(path))) == (again, [[3], [4], [3], [3]], 6)
    assert ids(tools.call(*calls[0], idempotency_key="call:1")) == [5]


def test_a_refused_call_is_judged_afresh(tools):
    assert "error" in tools.call("delete_schedules", {"ids": [3]}, idempotency_key="one")
    tools.call("save_schedule", REVIEW)
    assert ids(tools.call("delete_schedules", {"ids": [3]}, idempotency_key="one")) == [3]


def test_a_conversation_does_not_undo_a_tools_change(tools, path, tmp_path):
    chat = schedule.open("a", store=tmp_path)
    chat.say('Save "Lunch" on 2031-03-04 at 12:00')
    tools.call("update_schedule", {"id": 3, "title": "Brunch"})
    assert (chat.workspace.undo().effects[0].status, items(path)[3][0]) == ("conflict", "Brunch")
