"""What a model is asked. Each question is small, and ends with the one thing that it wants."""

from __future__ import annotations

from collections.abc import Sequence

from lineage.model.revising.edits import Page
from lineage.model.revising.faults import Fault, Shift

KEEP = "KEEP"
DELETE = "DELETE"

FORMAT = """\
You edit a text whose sentences are numbered. Reply with JSON on one line: {"edits": [...]}.
Each edit is one of:
{"action": "replace", "sentence": N, "text": "the new sentence N"}
{"action": "add", "sentence": N, "text": "a new sentence, to follow sentence N"}
{"action": "delete", "sentence": N, "text": ""}
Make as few edits as the instruction needs, in the language of the text.
If nothing needs to change, reply {"edits": []}.
If most sentences must, reply {"edits": [], "rewrite": true}."""


def edits(page: Page, instruction: str, hints: Sequence[str]) -> str:
    return "\n\n".join(
        [f"Text:\n{page.numbered()}", f"Instruction:\n{instruction}", "\n".join(hints)]
    ).rstrip()


def hint(page: Page, fault: Fault, suggestion: str | None) -> str:
    """As near to the edit itself as code can get, since a small model copies well."""
    number, shift = fault.sentence, fault.shift
    if fault.kind == "missing":
        if shift.is_guess:
            return f"The text does not give {shift.change.new} yet."
        return f"Add after sentence {number}: {shift.change.new}"
    sentence = page.terms[number]
    if suggestion is not None:
        return f"Replace sentence {number} with: {suggestion}" if suggestion else f"Delete sentence {number}."
    if fault.kind == "outdated":
        return f"Replace sentence {number}. Write all of it again, {_swap(shift)}: {sentence.text}"
    return f"Replace sentence {number}, without what was withdrawn, or else delete it: {sentence.text}"


SUGGESTED = "A search by words suggests these edits:"


def near_hint(page: Page, number: int) -> str:
    return f"The sentence nearest to the instruction is [{number}] {page.sentences[number].body}"


def complaint(page: Page, fault: Fault) -> str:
    change = fault.shift.change
    if fault.kind == "missing":
        return f"It does not say this yet: {change.new}"
    sentence = page.sentences[fault.sentence].body
    if fault.kind == "withdrawn":
        return f'"{sentence}" still says what was withdrawn: {change.old}'
    return f'"{sentence}" is out of date. Write it {_swap(fault.shift)}.'


def _swap(shift: Shift) -> str:
    if (swaps := shift.swaps()) and shift.old.words == shift.new.words:
        old, new = " and ".join(map(shift.old.figures.__getitem__, swaps)), " and ".join(swaps.values())
        return f"with {new} in place of {old}"
    return f'so that it agrees with "{shift.change.new}"'


def update(sentence: str, faults: Sequence[Fault], instruction: str) -> str:
    lines, asks = [], []
    for fault in faults:
        change = fault.shift.change
        if fault.shift.is_guess:
            lines.append(f"Instruction: {instruction}")
        elif change.new:
            lines.append(f"Before ({change.place}): {change.old}\nNow: {change.new}")
        else:
            lines.append(f"Withdrawn ({change.place}): {change.old}")
        asks.append(_swap(fault.shift) if change.new else "without what was withdrawn")
    ways_out = (
        [] if any(fault.is_sure for fault in faults) else [f"If it is about something else, reply {KEEP}."]
    )
    if any(fault.kind == "withdrawn" for fault in faults):
        ways_out.append(f"If nothing would be left of it, reply {DELETE}.")
    ask = f"Rewrite the sentence {', and '.join(dict.fromkeys(asks))}. Keep its other words and its language."
    return "\n\n".join([*lines, f"Sentence: {sentence}", " ".join([*ways_out, ask, "Reply with it alone."])])


def addition(page: Page, point: str) -> str:
    return (
        f"Text:\n{page.text}\n\nNew point: {point}\n\n"
        f"If the text says this already, or is about something else, reply {KEEP}. "
        "Otherwise write the new point as one sentence to add to the text, in its language, "
        "with every detail. Reply with that sentence alone."
    )


def kind_of(instruction: str) -> str:
    examples = {
        "Say that lunch is provided.": "ADD",
        "The meeting is on Friday now.": "CHANGE",
        "Drop the part about parking.": "REMOVE",
        "Make it all sound more formal.": "WHOLE",
    }
    shown = "".join(f"Instruction: {example}\nAnswer: {kind}\n\n" for example, kind in examples.items())
    return (
        "Does the instruction ask to ADD a sentence to a text, to CHANGE one, to REMOVE one, or to rewrite "
        f"the WHOLE text? Answer with that one word.\n\n{shown}Instruction: {instruction}\nAnswer:"
    )


def instructed(sentence: str, instruction: str) -> str:
    return (
        f"Sentence: {sentence}\n\nInstruction: {instruction}\n\nRewrite the sentence so that it follows the "
        "instruction. Keep its other words and its language. Reply with it alone."
    )


def new_sentence(neighbour: str, instruction: str) -> str:
    return (
        f"A text says: {neighbour}\n\nInstruction: {instruction}\n\nWrite the one new sentence that the "
        "instruction asks for, in the language of the text. Reply with that sentence alone."
    )


def concerns(text: str, instruction: str) -> str:
    return (
        f"{instruction}\n\nText:\n{text}\n\n"
        "Does this text state what was changed above, or a conclusion drawn from it? Answer yes or no."
    )


def confirmation(sentence: str, instruction: str) -> str:
    return (
        f"{instruction}\n\nSentence: {sentence}\n\n"
        "Given the above, can this sentence stay as it is? Answer yes or no."
    )


def afresh(text: str, instruction: str) -> str:
    return (
        f"Text:\n{text}\n\nInstruction:\n{instruction}\n\nWrite the whole text again, so that it follows the "
        "instruction. Leave out what was withdrawn or replaced. Reply with the new text alone."
    )
