"""The command that serves the inspector."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from lineage.cli.command import PLACE, RESOURCES, TARGET, command
from lineage.errors import DefinitionError, InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.web.service import Loaded

_EVERY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "[::1]"}


@command(
    TARGET,
    click.option(
        "--port", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
    ),
    click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Any but loopback needs a token."),
    click.option("--token", envvar="LINEAGE_TOKEN", help="What callers must send. Default: $LINEAGE_TOKEN."),
    click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A further name to answer to."),
    click.option(
        "--reload/--no-reload", default=None, help="Load TARGET again when it changes. Default: on loopback."
    ),
    *PLACE,
    *RESOURCES,
)
def serve(
    call: Invocation,
    target: str,
    port: int,
    host: str,
    token: str | None,
    names: tuple[str, ...],
    reload: bool | None,
) -> None:
    """Serve a page that shows the graph as it replays, and its JSON API."""
    from lineage.base.extras import imported
    from lineage.targets.loading import file_of, load_target
    from lineage.targets.reload import Reloader

    uvicorn = imported("uvicorn", "web", "`lineage serve`")
    from lineage.web.api import routes_of
    from lineage.web.server import application, is_loopback, listen

    is_private = is_loopback(host) and all(map(is_loopback, names))
    if not token and not is_private:
        raise InputError("A server that others can reach needs a token. Set LINEAGE_TOKEN, or give --token.")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("A token is ASCII text with no spaces.")
    first: list[Loaded] = []

    def load() -> Loaded:
        new = load_target(target)
        new.graph()
        if not first:
            first.append((new, call.open_options(new)))
            return first[0]
        old, options = first[0]
        if (new.dialogue is None) != (old.dialogue is None):
            raise DefinitionError("A pipeline and a dialogue have different routes. Start the server again.")
        resources = call.resources()
        new.open(
            store=":memory:", **{**options, "resources": resources}
        ).workspace.close()  # they must fit it
        return new, {**options, "resources": resources}

    file = file_of(target)
    source = Reloader(load, file, reloads=is_private if reload is None else reload) if file else load()
    loaded = first[0][0]
    api = routes_of(source, call.options.store, None)
    app = application(api, loaded.name, token=token, hosts=(host, *names))
    with listen(host, port) as listener:
        shown = _EVERY_ADDRESS.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{listener.getsockname()[1]}/"
        url += f"?workspace={quote(call.workspace_name, safe='')}" if call.workspace_name else ""
        call.result({"url": url}, f"Serving {loaded.name} at {url} (Ctrl-C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=5
        )
        server = uvicorn.Server(config)
        app.state.lineage_is_stopping = lambda: server.should_exit
        server.run([listener])
