"""JSON has no dates or tuples, and both doors still reach a type that is strict about them."""

from datetime import date

import pytest

from lineage import InputError
from lineage.targets.loading import load_target
from tests.web.clients import mounted

SOURCE = """
from datetime import date
from pydantic import BaseModel, ConfigDict
from lineage import Pipeline

class Stay(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    rooms: tuple[int, int]
    guests: int = 1

stays = Pipeline("stays")
stays.input("stay", Stay)

@stays.node
def booked(stay: Stay) -> Stay:
    return stay

@stays.node
def line(booked: Stay) -> str:
    return f"{booked.day:%d %b} {booked.rooms}"
"""


def test_on_the_command_line(cli):
    cli.write("stays.py", SOURCE)

    def line(*arguments):
        cli(*arguments)
        with load_target("stays.py").pipeline.open() as work:
            return work.head["line"]

    assert line("run", "stays.py", 'stay={"day": "2026-07-19", "rooms": [1, 2]}') == "19 Jul (1, 2)"
    assert line("run", "stays.py", "stay.day=2026-08-01", "stay.rooms=[3, 4]") == "01 Aug (3, 4)"
    assert line("pin", "stays.py", "booked", '{"day": "2026-09-02", "rooms": [5, 6]}') == "02 Sep (5, 6)"
    misspelt = 'stay={"day": "2026-07-19", "rooms": [1, 2], "gests": 2}'
    assert "'guests'" in cli("run", "stays.py", misspelt, status=2).stderr


@pytest.mark.slow
def test_over_http_while_python_stays_strict(cli):
    cli.write("stays.py", SOURCE)
    stays = load_target("stays.py").pipeline
    api = mounted(stays, store="store")
    api.post("/kim/edit", {"facts": {"stay": {"day": "2026-07-19", "rooms": [1, 2]}}})
    api.post("/kim/edit", {"facts": {"stay.day": "2026-08-01"}})
    api.post("/kim/pin", {"node": "booked", "value": {"day": "2026-09-02", "rooms": [5, 6]}})
    assert "guests" in api.post("/kim/edit", {"facts": {"stay.guests": "2"}}, status=400)["error"]
    with stays.open("kim", store="store") as work:
        assert (work.head["stay"].day, work.head["line"]) == (date(2026, 8, 1), "02 Sep (5, 6)")
        with pytest.raises(InputError, match="valid date"):
            work.run({"stay.day": "2026-08-02"})
