"""The command line. Its modules import the kernel inside their commands, so that `--help` starts at once."""

import click

from lineage.cli import (
    answering,
    churn,
    compare,
    demo,
    effects,
    moving,
    reading,
    running,
    serve,
    talking,
    upkeep,
)
from lineage.cli.command import Sections

main = Sections(
    "lineage",
    {
        "Talk": [demo.demo, talking.chat, talking.say, talking.confirm, talking.rewrite, talking.reparse],
        "Run": [
            running.edit,
            running.run,
            running.pin,
            running.unpin,
            running.reroll,
            moving.stop,
            running.resume,
        ],
        "Try variants": [compare.compare],
        "Decide": [answering.answer, effects.approve, effects.settle],
        "Look": [
            reading.show,
            reading.why,
            reading.graph,
            reading.log,
            reading.diff,
            upkeep.list_,
            serve.serve,
        ],
        "Move through history": [moving.undo, moving.redo, moving.fork],
        "Maintain": [
            upkeep.check,
            running.recheck,
            upkeep.verify,
            churn.churn,
            upkeep.delete,
            upkeep.gc,
            upkeep.export,
            upkeep.import_,
        ],
    },
    help="""Run language-model work that gets revised: an edit replays only what it reaches.

    TARGET is a built-in dialogue such as travel, a form file, or file.py:attribute.
    Start with `lineage demo`.
    """,
)
click.version_option(package_name="execution-lineage")(main)
