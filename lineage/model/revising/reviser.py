"""One revision: ask for edits, question the doubtful ones, mend what is still wrong, or else write afresh."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from lineage.errors import InputError, ModelError
from lineage.model.agent import Loop, Work, give_up
from lineage.model.drafts import Drafts, acomplaint_about, complaint_about
from lineage.model.exchange import Backend, ChatReply, ChatRequest
from lineage.model.revising import prompts
from lineage.model.revising.edits import Edit, Edits, Page, Sentence
from lineage.model.revising.faults import Fault, Review, best_place, nearest
from lineage.model.revising.terms import Terms, likeness, share
from lineage.model.shapes import Shape

_KIND = re.compile(r"\b(?:ADD|CHANGE|REMOVE|WHOLE)\b", re.IGNORECASE)
_MOST_QUESTIONS = 12  # past this many, writing afresh is cheaper


class _EditsShape(Shape):
    def instruction(self) -> str:
        """Small models follow examples better than a schema."""
        return prompts.FORMAT


class Reviser:
    def __init__(
        self,
        model: str,
        backend: Backend,
        text: str,
        instruction: str,
        system: str | None,
        check: Callable[[str], object] | None,
        attempts: int,
        sampling: dict[str, Any],
    ) -> None:
        for name, given in ("text", text), ("instruction", instruction):
            if not isinstance(given, str):
                raise InputError(f"revise(): the {name} must be a string, not {type(given).__name__}.")
        self._model, self._backend, self._sampling = model, backend, sampling
        self._instruction, self._system, self._check, self._attempts = instruction, system, check, attempts
        # First, as it checks the other arguments.
        self._afresh = Drafts(
            prompts.afresh(text, instruction), system, None, check, attempts, has_tools=False
        )
        self._page = Page(text)
        self._review = Review(self._page, instruction)
        self._replies: list[ChatReply] = []
        self._unmended = ""
        """A stale sentence that the model neither rewrote nor stood by."""

    def run(self) -> Loop[str]:
        faults = self._review.faults(self._page)
        if not faults and (yield from self._still_holds()):
            return self._page.text
        stale = {fault.sentence for fault in faults if fault.kind != "missing"}
        if self._page.text.strip() and not self._is_most(len(stale)):
            draft = yield from self._by_edits(faults)
            if draft is not None:
                return draft
        return (yield from self._written_afresh())

    def _still_holds(self) -> Loop[bool]:
        """Asked for edits where none is needed, a small model invents some. So it is asked this first."""
        text, instruction = self._page.text, self._instruction
        if (instruction.strip() and not self._review.lists_changes) or (yield from self._checked(text)):
            return False
        return not instruction.strip() or _is_no(
            (yield from self._answer(prompts.concerns(text, instruction)))
        )

    def _is_most(self, sentences: int) -> bool:
        return sentences > max(3, len(self._page.sentences) / 2)

    def _by_edits(self, faults: list[Fault]) -> Loop[str | None]:
        page = self._page
        question = prompts.edits(page, self._instruction, self._hints(faults))
        drafts = self._drafts(question, lambda reply: page.misfit(reply.edits), _EditsShape(Edits))
        for _ in range(self._attempts):
            complaint = yield from self._ask(drafts)
            if not complaint:
                if drafts.value.rewrite and not drafts.value.edits:
                    return None
                edits: list[Edit] | None = yield from self._vetted(drafts.value.edits, faults)
                if drafts.value.edits and not edits and not self._review.lists_changes:
                    edits = yield from self._one_edit()
                if edits is None or self._is_most(sum(edit.action != "add" for edit in edits)):
                    return None
                draft = yield from self._mended(Page(page.edited(edits)))
                if draft is None or not (complaint := (yield from self._checked(draft))):
                    return draft
                complaint += "\nGive all the edits again, by the same numbers."
            drafts.send_back(complaint)
        return None

    def _hints(self, faults: list[Fault]) -> list[str]:
        hints = [prompts.hint(self._page, each, self._review.suggestion(self._page, each)) for each in faults]
        if self._review.lists_changes:
            return [prompts.SUGGESTED, *hints] if hints else []
        number = nearest(self._page, Terms(self._instruction))
        is_placed = any(fault.kind != "missing" for fault in faults)
        return hints if is_placed or not number else [prompts.near_hint(self._page, number), *hints]

    def _vetted(self, edits: Sequence[Edit], faults: list[Fault]) -> Loop[list[Edit]]:
        """Small models misnumber, repeat themselves, and overwrite sentences that no change concerns."""
        page = self._page
        stale = {fault.sentence for fault in faults if fault.kind != "missing"}
        said = {frozenset(terms.all) for terms in page.terms.values() if terms.all}
        said -= {frozenset(page.terms[edit.sentence].all) for edit in edits if edit.action == "delete"}
        vetted: dict[object, Edit] = {}
        for edit in edits:
            new = Terms("" if edit.action == "delete" else Sentence.of(edit.text).body)
            if edit.action == "replace":
                edit = self._renumbered(edit, new)
                if page.sentences[edit.sentence].is_repeated_by(edit.text):
                    continue
            if edit.action != "add" and self._loses_too_much(edit.sentence, new, faults):
                continue  # the fault stays, and gets a question of its own
            if edit.action != "add" and self._is_doubtful(edit, new, stale):
                question = prompts.confirmation(page.sentences[edit.sentence].body, self._instruction)
                answer = yield from self._answer(question)
                if not _is_no(answer):
                    if edit.action == "delete" or likeness(new, page.terms[edit.sentence]) >= 0.5:
                        continue
                    edit = Edit(action="add", sentence=page.end_of_list(edit.sentence), text=edit.text)
            if edit.action != "add":
                vetted.setdefault(edit.sentence, edit)
            elif frozenset(new.all) not in said and self._review.is_fit_to_add(new):
                vetted.setdefault(frozenset(new.all) or edit.text, edit)
        return list(vetted.values())

    def _one_edit(self) -> Loop[list[Edit] | None]:
        """For a model that only copied the text: it names the kind of edit, and code finds the place."""
        page, instruction, asked = self._page, self._instruction, Terms(self._instruction)
        answer = yield from self._answer(prompts.kind_of(instruction), lambda said: bool(_KIND.search(said)))
        kind = found[0].upper() if (found := _KIND.search(answer or "")) else "WHOLE"
        number = best_place(page, asked) if kind == "ADD" else nearest(page, asked)
        # An instruction that repeats a sentence's words is about that sentence, whatever the model says.
        if not number or (kind == "WHOLE" and len(page.terms[number].all & asked.all) < 2):
            return None
        if kind == "REMOVE":
            return [Edit(action="delete", sentence=number, text="")]

        def check(said: str) -> str:
            if len(said) > 200 + 2 * len(old.text + instruction):
                return "Write only the one sentence."
            return "That only repeats the text." if Terms(said).all == old.all else ""

        old, ask = page.terms[number], prompts.new_sentence if kind == "ADD" else prompts.instructed
        if (text := (yield from self._answer(ask(old.text, instruction), check))) is None:
            return None
        return [Edit(action="add" if kind == "ADD" else "replace", sentence=number, text=text)]

    def _renumbered(self, edit: Edit, new: Terms) -> Edit:
        """A replacement that is plainly another sentence's goes to that one."""
        terms = self._page.terms
        number = nearest(self._page, new)
        if number and likeness(new, terms[number]) >= 0.7 and likeness(new, terms[edit.sentence]) < 0.3:
            return Edit(action="replace", sentence=number, text=edit.text)
        return edit

    def _loses_too_much(self, number: int, new: Terms, faults: list[Fault]) -> bool:
        """Whether most of what a stale sentence said besides would go with it."""
        own = [fault for fault in faults if fault.sentence == number and fault.kind != "missing"]
        if any(self._review.suggestion(self._page, fault) == new.text for fault in own):
            return False
        rest = self._page.terms[number].all.difference(*(fault.shift.gone for fault in own))
        return bool(own) and len(rest) > 1 and share(rest, new.all) < 0.4

    def _is_doubtful(self, edit: Edit, new: Terms, stale: set[int]) -> bool:
        if not self._review.lists_changes or edit.sentence in stale:
            return False
        old = self._page.terms[edit.sentence]
        brought = {term for shift in self._review.shifts for term in shift.come}
        only_extends = (
            edit.action == "replace" and share(old.all, new.all) == 1 and (new.all - old.all) & brought
        )
        return not only_extends

    def _mended(self, page: Page) -> Loop[str | None]:
        """A small question for each fault that is left. `None` if one of them gets no good answer."""
        stale: defaultdict[int, list[Fault]] = defaultdict(list)
        faults = self._review.faults(page)
        if len(faults) > _MOST_QUESTIONS or (faults and self._attempts == 1):
            return None
        for fault in faults:
            if fault.kind != "missing":
                stale[fault.sentence].append(fault)
        edits = []
        for number, own in stale.items():
            answer = yield from self._updated(page, number, own)
            if answer is None:
                self._unmended = page.terms[number].text
                return None
            if not _is_word(answer, prompts.KEEP):
                is_gone = _is_word(answer, prompts.DELETE)
                edits.append(Edit(action="delete" if is_gone else "replace", sentence=number, text=answer))
        page = Page(page.edited(edits))
        for fault in self._review.faults(page):
            if fault.kind == "missing" and not self._review.carries(page, fault.shift):
                if not page.sentences or (text := (yield from self._added(page, fault))) is None:
                    return None
                page = Page(text)
        return page.text

    def _updated(self, page: Page, number: int, faults: list[Fault]) -> Loop[str | None]:
        old = page.terms[number]
        withdrawn = [fault.shift.old for fault in faults if fault.kind == "withdrawn"]
        if any(likeness(old, each) >= 0.8 and share(old.all, each.all) >= 0.8 for each in withdrawn):
            return prompts.DELETE

        def check(answer: str) -> str:
            if _is_word(answer, prompts.KEEP) and not any(fault.is_sure for fault in faults):
                return ""
            if _is_word(answer, prompts.DELETE) and withdrawn:
                return ""
            new = Terms(answer)
            for fault in faults:
                if self._review.staleness(new, fault.shift) is not None:
                    return prompts.complaint(Page(" ".join(answer.split())), fault._replace(sentence=1))
            rest = old.all.difference(*(fault.shift.gone for fault in faults))
            return "Keep the rest of the sentence." if rest and not rest & new.all else ""

        return (yield from self._answer(prompts.update(old.text, faults, self._instruction), check))

    def _added(self, page: Page, fault: Fault) -> Loop[str | None]:
        def text_with(answer: str) -> str:
            if _is_word(answer, prompts.KEEP):
                return page.text
            return page.edited([Edit(action="add", sentence=fault.sentence, text=answer)])

        def check(answer: str) -> str:
            if len(answer) > 200 + 3 * len(point):
                return "Write only the one new sentence."
            is_met = _is_word(answer, prompts.KEEP) or self._review.carries(
                Page(text_with(answer)), fault.shift
            )
            return "" if is_met else prompts.complaint(page, fault)

        point = self._instruction if fault.shift.is_guess else fault.shift.change.new
        answer = yield from self._answer(prompts.addition(page, point), check)
        return answer and text_with(answer)

    def _written_afresh(self) -> Loop[str]:
        """A draft goes back once for what code only suspects, and every time for what it is sure of."""
        drafts = self._afresh
        for attempt in range(self._attempts):
            complaint = yield from self._ask(drafts)
            if not complaint:
                page = Page(drafts.value)
                may_doubt = attempt == 0 and self._attempts > 1
                faults = [
                    fault
                    for fault in self._review.faults(page)
                    if fault.is_sure
                    or may_doubt
                    or (fault.kind != "missing" and page.terms[fault.sentence].text == self._unmended)
                ]
                if not faults:
                    return page.text
                complaint = "\n".join(prompts.complaint(page, fault) for fault in faults[:_MOST_QUESTIONS])
            drafts.send_back(complaint)
        reason = f"Model {self._model!r} gave no acceptable revision, by edits or afresh. {complaint}"
        return (yield from give_up(self._replies, f"{reason}\nIts last draft: {drafts.excerpt()}"))

    def _checked(self, draft: str) -> Loop[str]:
        complaint: str = yield Work(complaint_about, acomplaint_about, (draft, self._check))
        return complaint

    def _drafts(
        self, question: str, check: Callable[[Any], object] | None, shape: Shape | None = None
    ) -> Drafts:
        return Drafts(question, self._system, shape, check, self._attempts, has_tools=False)

    def _answer(self, question: str, check: Callable[[str], object] | None = None) -> Loop[str | None]:
        """The edits were the first attempt, so a small question has one fewer."""
        drafts = self._drafts(question, check)
        for _ in range(max(1, self._attempts - 1)):
            if not (complaint := (yield from self._ask(drafts))):
                return str(drafts.value).strip()
            drafts.send_back(complaint)
        return None

    def _ask(self, drafts: Drafts) -> Loop[str]:
        request = ChatRequest(list(drafts.messages), drafts.json_schema, (), self._sampling)
        reply: ChatReply = yield Work(self._backend.complete, self._backend.acomplete, (request,))
        if reply.error:
            raise ModelError(f"Model {self._model!r} {reply.error}")
        self._replies.append(reply)
        complaint: str = yield Work(drafts.judge, drafts.ajudge, (reply.text,))
        return complaint


def _is_word(answer: str, word: str) -> bool:
    return bool(re.fullmatch(rf"\W*{word}\W*", answer, re.IGNORECASE))


def _is_no(answer: str | None) -> bool:
    return bool(re.match(r"\W*(?:no\b|아니)", answer or "", re.IGNORECASE))
