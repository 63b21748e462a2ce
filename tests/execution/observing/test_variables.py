import asyncio
import os

import dotenv
import openai
import pytest
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings

from lineage import Model, wrap
from tests.execution.observing.support import write
from tests.model.server import ChatServer
from tests.support import stored_bytes


@pytest.mark.parametrize(
    "reader",
    [
        lambda: os.getenv("TERMS"),
        lambda: os.environ["TERMS"] if "TERMS" in os.environ else None,  # noqa: SIM401
        lambda: os.environb.get(b"TERMS"),
        lambda: os.path.expandvars("$TERMS"),
    ],
)
def test_a_variable_that_appears_changes_or_goes(reading, monkeypatch, tmp_path, reader):
    work, probe = reading(out=lambda: len(str(reader())), other=lambda: 1)
    work.run(), probe.take()
    for value, change in [("unusual-terms", "appeared"), ("unusual-words!", "changed"), (None, "is gone")]:
        monkeypatch.setenv("TERMS", value) if value else monkeypatch.delenv("TERMS")
        run = work.run()
        assert run["out"] == str(len(str(reader())))
        assert f"environment variable TERMS {change}" in run.why("out")
        assert "other" not in probe.take()
    monkeypatch.setenv("UNRELATED", "1")
    work.run()
    assert probe.take() == []
    assert b"unusual" not in stored_bytes(tmp_path / "store")


@pytest.mark.parametrize(
    "reader",
    [lambda: dict(os.environ)["TONE"], lambda: os.environ.copy()["TONE"], lambda: os.environ["COLUMNS"]],
)
def test_a_copy_of_the_environment_and_a_name_that_shells_set(reading, monkeypatch, reader):
    work, _ = reading(out=reader)
    for value in ("70", "80"):
        monkeypatch.setenv("TONE", value), monkeypatch.setenv("COLUMNS", value)
        assert work.run()["out"] == value


@pytest.mark.parametrize(
    ("name", "value"),
    [("ACME_API_KEY", "{}"), ("HF_TOKEN", "{}"), ("DATABASE_URL", "postgresql://me:{}@db/x")],
)
def test_a_changed_credential_replays_nothing(reading, monkeypatch, name, value):
    work, probe = reading(out=lambda: (bool(os.environ[name]), len(dotenv.dotenv_values(".env"))))
    for secret in ("first", "second"):
        monkeypatch.setenv(name, value.format(secret))
        write(".env", f"{name}={value.format(secret)}")
        work.run()
    assert probe.take() == ["out"]


def test_a_file_that_a_node_loads_into_the_environment(reading):
    def tone():
        dotenv.load_dotenv("settings.cfg")
        return os.environ["TONE"]

    work, probe = reading(out=tone, other=tone)
    for value in ("dry", "warm"):
        write("settings.cfg", f"TONE={value}")
        run = work.run()
        assert (run["out"], run["other"], probe.take()) == (value, value, ["other", "out"])
        work.run()
        assert probe.take() == []
    assert "settings.cfg changed" in run.why("out")


def test_a_variable_that_an_earlier_node_loaded_stands_for_its_file(reading):
    loader, _ = reading(store=":memory:", out=lambda: dotenv.load_dotenv(".env"))
    work, _ = reading(out=lambda: os.environ["TONE"])
    for value in ("dry", "warm"):
        write(".env", f"TONE={value}")
        loader.run()
        assert work.run()["out"] == value


class Settings(BaseSettings, env_prefix="APP_", env_file=".env", extra="ignore", env_nested_delimiter="__"):
    tone: str = "dry"
    size: int = Field(1, validation_alias="HOW_MANY")
    limits: dict[str, int] = {}
    login: SecretStr | None = None
    api_key: str = ""


@pytest.mark.parametrize("place", ["environment", "file"])
def test_settings_count_by_their_fields(reading, monkeypatch, place):
    work, probe = reading(out=lambda: Settings().model_dump(exclude={"login", "api_key"}))
    lines = {"APP_API_KEY": "first"}

    def ran_after(name, value):
        lines[name] = value
        for each in lines.items() if place == "environment" else ():
            monkeypatch.setenv(*each)
        write(".env", "\n".join(map("=".join, lines.items())) if place == "file" else "")
        assert work.run()["out"] == str(Settings().model_dump(exclude={"login", "api_key"}))
        return bool(probe.take())

    assert ran_after("UNRELATED", "1")
    assert not any(ran_after(name, "2") for name in ("UNRELATED", "APP_OTHER", "APP_LOGIN", "APP_API_KEY"))
    assert all(ran_after(name, "2") for name in ("app_tone", "HOW_MANY", "APP_LIMITS__PAGES"))


HELLO = [{"role": "user", "content": "Hi"}]


def by_model(url):
    return Model("m", url).text("Hi")


def by_async_model(url):
    return asyncio.run(Model("m", url).atext("Hi"))


def by_client(url):
    with wrap(openai.OpenAI(base_url=url, api_key="k")) as client:
        return client.chat.completions.create(model="m", messages=HELLO).choices[0].message.content


def by_async_client(url):
    async def ask():
        async with wrap(openai.AsyncOpenAI(base_url=url, api_key="k")) as client:
            return (
                (await client.chat.completions.create(model="m", messages=HELLO)).choices[0].message.content
            )

    return asyncio.run(ask())


@pytest.mark.slow
@pytest.mark.parametrize("call", [by_model, by_async_model, by_client, by_async_client])
def test_a_call_records_nothing_of_how_it_travels(reading, call):
    from lineage.history import seen
    from lineage.history.run import view_of

    with ChatServer(["Hello"]) as server:
        url = server.url
        run = reading(out=lambda: call(url))[0].run()
    assert run["out"] == "Hello"
    view = view_of(run)
    labels = [label for kind, label in seen.sources(view, view.record("out")) if "robe" not in label]
    assert [label for label in labels if "OPENAI_" not in label] == []


def test_the_address_that_a_model_takes_from_the_environment_counts(reading, monkeypatch):
    work, _ = reading(out=lambda: Model("m").text("Hi"))
    for reply in ("one", "two"):
        with ChatServer([reply]) as server:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            assert work.run()["out"] == reply
