"""The routes. They authorize, open a workspace, call it, and return a view of the result."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from starlette.exceptions import HTTPException

from lineage.data.editing import DELETE
from lineage.engine.activity import Onlooker
from lineage.engine.preview import Preview
from lineage.engine.timeline import Timeline
from lineage.errors import HeadMoved, InputError, UnknownName
from lineage.graph.json_values import edits_from_json, pin_from_json
from lineage.history.run import Run
from lineage.pipeline import Pipeline
from lineage.targets.loading import Opened, target_of
from lineage.targets.reload import Reloader
from lineage.views.activity import Follower
from lineage.views.history import log_data, workspaces_data
from lineage.views.inputs import readings_data
from lineage.views.inspector import (
    comparison_data,
    detail_at,
    outdated_data,
    part_at,
    view_at,
    workspace_data,
)
from lineage.views.runs import outcome_data, preview_data, reply_data
from lineage.web import bodies, schemas
from lineage.web.answers import MAY_WAIT, PROBLEMS, Json, Route, answer
from lineage.web.following import EVENTS, followed
from lineage.web.service import Authorize, Loaded, Service
from lineage.workspace import discard_unfinished, timeline_of

if TYPE_CHECKING:
    from lineage.pipelines import Dialogue, Reply

Name = Annotated[
    str, Path(min_length=1, max_length=1000, description="The workspace. Its name holds no slash.")
]
RunId = Annotated[
    str | None,
    Query(
        description="The start of a run's id, `unfinished`, or `latest` for that if any. Default: the head."
    ),
]
# Only the page sends these: the included pipelines to draw as one box, a key of an input to edit, and that
# a result may be absent. It cannot know that before it asks, and a browser logs each 404 as an error.
Folded = Annotated[list[str] | None, Query(include_in_schema=False)]
Part = Annotated[str | None, Query(include_in_schema=False)]
IfAny = Annotated[bool, Query(include_in_schema=False)]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="A key that is sent again gets its first answer, with the header `Idempotent-Replayed`, "
        "and with `Idempotent-Request-Differs` if that answered another request.",
    ),
]


def router(
    target: "Pipeline | Dialogue | str",
    store: str | os.PathLike[str] | None = None,
    resources: Mapping[str, object] | None = None,
    authorize: Authorize | None = None,
    **options: Any,
) -> APIRouter:
    """The API, for `app.include_router`. Further keywords go to the target's `open`.

    `authorize(request, workspace)`, sync or async, returns whether that caller may reach that workspace.
    Without it, anyone who can reach the app can reach them all.
    """
    return routes_of((target_of(target), {"resources": resources, **options}), store, authorize)


def routes_of(
    source: Loaded | Reloader[Loaded],
    store: str | os.PathLike[str] | None,
    authorize: Authorize | None,
) -> APIRouter:
    if not (authorize is None or callable(authorize)):
        raise InputError("authorize= takes a function of the request and the workspace's name.")
    service = Service(source, store, authorize)

    async def admitted(request: Request, name: Name) -> None:
        await service.admit(request, name)

    shared: dict[str, Any] = {"route_class": Route, "responses": PROBLEMS, "tags": ["lineage"]}
    api = APIRouter(prefix="/api/workspaces", **shared)
    one = APIRouter(prefix="/{name}", dependencies=[Depends(admitted)], **shared)
    _add_listing(api, service)
    _add_reading(one, service)
    _add_activity(one, service)
    _add_editing(one, service)
    _add_hand_edits(one, service)
    if service.target.dialogue:
        _add_talking(one, service)
    api.include_router(one)
    return api


def _add_listing(api: APIRouter, service: Service) -> None:
    @api.get("", response_model=schemas.Workspaces)
    async def workspaces(request: Request) -> Response:
        """The target's workspaces that this caller may reach."""
        allowed = []
        for each in await service.with_store(lambda: workspaces_data(service.store, service.target.name)):
            with suppress(HTTPException):
                allowed += [each] if await service.may_reach(request, each["name"]) else []
        return Json({"pipeline": service.target.name, "workspaces": allowed})


