"""The short cuts for lineage's own steps and forms."""

import threading
from dataclasses import replace
from functools import wraps

from lineage import Pipeline
from lineage.nodes import Form, question

FORM = {"name": "order", "slots": {"size": {"type": "choice", "choices": ["small", "large"]}}}


def test_a_users_wrapper_of_a_step_gets_a_thread_like_any_node():
    pipeline = Pipeline("wrapped")

    @wraps(question, assigned=("__module__",))
    def thread() -> int:
        return threading.get_ident()

    del thread.__wrapped__
    pipeline.node(thread)
    assert pipeline.open(store=":memory:").run()["thread"] != threading.get_ident()


def test_a_form_that_is_changed_in_place_is_another_form():
    pipeline, form = Pipeline("forms"), Form.from_dict(FORM)
    pipeline.resource("form", Form, default=form)

    @pipeline.node(observe=False)
    def choices(form: Form) -> list[str]:
        return [key for slot in form.slots.values() for key in slot.choices]

    work = pipeline.open(store=":memory:")
    assert work.run()["choices"] == ["small", "large"] and work.run().executed == ()
    form.slots["size"].choices["huge"] = ()
    assert work.run()["choices"] == ["small", "large", "huge"]
    form.slots["size"] = replace(form.slots["size"], choices={"tiny": ()})
    assert work.run()["choices"] == ["tiny"] and work.run().executed == ()
