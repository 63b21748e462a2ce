import pytest

from benchmarks.serving import clients, compare
from lineage.pipelines import travel

pytestmark = pytest.mark.slow


def test_two_servers_on_one_store_lose_no_turn(tmp_path):
    result = compare.with_slow_model(str(tmp_path), clients.scripts(3), servers=2, seconds=0)
    assert [result[key] for key in ("turns", "errors", "lost_turns", "wrong_conversations")] == [15, 0, 0, 0]
    assert result["model_calls"] > 0


def test_the_audit_finds_a_lost_turn_and_a_doubled_one(tmp_path):
    for name, texts in {"whole": "ab", "lost": "a", "doubled": "abb"}.items():
        with travel.open(name, store=tmp_path) as chat:
            for text in texts:
                chat.say(text)
    said = dict.fromkeys(["whole", "lost", "doubled"], ("a", "b"))
    assert clients.audit(str(tmp_path), said) == {"lost_turns": 1, "wrong_conversations": 2}
