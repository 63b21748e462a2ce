"""The command that serves the inspector."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from lineage.cli.command import PLACE, RESOURCES, TARGET, command
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

_EVERY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "[::1]"}


@command(
    TARGET,
    click.option(
        "--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
    ),
    click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Any but loopback needs a token."),
    click.option("--token", envvar="LINEAGE_TOKEN", help="What callers must send. Default: $LINEAGE_TOKEN."),
    click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A further name to answer to."),
    *PLACE,
    *RESOURCES,
)
def serve(
    call: Invocation, target: str, port: int, host: str, token: str | None, names: tuple[str, ...]
) -> None:
    """Serve a page that shows the graph as it replays, and its JSON API."""
    from lineage.base.extras import imported
    from lineage.targets.loading import load_target

    uvicorn = imported("uvicorn", "web", "`lineage serve`")
    from lineage.web.api import routes_of
    from lineage.web.server import application, is_loopback, listen

    if not token and not (is_loopback(host) and all(map(is_loopback, names))):
        raise InputError("A server that others can reach needs a token. Set LINEAGE_TOKEN, or give --token.")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("A token is ASCII text with no spaces.")
    loaded = load_target(target)
    api = routes_of(loaded, call.options.store, None, call.open_options(loaded))
    app = application(api, loaded.name, token=token, hosts=(host, *names))
    with listen(host, port) as listener:
        shown = _EVERY_ADDRESS.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{listener.getsockname()[1]}/"
        url += f"?workspace={quote(call.workspace_name, safe='')}" if call.workspace_name else ""
        call.result({"url": url}, f"Serving {loaded.name} at {url} (Ctrl-C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=5
        )
        uvicorn.Server(config).run([listener])
