"""What the spec promises of answers. They may hold more."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

_SAVED = "What the reused results and saved replies had cost when they were made."


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")


class Usage(Answer):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: str | None = Field(description="Dollars, as an exact decimal. Null if a price is not known.")


class Effect(Answer):
    node: str
    key: str | None
    action: str | None
    status: str
    receipt: Any
    reason: str | None
    request: int = Field(description="In a dialogue, the id of the request that it belongs to.")


class Clash(Answer):
    """A place that a merged pin and the node's new result both changed."""

    place: str
    base: str
    yours: str
    theirs: str


class Outcome(Answer):
    """What the command line's `--json` prints."""

    run: str | None
    executed: list[str]
    reused: list[str]
    skipped: list[str]
    pinned: list[str]
    failed: list[str]
    restored: list[str]
    put_off: list[str] = Field(description="Those of `skipped` that `targets` left out of date.")
    conflicts: list[str]
    clashes: dict[str, list[Clash]]
    effects: list[Effect]
    why: dict[str, str]
    usage: Usage
    saved: Usage = Field(description=_SAVED)


class Question(Answer):
    id: str
    node: str
    text: str
    answer_schema: dict[str, Any] = Field(alias="schema", description="The JSON Schema of the answer.")


class Waiting(Outcome):
    """What has finished so far, and what the run waits for."""

    questions: list[Question]


class Reply(Outcome):
    """A run's outcome, with the conversation's reply."""

    text: str
    language: str
    task: str | None
    facts: dict[str, Any]
    missing: list[str]
    asked: list[str]
    complete: bool
    confirming: bool
    token: str | None = Field(description="Of the read-back, for `confirm`.")
    plan: dict[str, Any] | None


class Preview(Answer):
    will_run: list[str]
    may_run: list[str]
    cost: str | None = Field(description="Dollars, by each one's last execution. Null if that is not known.")
    effects: list[Effect]


class Problem(Answer):
    error: str


class Listed(Answer):
    name: str
    head: str | None
    at: str | None
    unfinished: bool
    waiting: int = Field(description="How many questions are open.")


class Workspaces(Answer):
    pipeline: str
    workspaces: list[Listed]


class Box(Answer):
    name: str
    kind: str = Field(description="`input` or `node`.")
    parents: list[str]
    status: str | None
    conflict: bool
    items: dict[str, int] | None = Field(description="For a fan-out, how many items have each status.")
    identity: str | None


class Graph(Answer):
    nodes: list[Box]
    edges: list[tuple[str, str]]


class Input(Answer):
    name: str
    type: str
    is_set: bool
    value: Any


class Entry(Answer):
    turn: int | None = Field(description="Null for an edit of facts.")
    text: str = ""
    reply: str | None = Field(description="As it was given. Null if none was recorded.")
    before_rewrite: bool = Field(
        False, description="This turn or an earlier one was rewritten after the reply."
    )


class Chat(Answer):
    reply: dict[str, Any]
    entries: list[Entry]
    asides: list[dict[str, Any]] = Field(description="Other replies, and what was undone or given up.")
    unfinished: list[dict[str, Any]] = Field(description="The turns and edits of the unfinished run.")
    slots: list[dict[str, Any]]
    requests: list[dict[str, Any]]


class Code(Answer):
    version: int = Field(description="How often the server has loaded its target again.")
    error: str | None = Field(description="Why the present files do not load.")


class Activity(Answer):
    head: str | None
    unfinished: bool
    running: bool = Field(description="In any process.")
    nodes: dict[str, str] = Field(description="By node and item: `queued`, `started`, or how it ended.")
    waiting: int = Field(description="How many questions are open.")
    revision: str = Field(description="Changes with the head, the unfinished run and the effects.")
    going: dict[str, Any] | None = Field(
        description="The run that is going: its `id`, `host`, `pid`, `counts`, `calls`, `usage` and `saved`."
    )
    code: Code


class Stopped(Answer):
    stopped: bool = Field(description="False if no run was going, or it had come to its effects.")


class Outdated(Preview):
    files: list[str] = Field(description="The inputs whose files have changed, which only `run` reads again.")


class Workspace(Answer):
    workspace: str
    pipeline: str
    head: str | None
    unfinished: str | None = Field(description="The action of a run that has not finished.")
    questions: list[Question] = Field(description="What the unfinished run waits for.")
    can_undo: bool
    can_redo: bool
    outcome: Outcome
    graph: Graph
    inputs: list[Input]
    dialogue: Chat | None
    outdated: Outdated | None = Field(description="What the present code and files have yet to run.")
    activity: Activity


class Change(Answer):
    changed: bool
    pieces: list[tuple[str, str]] = Field(description="`same`, `removed` or `added`, each with its text.")


class Node(Answer):
    name: str
    run: str | None
    status: str | None
    why: str
    value: Any
    identity: str | None
    digest: str | None
    reads: dict[str, str]
    seconds: float
    usage: Usage
    saved: Usage = Field(description="What the saved replies that it used had cost.")
    trace: list[dict[str, Any]] = Field(description="Its model calls, steps and tools, by `kind`.")
    diff: Change | None


class Logged(Answer):
    run: str
    parent: str | None
    at: str
    action: str
    head: bool
    undone: bool
    executed: list[str]
    behind: list[str] = Field(description="The nodes left for the next run: put off, or failed and let pass.")
    usage: Usage


class Runs(Answer):
    runs: list[Logged]


class Side(Answer):
    run: str | None
    usage: Usage
    saved: Usage = Field(description=_SAVED)


class Comparison(Answer):
    old: Side
    new: Side
    changed: dict[str, Change]
    unchanged: list[str]


class Forked(Answer):
    workspace: str
    source: str = Field(alias="from")
