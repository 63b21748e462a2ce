"""The simulated user finds no fault in the transfer, and does find those of one that is built wrongly."""

import pytest

from benchmarks.transactions import FAULTS, Bank, User
from lineage.pipelines import Conversation

pytestmark = pytest.mark.slow


def faults(user):
    counts = user.talk()
    return {fault for fault in FAULTS if counts[fault]}


@pytest.mark.parametrize("seed", [0, 1, 2, 946])
def test_exactly_what_was_confirmed_is_applied(seed, tmp_path):
    user = User(seed, tmp_path)
    assert not faults(user), "\n".join(user.log)
    assert user.counts["confirmed"]


def test_a_hedge_that_acts_is_found(tmp_path, monkeypatch):
    say = Conversation.say
    monkeypatch.setattr(
        Conversation,
        "say",
        lambda chat, text, **rest: say(chat, "yes" if chat.reply.confirming else text, **rest),
    )
    assert any("unconfirmed" in faults(User(seed, tmp_path)) for seed in range(8))


def test_a_lost_transfer_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(Bank, "_write", lambda *arguments: None)
    assert faults(User(0, tmp_path)) == {"lost"}


def test_a_doubled_transfer_is_found(tmp_path, monkeypatch):
    write = Bank._write
    monkeypatch.setattr(
        Bank, "_write", lambda bank, old, new, key: [write(bank, old, new, key + n) for n in "12"] and None
    )
    assert faults(User(0, tmp_path)) == {"doubled"}
