"""A search index that follows a folder of Markdown and PDF files. Editing one paragraph embeds one chunk.

pip install numpy pypdf sqlite-vec apsw onnxruntime 'tokenizers>=1' huggingface-hub
lineage run examples/search_index.py --watch                # indexes ./documents into ./index.sqlite
python examples/search_index.py "How long does tea steep?"  # brings the index up to date, and answers

all-MiniLM-L6-v2 is downloaded once and runs here. To embed on a server, add `--model NAME --base-url URL`.
"""

import argparse
import io
import re
import textwrap
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from hashlib import sha256

import apsw  # many builds of Python's own sqlite3 cannot load extensions
import numpy as np
import sqlite_vec

from lineage import Model, Pipeline

# The model reads 256 tokens.
LONGEST_CHUNK = 1000


@dataclass
class Row:
    text: str
    vector: np.ndarray


class Index:
    """A target. Each change replaces a row whole, so making it twice does no harm."""

    def __init__(self, path: str) -> None:
        self.path = path

    def connect(self) -> closing[apsw.Connection]:
        database = apsw.Connection(self.path)
        database.set_busy_timeout(10_000)
        database.enable_load_extension(True)
        database.load_extension(sqlite_vec.loadable_path())
        database.execute("CREATE TABLE IF NOT EXISTS chunks (key TEXT PRIMARY KEY, file, text, vector BLOB)")
        return closing(database)

    def apply(self, key: str, old: Row | None, new: Row | None, idempotency_key: str) -> None:
        with self.connect() as database:
            if new is None:
                database.execute("DELETE FROM chunks WHERE key = ?", (key,))
            else:
                values = (key, key.rpartition("/")[0], new.text, new.vector.tobytes())
                database.execute("REPLACE INTO chunks VALUES (?, ?, ?, ?)", values)

    def nearest(self, vector: np.ndarray, count: int) -> list[tuple[str, str]]:
        query = "SELECT file, text FROM chunks ORDER BY vec_distance_cosine(vector, ?) LIMIT ?"
        with self.connect() as database:
            return list(database.execute(query, (vector.tobytes(), count)))


@cache
def minilm() -> tuple:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(256), Padding()
    return tokenizer.compile(), InferenceSession(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    )


def embed(texts: list[str], model: Model | None) -> np.ndarray:
    if model:
        return np.array(model.embed(texts), np.float32)
    tokenizer, session = minilm()
    tokens = tokenizer.encode_batch(texts)
    ids, mask = np.array([each.ids for each in tokens]), np.array([each.attention_mask for each in tokens])
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
    sums = (states * mask[:, :, None]).sum(axis=1)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32)


search = Pipeline("search")
search.files("document", "documents", "**/*.{md,pdf}", binary=True)
search.resource("model", Model | None)
search.resource("index", Index, default=Index("index.sqlite"))


@search.node(each="document", on_error="skip")
def chunks(document: bytes) -> dict[str, str]:
    """Paragraphs, keyed by their own text, so that a new one moves no other's row."""
    if document.startswith(b"%PDF"):
        from pypdf import PdfReader

        text = "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(document)).pages)
    else:
        text = document.decode("utf-8-sig")
    paragraphs = (" ".join(each.split()) for each in re.split(r"\n\s*\n", text))
    pieces = [piece for paragraph in paragraphs for piece in textwrap.wrap(paragraph, LONGEST_CHUNK)]
    return {sha256(piece.encode()).hexdigest()[:12]: piece for piece in pieces}


@search.node(each="chunks", nested=True, batch=64, effect="index")
def rows(chunks: list[str], model: Model | None) -> list[Row]:
    """One record for each chunk, keyed FILE/CHUNK."""
    return [Row(text, vector) for text, vector in zip(chunks, embed(chunks, model), strict=True)]


def answer(question: str, model: Model | None = None, count: int = 3) -> list[tuple[str, str]]:
    """The passages that come nearest to the question, each after the name of its file."""
    with search.open(resources={"model": model}) as work:
        work.run()
    return Index("index.sqlite").nearest(embed([question], model)[0], count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question from ./documents.")
    parser.add_argument("question")
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    given = parser.parse_args()
    for file, text in answer(given.question, given.model and Model(given.model, base_url=given.base_url)):
        print(f"{file}: {text}")
