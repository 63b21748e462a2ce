"""Summarise every document in a folder, then write a report from the summaries.

    DOCUMENTS=docs lineage run examples/summarise_folder.py --model gpt-5.2 --max-calls 600
    lineage show report

Change one document and run it again: one summary and the report are made anew. A document that cannot be
summarised is left out and tried again next time. With no model, the summary is the opening sentence.
"""

import os
import re

from pydantic import BaseModel, Field

from lineage import Model, Pipeline

MOST_WORDS = 60

pipeline = Pipeline("summaries")
pipeline.files("documents", os.environ.get("DOCUMENTS", "docs"), "**/*.md")
pipeline.input("audience", str, default="a colleague who has five minutes")
pipeline.resource("model", Model | None)


class Summary(BaseModel):
    title: str = Field(description="What the document is about, in a few words")
    gist: str = Field(description=f"Its main point, in at most {MOST_WORDS} words")


def is_brief(draft: Summary) -> None:
    if len(draft.gist.split()) > MOST_WORDS:
        raise ValueError(f"The gist must have at most {MOST_WORDS} words.")


@pipeline.node(each="text", inputs={"text": "documents"}, on_error="skip")
def summary(text: str, model: Model | None) -> Summary:
    if not text.strip():
        raise ValueError("the document is empty")
    if model:
        return model.structured(Summary, f"Summarise this document.\n\n{text}", check=is_brief)
    title, _, body = text.strip().partition("\n")
    opening = re.split(r"(?<=[.!?])\s", " ".join(body.split()), maxsplit=1)[0]
    return Summary(title=title.lstrip("# "), gist=" ".join(opening.split()[:MOST_WORDS]))


@pipeline.node
def report(summary: dict[str, Summary], audience: str, model: Model | None) -> str:
    notes = "\n".join(f"- {item.title} ({path}): {item.gist}" for path, item in summary.items())
    if model is None:
        return f"{len(summary)} documents, for {audience}:\n{notes}"
    return model.text(f"Write a short report for {audience} from these notes.\n\n{notes}")
