import subprocess
import sys
from pathlib import Path

import pytest

from lineage import StoreError
from tests.pipelines.forms import dialogue

# An earlier release, whose records each lacked a field that has a default today.
EARLIER = """
import sys
from lineage.data import decoding, encoding  # decoding first, so that only writing is changed
from lineage.nodes import entries, state

later = {entries.Utterance: "during", entries.Command: "unsure", state.State: "language_settled"}
names = encoding.field_names
encoding.field_names = lambda cls: [name for name in names(cls) if name != later.get(cls)]

from tests.pipelines.forms import dialogue
with dialogue("travel").open("a", store=sys.argv[1]) as chat:
    chat.say("Rome with friends")
    chat.edit({"hasBudget": "$500", "hasPriority": "any"})
    chat.say("3 nights")
"""


@pytest.fixture
def old_store(tmp_path):
    subprocess.run([sys.executable, "-c", EARLIER, tmp_path], check=True, cwd=Path(__file__).parents[2])
    return tmp_path


@pytest.mark.slow
def test_a_conversation_outlives_new_fields_in_its_records(old_store):
    with dialogue("travel").open("a", store=old_store) as chat:
        assert isinstance(chat.workspace.head["accumulate"], dict), "the store is not an old one"
        assert [turn.text for turn in chat.turns] == ["Rome with friends", "3 nights"]
        assert chat.reply.facts["hasBudget"].amount == 500
        assert chat.say("$100 more").facts["hasBudget"].amount == 600
        assert chat.rewrite(0, "Oslo with friends").facts["hasDestination"] == "Oslo"


def test_an_entry_of_an_unknown_class_is_refused_and_nothing_is_lost(tmp_path):
    rename = "entries.Utterance.__name__ = entries.Utterance.__qualname__ = 'Saying'"
    renamed = EARLIER.replace("later = {", f"{rename}\nlater = {{")
    subprocess.run([sys.executable, "-c", renamed, tmp_path], check=True, cwd=Path(__file__).parents[2])
    with dialogue("travel").open("a", store=tmp_path) as chat:
        with pytest.raises(StoreError, match=r"turns\[0\] is a Saying.*Upgrade"):
            chat.workspace.run()
        with pytest.raises(StoreError, match="unknown class 'Saying'"):
            chat.rewrite(0, "Oslo")
        assert len(chat.workspace.history()) == 3
