"""An agent that answers a question by searching and reading a folder of notes.

    lineage run examples/research_agent.py --max-calls 2     # stops in mid-loop
    lineage run examples/research_agent.py                   # goes on, and repeats no call
    lineage show answer

With no key, a script stands in for the model. Add `--model gpt-5.2` for a real one, and set NOTES to a
folder of your own. After a note changes, only the calls that would read differently are paid for again.
"""

import json
import os
import re
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field

from lineage import Model, Pipeline
from lineage.testing import ScriptedModel, ToolCall

MOST_HITS = 2
SYSTEM = "Answer from the notes alone. Search them, and read a note before you cite it."


class Answer(BaseModel):
    text: str
    sources: list[str] = Field(description="The paths of the notes that the answer rests on")


class Note(BaseModel):
    path: str
    text: str


def shared_words(query: str, text: str) -> int:
    wanted, present = ({*re.findall(r"\w{4,}|[^\W\x00-\x7f]+", part.casefold())} for part in (query, text))
    return len(wanted & present)


def search(notes: dict[str, str], query: str) -> list[str]:
    """The paths of the notes that share most words with the query, best first."""
    scores = {path: shared_words(query, text) for path, text in notes.items()}
    return sorted(filter(scores.get, scores), key=lambda path: -scores[path])[:MOST_HITS]


def read(notes: dict[str, str], path: str) -> Note:
    """The whole of one note."""
    if path not in notes:
        raise ValueError(f"There is no note {path!r}. Use a path that search gave.")
    return Note(path=path, text=notes[path])


def stand_in(prompt: str) -> ToolCall | list[ToolCall] | Answer:
    """Search, read the hits, and quote a sentence. The prompt is the question and then each result."""
    question, *results = prompt.split("\n\n")
    if not results:
        return ToolCall("search", query=question)
    hits, *notes = map(json.loads, results)
    if not hits:
        return Answer(text="The notes do not say.", sources=[])
    if not notes:
        return [ToolCall("read", path=path) for path in hits]
    quotes = [(line, note["path"]) for note in notes for line in re.split(r"(?<=\.) |\n", note["text"])]
    text, path = max(quotes, key=lambda quote: shared_words(question, quote[0]))
    return Answer(text=text, sources=[path])


pipeline = Pipeline("research")
pipeline.files("notes", os.environ.get("NOTES", Path(__file__).with_name("notes")), "**/*.md")
pipeline.input("question", str, default="When is the honey harvested?")
pipeline.resource("model", Model, default=ScriptedModel(stand_in))


@pipeline.node
def answer(question: str, notes: dict[str, str], model: Model) -> Answer:
    def cites_real_notes(draft: Answer) -> None:
        if unknown := [path for path in draft.sources if path not in notes]:
            raise ValueError(f"These are not paths of notes: {unknown}.")

    tools = [partial(search, notes), partial(read, notes)]
    prompt = " ".join(question.split())
    return model.structured(Answer, prompt, SYSTEM, tools=tools, max_steps=20, check=cites_real_notes)


if __name__ == "__main__":
    with pipeline.open(store=":memory:") as work:
        print(work.run()["answer"])
