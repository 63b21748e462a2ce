"""An index of documents, beside CocoIndex. The command loads late, to keep a trial's process bare."""


def __getattr__(name: str):
    if name != "command":
        raise AttributeError(name)
    from benchmarks.documents.compare import command

    return command
