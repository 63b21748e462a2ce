"""Chains of nodes beside four peers. The command loads late, to keep a trial's process bare."""


def __getattr__(name: str):
    if name != "command":
        raise AttributeError(name)
    from benchmarks.speed.compare import command

    return command
