"""What requests hold."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class AtHead(Body):
    base: str | None = Field(None, description="The run that this was decided on. 409 if the head has moved.")


class Say(AtHead):
    text: str
    at: str | None = Field(None, description="When it was said, in ISO 8601. Default: now.")
    task: str | None = None
    asked: list[str] | None = Field(None, description="The slots that your program has just asked for.")
    offered: dict[str, str | list[str]] | None = Field(None, description="What it has just offered, by slot.")


class Based(AtHead):
    targets: list[str] | None = Field(None, min_length=1, description="Run only what these nodes need.")


class Edit(Based):
    facts: dict[str, Any] = Field(
        description="Slot to words or a value; null clears one. For a pipeline, address to value."
    )
    parts: dict[str, dict[str, Any]] = Field(
        {}, description="For a pipeline: by input, new values for its keys or positions. A key may hold dots."
    )
    unset: list[str] = Field([], description="Slots to clear, keys to delete, or fields to reset.")
    task: str | None = None


class Confirm(AtHead):
    token: str = Field(description="The `token` of the reply that the user was shown.")


class Rewrite(AtHead):
    turn: int = Field(description="Counting from 0.")
    text: str


class AtNode(Body):
    node: str


class Pin(AtNode):
    value: Any
    merge: bool = Field(False, description="Keep it as a change, merged into the node's later results.")


class Approve(AtNode):
    digest: str | None = Field(description="The node's digest when it was looked at; null if it is skipped.")
    by: str | None = None


class Settle(AtNode):
    key: str
    applied: bool


class Answer(Body):
    id: str = Field(description="Of an open question. 400 if it has been answered, or has changed.")
    value: Any = Field(description="As the question's `schema` says.")
    by: str | None = None


class Undo(Body):
    unfinished: bool = Field(
        False, description="Only discard an unfinished run. 409 if it goes on or is over."
    )


class Stop(Body):
    id: str | None = Field(None, description="Stop only the run that `activity` gave this id.")


class Fork(Body):
    name: str = Field(min_length=1, max_length=1000, description="The new workspace. It holds no slash.")
