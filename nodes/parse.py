"""Step one: what a single utterance asks for."""

import unicodedata

from lineage.model import Model
from lineage.nodes.entries import Dropped, Reading, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.reader.answers import read_answer
from lineage.nodes.reader.asides import beside, read_asides
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.followups import with_followups
from lineage.nodes.reader.items import read_with_items, with_named_parts
from lineage.nodes.reader.kinds import as_read
from lineage.nodes.reader.language import detect_language
from lineage.nodes.reader.moves import read_move, without_move
from lineage.nodes.reader.remarks import outside_choices
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.spotting import with_plain_text
from lineage.nodes.reader.tasks import current_task, is_recap
from lineage.nodes.values import Value

_SHORT = 100


def parse(turn: Utterance, form: Form, model: Model | None = None) -> Reading:
    """Read one utterance, knowing only the form and what was recorded with the turn."""
    # Some keyboards and file systems spell Hangul letter by letter.
    turn = turn.model_copy(update={"text": unicodedata.normalize("NFC", turn.text)})
    asides, rest = read_asides(turn, with_named_parts(form, turn.asked))
    if not rest:
        language, sentence = detect_language(turn.text)
        offers = _hosts_offers(turn, form)
        return Reading(commands=tuple(asides), language=language, sentence=sentence, offers=offers)
    turn = turn.model_copy(update={"text": rest})
    move = read_move(turn, form)
    move = "hedge" if asides and move == "yes" else move
    if move in ("yes", "no") or not (left := without_move(turn, form, move)).text.strip():
        language, sentence = detect_language(rest)
        return beside(asides, Reading(language=language, sentence=sentence, move=move))
    return beside(asides, _read(left, form, model)).model_copy(update={"move": move})


def _read(turn: Utterance, form: Form, model: Model | None) -> Reading:
    form = with_plain_text(form)
    commands = read_with_items(turn, form, lambda each: with_followups(each, form, read_commands(each, form)))
    dropped: list[Dropped] = []
    foreign = None
    if model is not None:
        from lineage.nodes.reader.translated import read_with_model

        commands, dropped, foreign = read_with_model(turn, form, model, commands)
    if not commands and not foreign and len(turn.text) < _SHORT:
        commands = outside_choices(Sentence(turn.text, form, turn.asked, turn.at))
    names = [
        command.words
        for command in commands
        if command.slots and isinstance(command.value, str) and len(command.words.split()) < 4
    ]
    language, sentence = (foreign, True) if foreign else detect_language(turn.text, names)
    return Reading(
        commands=tuple(commands),
        language=language,
        sentence=sentence,
        offers=_hosts_offers(turn, form),
        reader="built-in" if model is None else "model",
        dropped=tuple(dropped),
    )


def _hosts_offers(turn: Utterance, form: Form) -> dict[str, tuple[Value, ...]]:
    if turn.shown:
        return {}
    wanted = {name for name in turn.offered if name in as_read(form).slots}
    if current_task(form, turn) and not is_recap(form, turn):
        # A result is taken for what identifies it, not for all that was said in its favour.
        wanted = wanted & {name for task in form.tasks.values() for name in task.required} or wanted
    offers = {}
    for name, options in turn.offered.items():
        if name not in wanted:
            continue
        read = [read_answer(form.slots[name], option, turn.at) for option in options]
        if values := tuple(each.value for each in read if each and each.value is not None):
            offers[name] = values
    return offers
