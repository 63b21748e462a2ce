"""`Model`: text and typed values from a chat-completions server."""

from __future__ import annotations

import copy
import json
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from lineage.errors import InputError

# Every dialogue names `Model`, so the rest of this package is imported only once there is one.
if TYPE_CHECKING:
    from lineage.model.drafts import Drafts
    from lineage.model.exchange import Backend, Prompt

T = TypeVar("T")
Check = Callable[[T], object] | None
_TEXT = object()

# Names that would break the exchange, or carry a key into the fingerprint, if passed on as sampling.
_NOT_SAMPLING = {
    "model|messages": "The name comes first, and the prompt goes to text() or structured().",
    "system": "Pass it to text() or structured().",
    "stream|stream_options": "Replies are streamed whenever the run is.",
    "n": "A call gives one answer.",
    "max_retries": "Use retries=.",
    "url|api_base|baseurl": "Use base_url=.",
    "key|token|.*api_?key|authorization": "Use api_key=.",
    ".*headers|.*_query|organization|project": "Set it on an httpx2 client, and pass that as http_client=.",
}


class Model:
    """A model on any server that speaks OpenAI's chat completions.

    `base_url` and `api_key` default to `OPENAI_BASE_URL` and `OPENAI_API_KEY`. Further keywords are sent
    as sampling parameters. `timeout` is in seconds for one request, and `retries` counts further requests
    after a fault that may pass.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        temperature: float | None = None,
        top_p: float | None = None,
        max_tokens: int | None = None,
        seed: int | None = None,
        timeout: float = 300.0,
        retries: int = 2,
        http_client: Any = None,
        **sampling: Any,
    ) -> None:
        from lineage.model.endpoint import Endpoint
        from lineage.model.transport import Transport

        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Model: the name must be a non-empty string, not {name!r}.")
        _require_number("timeout", timeout, least=0.001)
        _require_number("retries", retries, least=0, whole=True)
        if http_client is not None and not hasattr(http_client, "build_request"):
            raise InputError("Model: http_client must be an httpx2.Client or an httpx2.AsyncClient.")
        endpoint = Endpoint(base_url, api_key)
        parameters = _sampling(
            {"temperature": temperature, "top_p": top_p, "max_tokens": max_tokens, "seed": seed, **sampling}
        )
        self._identity: dict[str, Any] = {"name": name, "base_url": endpoint.url, **parameters}
        self._backend: Backend = Transport(
            endpoint, {"model": name, **parameters}, timeout, retries, http_client
        )

    @property
    def name(self) -> str:
        return str(self._identity["name"])

    def fingerprint(self) -> dict[str, Any]:
        """What decides the model's answers: its name, base URL and sampling parameters. Never the key."""
        return copy.deepcopy(self._identity)

    def __repr__(self) -> str:
        settings = [f"{key}={value!r}" for key, value in self._identity.items() if key != "name"]
        return f"{type(self).__name__}({', '.join([repr(self.name), *settings])})"

    def text(
        self, prompt: Prompt, system: str | None = None, *, check: Check[str] = None, attempts: int = 3
    ) -> str:
        """The model's answer to a string or a list of messages.

        `check` rejects a draft by raising `ValueError` or `AssertionError`, or by returning `False` or a
        complaint. The model is told why and tries again, up to `attempts` drafts; then `ModelError`.
        """
        return str(self._ask(self._drafts(prompt, system, check, attempts)))

    async def atext(
        self, prompt: Prompt, system: str | None = None, *, check: Check[str] = None, attempts: int = 3
    ) -> str:
        """`text` for async code. `check` may be async too."""
        return str(await self._aask(self._drafts(prompt, system, check, attempts)))

    @overload
    def structured(
        self,
        schema: type[T],
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[T] = None,
        attempts: int = 3,
    ) -> T: ...

    @overload
    def structured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
    ) -> Any: ...

    def structured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
    ) -> Any:
        """The answer as a value of `schema`, any type that pydantic validates. Otherwise like `text`."""
        return self._ask(self._drafts(prompt, system, check, attempts, schema))

    @overload
    async def astructured(
        self,
        schema: type[T],
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[T] = None,
        attempts: int = 3,
    ) -> T: ...

    @overload
    async def astructured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
    ) -> Any: ...

    async def astructured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
    ) -> Any:
        """`structured` for async code. `check` may be async too."""
        return await self._aask(self._drafts(prompt, system, check, attempts, schema))

    def _drafts(
        self, prompt: Prompt, system: str | None, check: Check[Any], attempts: int, schema: object = _TEXT
    ) -> Drafts:
        from lineage.model.drafts import Drafts
        from lineage.model.shapes import Shape

        return Drafts(self.name, prompt, system, None if schema is _TEXT else Shape(schema), check, attempts)

    def _ask(self, drafts: Drafts) -> Any:
        while not drafts.accept(self._backend.complete(drafts.request())):
            pass
        return drafts.value

    async def _aask(self, drafts: Drafts) -> Any:
        while not await drafts.aaccept(await self._backend.acomplete(drafts.request())):
            pass
        return drafts.value


def _sampling(given: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are set, as a copy in plain data, so the fingerprint cannot drift from them."""
    extra = given.pop("extra_body", None) or {}
    if not isinstance(extra, dict) or {"name", "base_url"} & extra.keys():
        raise InputError("Model: extra_body must be a dict of sampling parameters.")
    parameters = {}
    for name, value in sorted((given | extra).items()):
        if value is None or (name, value) in (("n", 1), ("stream", False)):
            continue
        for pattern, advice in _NOT_SAMPLING.items():
            if re.fullmatch(pattern, name, re.IGNORECASE):
                raise InputError(f"Model takes no {name}=. {advice}")
        if name in ("temperature", "top_p"):
            _require_number(name, value, least=0)
            value = float(value)
        elif name in ("max_tokens", "seed"):
            _require_number(name, value, least=1 if name == "max_tokens" else None, whole=True)
        try:
            plain = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise InputError(f"Model: {name} cannot be sent as JSON: {error}.") from None
        parameters[name] = plain
    return parameters


def _require_number(name: str, value: Any, least: float | None, whole: bool = False) -> None:
    is_number = isinstance(value, int) or (not whole and isinstance(value, float) and math.isfinite(value))
    if not is_number or isinstance(value, bool) or (least is not None and value < least):
        bound = "" if least is None else f", {least} or more"
        raise InputError(f"Model: {name} must be a {'whole ' if whole else ''}number{bound}, not {value!r}.")
