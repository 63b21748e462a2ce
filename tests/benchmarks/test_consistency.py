from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks import travel
from benchmarks.consistency.checkout import Checkout, code_of
from benchmarks.consistency.compare import measure
from benchmarks.consistency.oracle import answers, examine, from_scratch
from benchmarks.consistency.script import script
from benchmarks.consistency.subjects import MEMO, SUBJECTS, TRAVEL
from benchmarks.consistency.systems import MODULES, Lineage, Peer
from lineage.engine import decide

pytestmark = pytest.mark.slow

each_subject = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)


def faults(start, subject, folder, edits=30):
    steps = script(subject, edits, seed=0)
    findings = examine(start, subject, steps, answers(subject, steps, folder), folder)
    return {kind: sum(len(each[kind]) for each in findings) for kind in ("stale", "needless")}


class Memo(Peer):
    """A cache that is right, unless it is told to overlook the code or to forget."""

    def __init__(self, subject, folder, *, sees_code=True, forgets=False):
        super().__init__(subject, folder)
        self.results, self.sees_code, self.forgets = {}, sees_code, forgets

    def build(self, *, clear):
        if self.forgets:
            self.results.clear()

    def run(self, state):
        values, checkout = state.inputs | state.pins, self.checkout
        for node in (node for node in checkout.subject.nodes if node not in state.pins):
            code = self.sees_code and code_of(checkout.subject, node, state.code)
            key = node, code, repr([values[name] for name in checkout.reads[node]])
            if key not in self.results:
                self.results[key] = checkout.call(node, values)
            values[node] = self.results[key]
        return values


@each_subject
def test_lineage_leaves_nothing_stale_and_repeats_nothing(subject):
    result = measure(subject, ["lineage"], edits=50, seed=1)
    ours = result["systems"]["lineage"]
    assert (ours["stale"], ours["needless"]) == (0, 0)
    assert len(subject.nodes) < ours["executed"] < result["full_rerun_executions"]
    assert result["edits"].keys() >= {subject.input_kind, "pin", "unpin", "prompt", "helper", "undo"}


@pytest.mark.parametrize(
    ("flaw", "found"),
    [({}, set()), ({"sees_code": False}, {"stale"}), ({"forgets": True}, {"needless"})],
)
def test_the_oracle_catches_a_broken_cache(flaw, found, tmp_path):
    counts = faults(lambda subject, folder: Memo(subject, folder, **flaw), MEMO, tmp_path)
    assert {kind for kind, count in counts.items() if count} == found


def test_the_oracle_catches_lineage_when_its_key_leaves_out_the_code(tmp_path, monkeypatch):
    right = decide.reuse_key
    monkeypatch.setattr(decide, "reuse_key", lambda name, recipe, reads: right(name, "", reads))
    assert faults(Lineage, MEMO, tmp_path, edits=15)["stale"]


def test_the_oracle_catches_lineage_when_its_key_never_repeats(tmp_path, monkeypatch):
    right, numbers = decide.reuse_key, iter(range(10**6))
    monkeypatch.setattr(decide, "reuse_key", lambda name, _, reads: right(name, str(next(numbers)), reads))
    assert faults(Lineage, MEMO, tmp_path, edits=15)["needless"]


@each_subject
def test_each_code_edit_changes_exactly_the_nodes_that_it_names(subject, tmp_path):
    state = script(subject, 0, seed=0)[0].state
    with closing(Checkout(subject, tmp_path)) as checkout:
        before = from_scratch(checkout, state)
        for at, site in enumerate(subject.sites):
            checkout.load(tuple(int(other == at) for other in range(len(subject.sites))))
            values = state.inputs | before
            changed = {node for node in subject.nodes if checkout.call(node, values) != before[node]}
            assert changed == set(site.nodes), site


def test_a_site_that_is_gone_from_the_source_is_an_error(tmp_path):
    subject = replace(TRAVEL, sites=(replace(TRAVEL.sites[0], old="no such text"),))
    with pytest.raises(LookupError, match="no such text"):
        Checkout(subject, tmp_path).load((0,))


def test_the_seed_decides_the_edits():
    assert script(MEMO, 30, 0) == script(MEMO, 30, 0) != script(MEMO, 30, 1)


@pytest.mark.parametrize(
    "peer", [pytest.param(name, marks=pytest.mark.peer(module)) for name, module in MODULES.items()]
)
def test_a_peer_is_set_up_well_enough_to_be_right_with_help(peer):
    helped = f"{peer}, nodes versioned by hand"
    results = measure(TRAVEL, [peer, helped], edits=25, seed=0)["systems"]
    assert (results[helped]["stale"], results[helped]["needless"]) == (0, 0)
    assert results[peer]["stale"] > 0


def test_a_fact_edit_on_travel_calls_the_model_only_for_the_branches_that_read_it():
    model = travel.stand_in()
    report = travel.measure(model)
    budget = report["edits"][0]
    assert budget["replay"]["executed"] == ["accumulate", "completeness", "budget_plan", "execute_plan"]
    assert budget["unreached"] == ["itinerary", "checklist"]
    total = report["total"]
    assert (total["replay"]["calls"], total["rerun"]["calls"], total["stale"], total["needless"]) == (
        8,
        18,
        0,
        0,
    )
    assert len(model.calls) == 8 + 18 + 2 * 3
