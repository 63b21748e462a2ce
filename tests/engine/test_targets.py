import pytest

from lineage import InputError, Pipeline


class Table:
    def __init__(self):
        self.rows = {}

    def apply(self, key, old, new, idempotency_key):
        self.rows[key] = new


@pytest.fixture
def desk(location):
    ran, table, pipeline = [], Table(), Pipeline("desk")
    pipeline.input("topic", str)
    pipeline.input("tone", str, default="plain")
    pipeline.resource("table", Table)

    @pipeline.node
    def plan(topic: str) -> list[str]:
        ran.append("plan")
        return ["intro", topic]

    @pipeline.node(each="plan")
    def part(plan: str) -> str:
        ran.append(plan)
        return plan.upper()

    @pipeline.node
    def style(tone: str) -> str:
        ran.append("style")
        return tone

    @pipeline.node(effect="table")
    def publish(part: list[str]) -> dict[str, str]:
        return {str(at): text for at, text in enumerate(part)}

    work = pipeline.open(store=location, resources={"table": table})
    work.run({"topic": "tea"})
    ran.clear()
    return work, ran, table


def test_only_what_the_targets_need_runs_and_nothing_out_of_date_shows(desk):
    work, ran, table = desk
    assert work.preview({"topic": "rice"}, targets=["plan"]).will_run == ("plan",)
    run = work.run({"topic": "rice"}, targets=["plan"])
    assert (ran, run.skipped, run.reused) == (["plan"], ("part[1]", "publish"), ("part[0]", "style"))
    assert not any(name in work.head for name in ("part", "part[1]", "publish"))
    assert (table.rows["1"], work.verify()) == ("TEA", [])
    run = work.run()
    assert (ran, table.rows["1"], run.skipped, work.verify()) == (["plan", "rice"], "RICE", (), [])


def test_what_was_put_off_stays_so_through_other_targets_and_is_not_paid_twice(desk):
    work, ran, table = desk
    work.run({"topic": "rice"}, targets=["plan"])
    assert "publish" in work.run({"tone": "warm"}, targets="style").skipped
    assert work.run({"topic": "tea"})["part"] == ["INTRO", "TEA"]
    assert (ran, table.rows["1"]) == (["plan", "style"], "TEA")


@pytest.mark.parametrize(
    ("targets", "message"), [(["plna"], "'plan'"), (["topic"], "an input"), ([], "one or more")]
)
def test_a_wrong_target_changes_nothing(desk, targets, message):
    work = desk[0]
    with pytest.raises(InputError, match=message):
        work.run({"topic": "rice"}, targets=targets)
    assert work.run()["topic"] == "tea"
