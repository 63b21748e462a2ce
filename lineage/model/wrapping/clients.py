"""`wrap`: a subclass of the client's own class, over the same connections."""

from __future__ import annotations

import copy
import functools
import os
import sys
from decimal import Decimal
from typing import Any, TypeVar, cast

from lineage.errors import InputError
from lineage.execution.calls import current_place
from lineage.execution.prices import Price, checked_price
from lineage.model.endpoint import Endpoint
from lineage.model.wrapping.dialects import CALL_PATH, question_in
from lineage.model.wrapping.recording import Recording
from lineage.model.wrapping.sending import asend, send

C = TypeVar("C")
_Price = tuple[Decimal, Decimal] | None
_PORTABLE = ("OpenAI", "AsyncOpenAI", "Anthropic", "AsyncAnthropic")


def wrap(client: C, price: Price | None = None) -> C:
    """A client of the same kind, whose model calls inside a node are saved, counted, limited and traced.

    It takes the clients of `openai` and `anthropic`, and those of `httpx2` and `httpx`, sync or async.
    `price` is (input, output), in dollars for a million tokens. `client` itself stays as it is.

    - Model calls are completions, Responses, embeddings, Anthropic's messages, and those of Gemini and
      Ollama. Other requests pass through. The client counts in hashes by its address, never its key.
    - A stream that broke or was closed early is not saved. Tokens are those that the server reports, so ask
      OpenAI's chat streams for them with `stream_options={"include_usage": True}`.
    - A 429 is left to the client's own retries. Against a narrow server, open with fewer `workers=`.
    - An async client's reply on its way outlasts a cancelled run, but not the end of its event loop.
    - The two clients share their connections: `close()` on either closes them.
    - For an executor, make the client in the node or in a module that the workers import. As a resource, only
      an OpenAI or Anthropic client with a plain key and no `http_client` can be sent.
    """
    checked = checked_price(price)
    if _package_of(client):
        return cast(C, _wrap_http(client, checked))
    makers = {base.__module__.partition(".")[0] for base in type(client).__mro__}
    if makers & {"openai", "anthropic"} and _package_of(getattr(client, "_client", None)):
        return cast(C, _wrap_sdk(cast(Any, client).copy(), checked))
    kind = client if isinstance(client, type) else type(client)
    name = f"{'the class' if kind is client else 'a'} {kind.__module__}.{kind.__qualname__}"
    name = "None" if client is None else name
    raise InputError(
        f"wrap takes a client of openai, anthropic, httpx2 or httpx, not {name}. "
        "Give a framework a wrapped client, as in ChatOpenAI(http_client=lineage.wrap(httpx.Client())), "
        "or make the call in a function marked @lineage.step and report it with lineage.record_call."
    )


def _package_of(client: object) -> Any:
    """Imports nothing: whoever has made a client has imported its package."""
    for http in filter(None, map(sys.modules.get, ("httpx2", "httpx"))):
        if isinstance(client, http.Client | http.AsyncClient):
            return http
    return None


@functools.cache
def _subclass(mixin: type, kind: type) -> type:
    if issubclass(kind, mixin):
        return kind
    return type(kind.__name__, (mixin, kind), {"__module__": __name__})


@functools.cache
def _sdk_subclass(kind: type) -> type:
    """With one base alone, or an instance could not change to it."""
    members = {name: member for name, member in vars(_Sdk).items() if callable(member)}
    return type(kind.__name__, (kind,), {**members, "__module__": __name__, "_lineage_kind": kind})


def _wrap_http(client: Any, price: _Price) -> Any:
    mixin = _Sync if isinstance(client, _package_of(client).Client) else _Async
    kind: type = type(client)
    wrapped: Any = object.__new__(_subclass(mixin, kind))
    vars(wrapped).update(vars(client))
    wrapped.headers, wrapped.event_hooks = copy.copy(client.headers), client.event_hooks
    # Kept alive, since an SDK's client closes its connections when it is collected.
    wrapped._lineage_original = getattr(client, "_lineage_original", client)
    wrapped._lineage_price = price or getattr(client, "_lineage_price", None)
    return wrapped


def _wrap_sdk(own: Any, price: _Price) -> Any:
    kind: type = getattr(own, "_lineage_kind", type(own))
    own.__class__ = _sdk_subclass(kind)
    own._client = _wrap_http(own._client, price)
    return own


def _address(url: Any, query: Any) -> dict[str, str]:
    named = {name: value for name, value in query.items() if isinstance(value, str | int | float)}
    return {"address": Endpoint(str(url.copy_merge_params(named)), "").url if url.host else ""}


def _not_portable() -> TypeError:
    return TypeError(
        "this wrapped client cannot be sent to another process. Make it inside the node, "
        "or at the top of a module that the workers import"
    )


class _Http:
    base_url: Any
    params: Any
    _lineage_price: _Price

    def fingerprint(self) -> dict[str, str]:
        return _address(self.base_url, self.params)

    def __del__(self) -> None:
        """The connections are the original's."""

    def __reduce__(self) -> Any:
        raise _not_portable()

    def _recording(self, request: Any) -> Recording | None:
        question = question_in(request.url.path, request.content)
        return question and Recording(_package_of(self), request, question, self._lineage_price)


def _may_be_call(request: Any) -> bool:
    return bool(current_place.get() and request.method == "POST" and CALL_PATH.search(request.url.path))


class _Sync(_Http):
    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        plain = functools.partial(cast(Any, super()).send, request, **options)
        if not (_may_be_call(request) and request.read() and (recording := self._recording(request))):
            return plain(stream=stream)
        response = send(_package_of(self), recording, functools.partial(plain, stream=True))
        if not stream:
            try:
                response.read()
            finally:
                response.close()
        return response


class _Async(_Http):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        plain = functools.partial(cast(Any, super()).send, request, **options)
        if not (_may_be_call(request) and await request.aread() and (recording := self._recording(request))):
            return await plain(stream=stream)
        response = await asend(_package_of(self), recording, functools.partial(plain, stream=True))
        if not stream:
            try:
                await response.aread()
            finally:
                await response.aclose()
        return response


class _Sdk:
    def fingerprint(self: Any) -> dict[str, str]:
        return _address(self.base_url, self.default_query)

    def copy(self: Any, **options: Any) -> Any:
        own = self._lineage_kind.copy(self, **options)
        return _wrap_sdk(own, getattr(own._client, "_lineage_price", None) or self._client._lineage_price)

    with_options = copy

    def __reduce__(self: Any) -> Any:
        """Only a client that its plain arguments describe in full. A key from the environment stays here."""
        kind, maker = self._lineage_kind, self._lineage_kind.__module__.partition(".")[0]
        has_own_http = type(self._client._lineage_original).__name__.endswith("HttpxClientWrapper")
        has_more = any(
            getattr(self, name, None) for name in ("_api_key_provider", "auth_token", "middleware")
        )
        if kind.__name__ not in _PORTABLE or not has_own_http or has_more or not self.api_key:
            raise _not_portable()
        names = ("timeout", "max_retries", *(("organization", "project") if maker == "openai" else ()))
        options = {name: getattr(self, name) for name in names} | {
            "api_key": None if self.api_key == os.environ.get(f"{maker.upper()}_API_KEY") else self.api_key,
            "base_url": str(self.base_url),
            "default_headers": self._custom_headers,
            "default_query": self._custom_query,
        }
        return _rebuilt, (kind, options, self._client._lineage_price)


def _rebuilt(kind: type, options: dict[str, Any], price: _Price) -> Any:
    return _wrap_sdk(kind(**options), price)
