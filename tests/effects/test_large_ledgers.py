import pytest

from lineage import Pipeline
from lineage.store.memory import MemoryBackend
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of


class Killed(BaseException):
    pass


class Outbox:
    def __init__(self, dies_at=None):
        self.sent, self.dies_at = [], dies_at

    def apply(self, key, old, new, idempotency_key):
        if key == self.dies_at:
            self.dies_at = None
            raise Killed
        self.sent.append((key, new))


def mailing(outbox, location, **options):
    pipeline = Pipeline("mailing")
    pipeline.input("texts", dict[str, str])
    pipeline.resource("outbox", Outbox)

    @pipeline.node(effect="outbox", **options)
    def letters(texts: dict[str, str]) -> dict[str, str]:
        return texts

    return pipeline.open(store=location, resources={"outbox": outbox})


def texts(count):
    return {"texts": {f"k{number}": "hello" for number in range(count)}}


@pytest.fixture
def written(monkeypatch):
    sizes, write = [], MemoryBackend.write

    def counting(backend, change):
        sizes.extend(len(row) for key, row in change.puts.items() if key.startswith("ledger/"))
        return write(backend, change)

    monkeypatch.setattr(MemoryBackend, "write", counting)
    return sizes


def test_approving_writes_in_proportion_to_the_records(written):
    totals = []
    for count in (50, 500):
        work = mailing(outbox := Outbox(), ":memory:", approval=True)
        run = work.run(texts(count))
        written.clear()
        work.approve("letters", run.digest("letters"))
        totals.append(sum(written))
        assert len(outbox.sent) == count
    assert totals[1] < 15 * totals[0]


def test_one_changed_record_writes_little(written):
    work = mailing(outbox := Outbox(), ":memory:")
    work.run(texts(500))
    written.clear()
    work.run({"texts.k7": "goodbye"})
    assert (outbox.sent[500:], sum(written) < 3000) == ([("k7", "goodbye")], True)


def test_a_large_ledger_outlasts_a_kill_a_fork_and_an_export(location, tmp_path):
    work = mailing(outbox := Outbox(dies_at="k70"), location, approval=True)
    run = work.run(texts(100))
    with pytest.raises(Killed):
        work.approve("letters", run.digest("letters"))
    store = timeline_of(work).store
    export_workspace(store, work.name, tmp_path / "file")
    copy = type(work)(import_workspace(store, tmp_path / "file", "copy"), store, work._settings)
    for each in (work, work.fork("fork"), copy):
        statuses = [effect.status for effect in each.head.effects]
        assert statuses[:71] == ["applied"] * 70 + ["unknown"]
    work.settle("letters", "k70", applied=True)
    assert [key for key, _ in outbox.sent] == [f"k{number}" for number in range(100) if number != 70]
