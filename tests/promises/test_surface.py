"""A public name, parameter, command, flag or route is never taken back."""

import re
from pathlib import Path

import pytest

from tests.promises.surface import MODULES, surface
from tests.promises.test_imports import sources

PROMISED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


@pytest.fixture(scope="module")
def offered():
    return set(surface())


def test_nothing_promised_is_gone(offered):
    assert not (gone := sorted(PROMISED - offered)), "Programs rely on these. Put back:\n" + "\n".join(gone)


def test_nothing_is_offered_by_accident(offered):
    assert not (new := sorted(offered - PROMISED)), (
        "Make these private, or document them and add them, for good, to surface.txt:\n" + "\n".join(new)
    )


def test_only_the_public_modules_have_an_all():
    having = {name for name, source in sources() if re.search(r"^__all__\b", source, re.MULTILINE)}
    assert {name.removesuffix(".__init__") for name in having} == set(MODULES)
