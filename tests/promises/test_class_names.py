"""Stores and hashes know lineage's own classes by name, so none is ever renamed or removed."""

import pytest
from pydantic import BaseModel

from lineage import StoreError, nodes, rules
from lineage.data.classes import Classes
from lineage.history.run import view_of
from lineage.logs import LogPipeline, Put, add_log
from lineage.nodes.entries import FactEdit, Utterance
from lineage.pipeline import definition_of
from lineage.pipelines import Dialogue, schedule, travel
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.items import Receipt
from lineage.pipelines.transcript import TURNS, transcript

NAMES = {
    *("Aside", "Repair", "ItemChange"),
    *("Utterance", "FactEdit", "Reading", "Command", "Dropped", "State", "Source", "Doubt"),
    *("Status", "Violation", "Grounds", "Question", "Money", "Duration", "NoPreference", "Rejection"),
    *(
        "Agenda",
        "Found",
        "Listing",
        "Details",
        "Item",
        "Selection",
        "Change",
        "Request",
        "Written",
        "Receipt",
    ),
    *("Form", "Rules", "Database", "Retelling", "Terms", "Standing", "Parked", "Consent"),
}


def names_in_use():
    """What the built-in dialogues can store, their resources, and the classes that users' nodes can name."""
    public = [getattr(module, name) for module in (nodes, rules) for name in module.__all__]
    names = {each.__name__ for each in public if isinstance(each, type)}
    annotations = [Receipt]
    confirmed = Dialogue(nodes.Form.from_dict({"name": "a", "slots": {"b": {}}, "confirm": True}))
    for dialogue in (travel, schedule, confirmed):
        graph = definition_of(dialogue.pipeline).graph()
        annotations += [each.type.annotation for each in graph.inputs.values()]
        annotations += [each.result.annotation for each in graph.nodes.values()]
    names.add(Database.__name__)
    return names | {name for each in annotations for name in Classes(each)._by_name}


def test_no_stored_or_hashed_class_is_renamed_or_gone():
    assert not (gone := NAMES - names_in_use()), f"Users' stores name {sorted(gone)}. Put them back."


def test_each_stored_class_is_listed():
    assert not (new := names_in_use() - NAMES), f"{sorted(new)} will be stored. Add them to NAMES, for good."


class Correction(BaseModel):
    text: str


def test_a_transcript_refuses_an_entry_of_an_unknown_class():
    later = LogPipeline("travel")
    add_log(later, TURNS, Utterance | FactEdit | Correction)
    with later.open(store=":memory:") as work:
        run = work.run({TURNS: Put(FactEdit(facts={}))})
        assert [entry.is_turn for entry in transcript(view_of(run))] == [False]
        run = work.run({TURNS: Put(Correction(text="Rome"))})
        with pytest.raises(StoreError, match=r"Entry 1 .* unknown class 'Correction'"):
            transcript(view_of(run))
