"""`Model`: text, typed values and embeddings from a chat-completions server."""

from __future__ import annotations

import copy
import json
import math
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from lineage.errors import InputError

# Every dialogue names `Model`, so the rest of this package is imported only once there is one.
if TYPE_CHECKING:
    from lineage.execution.prices import Price
    from lineage.model.agent import Loop
    from lineage.model.exchange import Backend, Prompt

T = TypeVar("T")
Check = Callable[[T], object] | None
Tools = Iterable[Callable[..., Any]] | None
_TEXT = object()
_OF_THE_MODEL = (
    "name|base_url|api_key|timeout|retries|http_client|concurrency|requests_per_minute|price|identity"
)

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
    after a fault that may pass. `concurrency` and `requests_per_minute` pace the requests of a whole process.
    `price` is `(input, output)` in dollars for a million tokens. `identity` stands in hashes for the name
    and address, so that a model can move without a replay.

    `http_client` is an `httpx2.Client`, or an `AsyncClient` for the async methods only. An async call waits
    on a thread, so a reply that is on its way when the task is cancelled is still saved.

    How faults are met:

    - 408, 409, 5xx or no connection: retried after `Retry-After`, or a pause that doubles from 0.5 s to 8 s.
    - A hang, a broken stream or a body that is no chat completion: retried, and counted as a new call.
    - 429: all calls slow down. It counts against `retries` after 30 for one call, or when no other request is
      under way and none has succeeded for 65 s.
    - Any other 4xx, no quota, a wait of over 120 s, a refusal or a reply cut short: `ModelError` at once.
      After 401 to 404, no quota or refused tools, the node is not retried either.
    - `response_format`, `stream`, `stream_options` or the system role rejected: done without from then on,
      and the reply is validated all the same. `max_tokens` becomes `max_completion_tokens` on demand.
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
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        price: Price | None = None,
        identity: str | None = None,
        **sampling: Any,
    ) -> None:
        from lineage.execution.prices import checked_price
        from lineage.model.endpoint import Endpoint
        from lineage.model.transport import Transport

        if not isinstance(name, str) or not name.strip():
            raise InputError(f"Model: the name must be a non-empty string, not {name!r}.")
        _require_number("timeout", timeout, least=0.001)
        _require_number("retries", retries, least=0, whole=True)
        if concurrency is not None:
            _require_number("concurrency", concurrency, least=1, whole=True)
        if requests_per_minute is not None:
            _require_number("requests_per_minute", requests_per_minute, least=0.001)
        if identity is not None and (not isinstance(identity, str) or not identity.strip()):
            raise InputError(f"Model: identity must be a non-empty string, not {identity!r:.60}.")
        if http_client is not None and not hasattr(http_client, "build_request"):
            raise InputError("Model: http_client must be an httpx2.Client or an httpx2.AsyncClient.")
        endpoint = Endpoint(base_url, api_key)
        parameters = _sampling(
            {"temperature": temperature, "top_p": top_p, "max_tokens": max_tokens, "seed": seed, **sampling}
        )
        known_as = {"identity": identity} if identity else {"name": name, "base_url": endpoint.url}
        self._name = name
        self._identity: dict[str, Any] = known_as | parameters
        self._backend: Backend = Transport(
            endpoint,
            name,
            parameters,
            identity=self._identity,
            timeout=timeout,
            retries=retries,
            http_client=getattr(http_client, "_lineage_original", http_client),  # or `wrap` counts it too
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            price=checked_price(price),
        )

    @property
    def name(self) -> str:
        return self._name

    def fingerprint(self) -> dict[str, Any]:
        """What decides the model's answers: name and base URL, or `identity`, and sampling. Never the key."""
        return copy.deepcopy(self._identity)

    def __repr__(self) -> str:
        settings = [f"{key}={value!r}" for key, value in self._identity.items() if key != "name"]
        return f"{type(self).__name__}({', '.join([repr(self.name), *settings])})"

    def text(
        self,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[str] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> str:
        """The model's answer to a string or a list of messages.

        `check` rejects a draft by raising `ValueError` or `AssertionError`, or by returning `False` or a
        complaint. The model is told why and tries again, up to `attempts` drafts; then `ModelError`.
        `tools` are typed functions that it may call, within `max_steps` model calls.
        Further keywords are sampling parameters for this question.
        """
        from lineage.model.agent import drive

        loop = self._converse(_TEXT, prompt, system, check, attempts, tools, max_steps, sampling)
        return str(drive(loop))

    async def atext(
        self,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[str] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> str:
        """`text` for async code. `check` may be async too."""
        from lineage.model.agent import adrive

        loop = self._converse(_TEXT, prompt, system, check, attempts, tools, max_steps, sampling)
        return str(await adrive(loop))

    @overload
    def structured(
        self,
        schema: type[T],
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[T] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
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
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> Any: ...

    def structured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> Any:
        """The answer as a value of `schema`, any type that pydantic validates. Otherwise like `text`.

        The schema goes into `response_format` and the system message, so its descriptions always reach the
        model. Local servers cannot combine `response_format` with tools, so beside them it is sent only after
        a rejected draft. JSON is also read from a code fence, from prose or after a think block.
        """
        from lineage.model.agent import drive

        loop = self._converse(schema, prompt, system, check, attempts, tools, max_steps, sampling)
        return drive(loop)

    @overload
    async def astructured(
        self,
        schema: type[T],
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[T] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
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
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> Any: ...

    async def astructured(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None = None,
        *,
        check: Check[Any] = None,
        attempts: int = 3,
        tools: Tools = (),
        max_steps: int = 10,
        **sampling: Any,
    ) -> Any:
        """`structured` for async code. `check` may be async too."""
        from lineage.model.agent import adrive

        loop = self._converse(schema, prompt, system, check, attempts, tools, max_steps, sampling)
        return await adrive(loop)

    def revise(
        self,
        text: str,
        instruction: str,
        system: str | None = None,
        *,
        check: Check[str] = None,
        attempts: int = 3,
        **sampling: Any,
    ) -> str:
        """`text` with the edits that `instruction` needs. What no edit touches keeps its bytes.

        An instruction that holds `Previous.changes` is checked in code. `check` gets the whole revised text.
        If most of the text must change, or `attempts` drafts fail, it is written afresh; then `ModelError`.

        The model is asked these in turn, and a `ScriptedModel` must reply likewise:

        - Whether the changes concern the text, if code finds no place for any: "no" ends it, "yes" goes on.
        - For `{"edits": [...]}`, each with `action` (`replace`, `add` or `delete`), `sentence` (from 1; an
          addition follows it) and `text`. An edit that does not apply goes back.
        - Whether a sentence may stay, if no listed change concerns its edit: "yes", or "no" to keep the edit.
        - For one sentence, where something replaced or withdrawn still stands or an addition is missing: the
          sentence, "DELETE", or "KEEP" to overrule what code only suspects.
        - For the whole text, as above or after `{"edits": [], "rewrite": true}`.

        With no listed changes, a model whose edits only copy the text is asked for one edit: its kind (`ADD`,
        `CHANGE`, `REMOVE` or `WHOLE`), then its sentence.
        """
        from lineage.model.agent import drive
        from lineage.model.revising.reviser import Reviser

        sampling = _sampling_of_call(sampling)
        reviser = Reviser(self.name, self._backend, text, instruction, system, check, attempts, sampling)
        return drive(reviser.run())

    async def arevise(
        self,
        text: str,
        instruction: str,
        system: str | None = None,
        *,
        check: Check[str] = None,
        attempts: int = 3,
        **sampling: Any,
    ) -> str:
        """`revise` for async code. `check` may be async too."""
        from lineage.model.agent import adrive
        from lineage.model.revising.reviser import Reviser

        sampling = _sampling_of_call(sampling)
        reviser = Reviser(self.name, self._backend, text, instruction, system, check, attempts, sampling)
        return await adrive(reviser.run())

    def embed(self, texts: Iterable[str], **sampling: Any) -> list[list[float]]:
        """A vector for each text, in order. Keywords, such as `dimensions`, are sent with each batch.

        A batch of up to 96 texts or 200 kB is one call.
        """
        from lineage.model.agent import drive, embed

        return drive(embed(self._backend, texts, _sampling_of_call(sampling)))

    async def aembed(self, texts: Iterable[str], **sampling: Any) -> list[list[float]]:
        """`embed` for async code."""
        from lineage.model.agent import adrive, embed

        return await adrive(embed(self._backend, texts, _sampling_of_call(sampling)))

    def _converse(
        self,
        schema: object,
        prompt: Prompt,
        system: str | None,
        check: Check[Any],
        attempts: int,
        tools: Tools,
        max_steps: int,
        sampling: dict[str, Any],
    ) -> Loop[Any]:
        from lineage.model.agent import converse
        from lineage.model.drafts import Drafts
        from lineage.model.shapes import Shape
        from lineage.model.tools import Toolbox

        _require_number("max_steps", max_steps, least=1, whole=True)
        shape, toolbox = None if schema is _TEXT else Shape(schema), Toolbox(tools)
        drafts = Drafts(prompt, system, shape, check, attempts, has_tools=bool(toolbox.definitions))
        return converse(self.name, self._backend, drafts, toolbox, max_steps, _sampling_of_call(sampling))


def _sampling_of_call(given: dict[str, Any]) -> dict[str, Any]:
    for name in given:
        if re.fullmatch(_OF_THE_MODEL, name):
            raise InputError(f"One call takes no {name}=. It is an argument of Model().")
    return _sampling(given)


def _sampling(given: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are set, as a copy in plain data, so the fingerprint cannot drift from them."""
    extra = given.pop("extra_body", None) or {}
    if not isinstance(extra, dict) or {"name", "base_url", "identity"} & extra.keys():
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
