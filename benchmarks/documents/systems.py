"""Files, chunks and vectors on each system. All keep a result for each chunk, so an edit embeds only one.

Each function imports what it needs, and returns one that declares the work, opens the store and runs.
"""

from pathlib import Path

from benchmarks.speed.systems import import_cocoindex


def split(note: str) -> list[str]:
    return note.split("\n\n")


def embed(chunk: str) -> list[float]:
    return [len(chunk) / 100, chunk.count(" ") / 10, chunk.count("e") / 10, chunk.count("a") / 10]


def embed_all(chunk: list[str]) -> list[list[float]]:
    return [embed(each) for each in chunk]


def collect(chunks: dict[str, list[str]]) -> dict[str, str]:
    return {f"{name}#{at}": chunk for name, each in chunks.items() for at, chunk in enumerate(each)}


def with_lineage(notes: Path, store: Path, *, collects: bool = False):
    from lineage import Pipeline

    def run() -> None:
        index = Pipeline("index")
        index.files("note", notes, "*.md")
        index.node(split, name="chunks", each="note")
        if collects:
            index.node(collect, name="chunk")
        source = "chunk" if collects else "chunks"
        index.node(
            embed_all, name="vector", inputs={"chunk": source}, each="chunk", nested=not collects, batch=64
        )
        index.open(store=store).run()

    return run


def with_cocoindex(notes: Path, store: Path):
    coco = import_cocoindex()
    from cocoindex.connectors import localfs

    def run() -> None:
        vector = coco.fn(memo=True)(embed)

        @coco.fn(memo=True)
        async def note(file) -> None:
            for chunk in split(await file.read_text()):
                vector(chunk)

        @coco.fn
        async def index() -> None:
            await coco.mount_each(note, localfs.walk_dir(notes).items())

        environment = coco.Environment(coco.Settings(db_path=store))
        coco.App(coco.AppConfig("index", environment), index).update_blocking()

    return run


SYSTEMS = {
    "lineage": with_lineage,
    "lineage, collecting": lambda notes, store: with_lineage(notes, store, collects=True),
    "CocoIndex": with_cocoindex,
}
