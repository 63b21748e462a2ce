"""The same agent on each system. `change` names what has happened since the first run, or is `None`."""

import json
import operator
import os
from typing import Annotated, TypedDict

from benchmarks._agent import Task, World, open_agent, run_agent

KILL, CODE, TOOL, PROMPT = "a kill at call 10", "code after the calls", "tool result 15", "prompt"
CHANGED_PAGE = 15


def on_lineage(world: World, task: Task, change: str | None) -> str:
    if change != KILL:
        return run_agent(world, task)
    with open_agent(world, task) as work:
        return work.resume()["answer"]


def _tool_message(world: World, task: Task, reply: dict) -> dict:
    (call,) = reply["tool_calls"]
    text = world.read(task.pages, json.loads(call["function"]["arguments"])["number"])
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


class State(TypedDict):
    messages: Annotated[list, operator.add]
    answer: str


def on_langgraph(world: World, task: Task, change: str | None, *, forks: bool) -> str:
    """Without `forks`, a change starts a new thread, and the model's node has a cache."""
    os.environ.update(LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false", LANGCHAIN_TRACING_V2="false")
    from langgraph.cache.sqlite import SqliteCache
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import CachePolicy

    by_value = None if forks else CachePolicy(key_func=lambda state: json.dumps(state["messages"]))
    builder = StateGraph(State)
    builder.add_node(
        "model", lambda state: {"messages": [world.ask(state["messages"])]}, cache_policy=by_value
    )
    builder.add_node("tool", lambda state: {"messages": [_tool_message(world, task, state["messages"][-1])]})
    builder.add_node("finish", lambda state: {"answer": task.finish(state["messages"][-1]["content"])})
    builder.add_edge(START, "model").add_edge("tool", "model")
    builder.add_conditional_edges(
        "model", lambda state: "tool" if state["messages"][-1].get("tool_calls") else "finish"
    )
    with SqliteSaver.from_conn_string(str(world.folder / "checkpoints.sqlite")) as saver:
        cache = None if forks else SqliteCache(path=str(world.folder / "cache.sqlite"))
        graph = builder.compile(checkpointer=saver, cache=cache)
        config, start = {"configurable": {"thread_id": "first"}}, None
        if forks and change in (CODE, TOOL):
            place = ("finish",) if change == CODE else ("tool",)
            points = [point for point in graph.get_state_history(config) if point.next == place][::-1]
            config = points[0 if change == CODE else CHANGED_PAGE - 1].config
        elif change != KILL:
            config = {"configurable": {"thread_id": "second" if change else "first"}}
            start = {"messages": [{"role": "user", "content": task.prompt}]}
        return graph.invoke(start, {**config, "recursion_limit": 100}, durability="sync")["answer"]


def on_dbos(world: World, task: Task, change: str | None, *, forks: bool) -> str:
    """Without `forks`, a change starts a new workflow."""
    from dbos import DBOS, SetWorkflowID

    version = "2" if change == CODE else "1"
    DBOS(
        config={
            "name": "agent",
            "system_database_url": f"sqlite:///{world.folder / 'dbos.sqlite'}",
            "application_version": version,
            "log_level": "ERROR",
            "run_admin_server": False,
            "enable_otlp": False,
            "auto_upgrade": False,
        }
    )

    @DBOS.step(name="model")
    def model(messages: list[dict]) -> dict:
        return world.ask(messages)

    @DBOS.step(name="tool")
    def tool(reply: dict) -> dict:
        return _tool_message(world, task, reply)

    @DBOS.workflow(name="agent")
    def agent(prompt: str) -> str:
        messages = [{"role": "user", "content": prompt}]
        while (reply := model(messages)).get("tool_calls"):
            messages += [reply, tool(reply)]
        return task.finish(reply["content"])

    DBOS.launch()  # which recovers what a kill left pending
    try:
        if change == KILL:
            return DBOS.retrieve_workflow("first").get_result()
        if forks and change in (CODE, TOOL):
            steps = DBOS.list_workflow_steps("first")
            tools = [step["function_id"] for step in steps if step["function_name"] == "tool"]
            start = steps[-1]["function_id"] + 1 if change == CODE else tools[CHANGED_PAGE - 1]
            return DBOS.fork_workflow("first", start, application_version=version).get_result()
        with SetWorkflowID("second" if change else "first"):
            return agent(task.prompt)
    finally:
        DBOS.destroy()