def _add_reading(one: APIRouter, service: Service) -> None:
    async def shown(name: str, look: Callable[[Timeline], Any]) -> Response:
        return Json(await service.read(name, lambda opened: look(timeline_of(opened.workspace))))

    @one.get("", response_model=schemas.Workspace)
    async def workspace(name: Name, run: RunId = None, folded: Folded = None) -> Response:
        """A run with its graph; for a dialogue, also the chat and the facts. A new name is empty."""

        def look(opened: Opened) -> Any:
            timeline, graph = timeline_of(opened.workspace), service.target.graph()
            follower, code = Follower(timeline, graph), service.code()
            before = follower.look()
            data = workspace_data(timeline, graph, opened.conversation, run, folded or ())
            # A run that began or ended meanwhile counts as going, and the revision says to look again.
            activity = before if before["running"] else follower.look() | {"revision": before["revision"]}
            can_tell = run in (None, "unfinished", "latest") and not (activity["running"] or code["error"])
            outdated = outdated_data(opened.workspace) if can_tell else None
            return data | {"outdated": outdated, "activity": activity | {"code": code}}

        return Json(await service.read(name, look))

    @one.get("/node", response_model=schemas.Node)
    async def node(
        name: Name, node: str, run: RunId = None, part: Part = None, if_any: IfAny = False
    ) -> Response:
        """An input, node or item: its value, why it ran, its cost and calls, and how it changed."""

        def look(timeline: Timeline) -> Any:
            if part is not None:
                return part_at(timeline, service.target.graph(), node, part)
            with suppress(UnknownName) if if_any else nullcontext():
                return detail_at(timeline, run, node)
            return {}

        return await shown(name, look)

    @one.get("/runs", response_model=schemas.Runs)
    async def runs(name: Name) -> Response:
        """Every run, oldest first."""

        def look(opened: Opened) -> Any:
            runs = log_data(timeline := timeline_of(opened.workspace))
            if opened.conversation:
                from lineage.views.chat import said_by_run

                said = said_by_run(opened.conversation, timeline)
                runs = [each | {"said": said.get(each["run"])} for each in runs]
            return {"runs": runs}

        return Json(await service.read(name, look))

    @one.get("/compare", response_model=schemas.Comparison)
    async def compare(name: Name, old: str, new: RunId = None) -> Response:
        """How two runs differ, and what reuse saved in each."""
        return await shown(name, lambda runs: comparison_data(view_at(runs, old), view_at(runs, new)))


def _add_activity(one: APIRouter, service: Service) -> None:
    as_events: dict[int | str, dict[str, Any]] = {200: {"content": {EVENTS: {}}}}

    @one.get("/activity", response_model=schemas.Activity, responses=as_events)
    async def activity(request: Request, name: Name) -> Response:
        """What is running, in any process. With `Accept: text/event-stream`, again at each change."""
        streams = EVENTS in request.headers.get("accept", "")
        follower = await service.read(
            name,
            lambda opened: Follower(timeline_of(opened.workspace), service.target.graph(), watches=streams),
        )

        def look() -> dict[str, Any]:
            return {"code": service.code()} | follower.look()

        return followed(request, service, name, look) if streams else Json(await service.with_store(look))

    @one.post("/stop", response_model=schemas.Stopped)
    async def stop(name: Name, body: bodies.Stop) -> Response:
        """End the run that is going, in any process. What finished is kept, and `resume` does the rest."""
        stopped = await service.read(name, lambda _: Onlooker(service.store, name).stop(body.id))
        return Json({"stopped": stopped})


def _add_talking(one: APIRouter, service: Service) -> None:
    async def replied(name: str, act: Callable[[Any], Any]) -> Response:
        return await service.change(name, lambda opened: _reply(act(opened.conversation)))

    @one.post("/say", response_model=schemas.Reply, responses=MAY_WAIT)
    async def say(name: Name, body: bodies.Say, key: Key = None) -> Response:
        """Take one turn."""
        return await replied(name, lambda chat: chat.say(**dict(body), idempotency_key=key or None))

    @one.post("/confirm", response_model=schemas.Reply, responses=MAY_WAIT)
    async def confirm(name: Name, body: bodies.Confirm, key: Key = None) -> Response:
        """Say yes to a read-back, as a button does. It is refused if the request has changed since."""
        return await replied(name, lambda chat: chat.confirm(**dict(body), idempotency_key=key or None))

    @one.post("/rewrite", response_model=schemas.Reply, responses=MAY_WAIT)
    async def rewrite(name: Name, body: bodies.Rewrite, key: Key = None) -> Response:
        """Change what was said in a turn."""
        return await replied(name, lambda chat: chat.rewrite(**dict(body), idempotency_key=key or None))

    @one.post("/preview/rewrite", response_model=schemas.Preview)
    async def preview_rewrite(name: Name, body: bodies.Rewrite) -> Response:
        """What `rewrite` would replay."""

        def look(opened: Any) -> Any:
            return opened.conversation.preview_rewrite(body.turn, body.text)

        return _foreseen(await service.change(name, look), [])

    @one.post("/reparse", response_model=schemas.Reply, responses=MAY_WAIT)
    async def reparse(name: Name, body: bodies.Body, key: Key = None) -> Response:
        """Read old turns again, with the present form and model."""
        return await replied(name, lambda chat: chat.reparse(idempotency_key=key or None))


