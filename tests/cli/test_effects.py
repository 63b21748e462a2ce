import shlex
import signal
from pathlib import Path

import pytest

SITE = str(Path(__file__).parents[2] / "examples" / "publish_pages.py")
MAIL = """
import os, signal
from lineage import Pipeline

class Mail:
    def apply(self, key, old, new, idempotency_key):
        with open("sent.log", "a") as log:
            print(new, file=log)
        if os.path.exists("crash"):
            os.kill(os.getpid(), signal.SIGKILL)

mail = Pipeline("mail")
mail.input("text", str)
mail.resource("post", Mail, default=Mail())

@mail.node(effect="post", approval=True)
def letters(text: str) -> dict[str, str]:
    return {"one": text}
"""


def statuses(data):
    return {(effect["node"], effect["key"]): effect["status"] for effect in data["effects"]}


def test_the_example_follows_edits_undo_and_approval(cli):
    page = Path("site/tea.txt")
    first = cli.json("run", SITE, "notes.tea=three")
    assert statuses(first) == {("pages", "tea"): "applied", ("announcements", "tea"): "waiting"}
    assert "pages: may change" in cli("run", SITE, "notes.tea=four", "--dry-run").stdout
    assert "three" in page.read_text()
    digest = first["effects"][1]["digest"]
    hint = cli("run", SITE, "notes.tea=four").stderr.partition("To approve: lineage ")[2]
    assert shlex.split(hint) == ["approve", SITE, "announcements", digest[:12]]
    cli("undo", SITE)
    assert "three" in page.read_text() and not Path("outbox.txt").exists()
    assert "not what was approved" in cli("approve", SITE, "announcements", "0123456", status=2).stderr
    cli("approve", SITE, "announcements", digest[:12], "--by", "editor")
    cli("approve", SITE, "announcements")
    assert Path("outbox.txt").read_text() == "There is a new page on tea.\n"
    [call] = cli.json("show", "pages", "--trace")["effects"]
    assert (call["record"], call["receipt"]) == ("Tea\n\nthree\n", str(page))
    assert "editor" in cli("show", "--trace").stdout


def test_a_pending_effect_fails_the_command_until_it_is_resumed(cli):
    cli.write("site", "a file where the folder should be")
    failed = cli("run", SITE, "notes.tea=three", status=1)
    assert "pending" in failed.stdout and "lineage resume" in failed.stderr
    assert "pending" in cli("show").stdout
    Path("site").unlink()
    cli("resume", SITE)
    cli("run", SITE, "notes.tea=four")
    assert statuses(cli.json("undo", status=1))["pages", "tea"] == "pending"
    cli("resume", SITE)
    assert "three" in Path("site/tea.txt").read_text()


def test_a_page_changed_by_hand_is_a_conflict(cli):
    cli("run", SITE, "notes.tea=three")
    cli.write("site/tea.txt", "mine")
    assert "changed by someone else" in cli("run", SITE, "notes.tea=four").stdout
    assert Path("site/tea.txt").read_text() == "mine"


@pytest.mark.slow
def test_a_kill_in_mid_call_is_never_sent_twice(cli):
    cli.write("mail.py", MAIL)
    cli("run", "mail.py", "text=hello")
    cli.write("crash", "")
    assert cli.process("approve", "mail.py", "letters").returncode == -signal.SIGKILL
    Path("crash").unlink()
    for command in (["resume", "mail.py"], ["approve", "mail.py", "letters"]):
        assert statuses(cli.json(*command, status=1)) == {("letters", "one"): "unknown"}
    assert statuses(cli.json("settle", "mail.py", "letters", "one", "applied")) == {
        ("letters", "one"): "applied"
    }
    assert Path("sent.log").read_text() == "hello\n"


def test_db_is_refused_where_it_means_nothing(cli):
    assert "--db is for" in cli("say", "travel", "hello", "--db", "x.sqlite", status=2).stderr
