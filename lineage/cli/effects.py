"""The commands by which a person decides about an effect."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lineage.cli.command import DB, NODE, PLACE, RESOURCE, TARGET, command
from lineage.cli.terminal import repaired
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

_SHORTEST_DIGEST = 6


@command(
    TARGET,
    NODE,
    click.argument("digest", required=False),
    click.option("--by", metavar="NAME", help="Who approves; kept in the ledger."),
    *PLACE,
    DB,
    RESOURCE,
)
def approve(call: Invocation, target: str, node: str, digest: str | None, by: str | None) -> None:
    """Apply a node's waiting effects.

    With DIGEST, or its start, only if the content is still what you looked at.
    """
    if digest is not None and len(digest) < _SHORTEST_DIGEST:
        raise InputError(f"Give at least {_SHORTEST_DIGEST} characters of the digest, not {digest!r}.")
    workspace, conversation = call.open(target)
    head, node = workspace.head, repaired(node)
    present = head.digest(node) if head and node in head else None
    is_meant = digest is None or (present or "").startswith(digest)
    call.report(workspace.approve(node, present if is_meant else digest, by and repaired(by)), conversation)


@command(
    TARGET,
    NODE,
    click.argument("key"),
    click.argument("outcome", type=click.Choice(["applied", "not-applied"])),
    *PLACE,
    DB,
    RESOURCE,
)
def settle(call: Invocation, target: str, node: str, key: str, outcome: str) -> None:
    """Say whether an effect whose call was cut off went through."""
    workspace, conversation = call.open(target)
    call.report(workspace.settle(repaired(node), repaired(key), applied=outcome == "applied"), conversation)