def _add_editing(one: APIRouter, service: Service) -> None:
    is_dialogue = service.target.dialogue is not None
    outcome = schemas.Reply if is_dialogue else schemas.Outcome

    def edits_of(body: bodies.Edit) -> dict[Any, Any]:
        if body.task is not None and not is_dialogue:
            raise InputError("`task` is for dialogues, and this is a pipeline.")
        if body.parts and is_dialogue:
            raise InputError("`parts` is for pipelines, and this is a dialogue.")
        parts = {(name, key): value for name, each in body.parts.items() for key, value in each.items()}
        given = body.facts if is_dialogue else edits_from_json(service.target.graph(), body.facts | parts)
        return given | dict.fromkeys(body.unset, None if is_dialogue else DELETE)

    @one.post("/edit", response_model=outcome, responses=MAY_WAIT)
    async def edit(name: Name, body: bodies.Edit, key: Key = None) -> Response:
        """Change facts or inputs, and replay what that reaches."""
        options: dict[str, Any] = {"targets": body.targets, "base": body.base, "idempotency_key": key or None}

        def act(opened: Opened) -> Response:
            edits = edits_of(body)
            if opened.conversation:
                return _reply(opened.conversation.edit(edits, body.task, **options))
            return _outcome(opened.workspace.run(edits, **options), opened)

        return await service.change(name, act)

    @one.post("/preview/edit", response_model=schemas.Preview)
    async def preview_edit(name: Name, body: bodies.Edit) -> Response:
        """What `edit` would replay."""

        def look(opened: Opened) -> Response:
            chat, edits = opened.conversation, edits_of(body)
            if chat:
                from lineage.views.chat import facts_as_read

                return _foreseen(
                    chat.preview_edit(edits, body.task, targets=body.targets), facts_as_read(chat, edits)
                )
            preview = opened.workspace.preview(edits, targets=body.targets)
            return _foreseen(preview, readings_data(service.target.graph(), edits))

        return await service.change(name, look)

    @one.post("/run", response_model=outcome, responses=MAY_WAIT)
    async def run(name: Name, body: bodies.Based, key: Key = None) -> Response:
        """Replay with no edit: after a change of code or files, or to refresh volatile nodes."""
        return await _moved(service, name, lambda work: work.run(**dict(body), idempotency_key=key or None))

    @one.post("/preview/run", response_model=schemas.Preview)
    async def preview_run(name: Name, body: bodies.Based) -> Response:
        """What `run` would replay."""
        preview = await service.change(name, lambda opened: opened.workspace.preview(targets=body.targets))
        return Json(preview_data(preview))


def _add_hand_edits(one: APIRouter, service: Service) -> None:
    outcome = schemas.Reply if service.target.dialogue else schemas.Outcome

    def add(action: str, body_class: type[bodies.Body], description: str) -> None:
        async def endpoint(name: Name, body: body_class, key: Key = None) -> Response:  # type: ignore[valid-type]
            given: dict[str, Any] = dict(body, idempotency_key=key or None)

            def move(work: Any) -> Any:
                if action == "pin":
                    given["value"] = pin_from_json(service.target.graph(), given["node"], given["value"])
                if action == "undo" and given.pop("unfinished"):
                    if (
                        Onlooker(service.store, name).look(timeline_of(work).ref(), tries_lock=True)
                        is not None
                    ):
                        raise HeadMoved("The run is still going. Stop it before you discard it.")
                    return discard_unfinished(work, key or None)
                return getattr(work, action)(**given)

            return await _moved(service, name, move)

        more = None if action in ("approve", "settle", "undo", "redo") else MAY_WAIT
        declare = one.post(
            f"/{action}", name=action, response_model=outcome, description=description, responses=more
        )
        declare(endpoint)

    add("pin", bodies.Pin, "Replace a node's artifact with your own.")
    add("unpin", bodies.AtNode, "Go back to the node's own result.")
    add("reroll", bodies.AtNode, "Take a fresh sample of a node.")
    add(
        "approve", bodies.Approve, "Apply a node's waiting effects, if its content is still that of `digest`."
    )
    add("settle", bodies.Settle, "Say whether an effect whose call was cut off went through.")
    add("answer", bodies.Answer, "Answer a question that the run waits for, and carry on.")
    add("resume", bodies.Body, "Finish a run that failed, and its pending effects.")
    add("undo", bodies.Undo, "Discard an unfinished run, or else go back one run.")
    add("redo", bodies.Body, "Go forward to the run that was last undone.")

    @one.post("/fork", response_model=schemas.Forked | outcome)
    async def fork(request: Request, name: Name, body: bodies.Fork, key: Key = None) -> Response:
        """Copy the workspace, with its history. The caller must be allowed both names.

        A key that another route has had forks nothing, and gets that route's answer, which is a run.
        """
        if "/" in body.name or body.name in (".", ".."):
            raise InputError(f"No URL could name a workspace {body.name!r:.60}. Choose another name.")
        await service.admit(request, body.name)

        def act(opened: Opened) -> Response:
            made, first = timeline_of(opened.workspace).fork(body.name, key or None, service.target.graph())
            if first and made is None:
                return _outcome(Run(first), opened)
            return answer({"workspace": made, "from": name}, Run(first) if first else None)

        return await service.read(name, act)


async def _moved(service: Service, name: str, move: Callable[[Any], Run]) -> Response:
    return await service.change(name, lambda opened: _outcome(move(opened.workspace), opened))


def _foreseen(preview: Preview, read: list[list[str]]) -> Response:
    return Json(preview_data(preview) | {"conflicts": list(preview.conflicts), "read": read})


def _outcome(run: Run, opened: Opened) -> Response:
    return answer(outcome_data(run, opened.conversation), run)


def _reply(reply: "Reply") -> Response:
    return answer(reply_data(reply), reply.run)
