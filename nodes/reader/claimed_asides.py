"""The aside that a model finds in a message, and whether to believe it."""

from typing import Any

from lineage.nodes.briefing import aside_names
from lineage.nodes.entries import Command, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader.claims import is_small_talk, spans_of


def with_claimed_aside(answer: Any, turn: Utterance, form: Form, commands: list[Command]) -> list[Command]:
    """A model's aside must be cited like a fact, and not in words that give a value."""
    cited = answer.aside_words or turn.text * (not commands)
    if answer.aside not in aside_names(form) or not spans_of(cited, turn.text):
        return commands
    kind, about = aside_names(form)[answer.aside]
    shared = [each for each in commands if spans_of(each.words, cited) or spans_of(cited, each.words)]
    # Only the built-in reader takes any words at all for a text.
    claimed = {each.slot for each in answer.facts}
    guessed = [
        each
        for each in shared
        if each.slots and each.slots[0] not in claimed and form.slots[each.slots[0]].type == "text"
    ]
    if shared != guessed or (
        kind in ("back", "skip", "person") and is_small_talk(cited) and " " not in cited
    ):
        return commands
    return [
        *(each for each in commands if each not in guessed),
        Command(action="aside", words=cited, value=kind, replaces=about),
    ]
