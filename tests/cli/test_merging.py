import re
import shlex
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SHOP = """
from pydantic import BaseModel
from lineage import Pipeline

class Offer(BaseModel):
    price: int
    seal: bytes = b"\\xff"
    note: str = "가격"

shop = Pipeline("shop")
shop.input("price", int)
shop.input("text", str, default="")
shop.input("prices", dict[str, int], default={"a=b": 1})

@shop.node
def letter(price: int) -> str:
    print("letter", file=open("ran.log", "a"))
    return f"Dear customer. It costs {price} dollars. Thank you."

@shop.node
def offer(price: int) -> Offer:
    return Offer(price=price)

@shop.node
def echo(text: str) -> str:
    return text.encode().decode("unicode_escape")

@shop.node(each="prices")
def tag(prices: int) -> str:
    return f"Sale. Only {prices}."
"""


@pytest.fixture
def shop(cli, tmp_path, monkeypatch):
    cli.write("shop.py", SHOP)
    cli("run", "shop.py", "price=5")
    cli.ran()
    (drafts := tmp_path / "my drafts").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(drafts))
    monkeypatch.delenv("VISUAL", raising=False)

    def editor(expression):
        """An editor that saves the value of `expression`, in which `text` is the file's bytes."""
        code = (
            f"import sys; text = open(sys.argv[1], 'rb').read(); open(sys.argv[1], 'wb').write({expression})"
        )
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-S", "-c", code]))

    cli.editor, cli.drafts = editor, lambda: list(drafts.iterdir())
    cli.value = lambda name: cli.json("show", "shop.py", name)["value"]
    return cli


def test_a_conflict_is_shown_and_settled(shop):
    shop("pin", "shop.py", "letter", "Dear Kim. It costs 5 euros. Thank you.", "--merge")
    result = shop("run", "shop.py", "price=7")
    versions = (
        r"before +It costs 5 dollars.\n +yours, kept +It costs 5 euros.\n +new result +It costs 7 dollars."
    )
    assert re.search(versions, result.stdout) and re.search(versions, shop("why", "letter").stdout)
    assert "lineage pin shop.py letter --edit --merge" in result.stderr
    assert shop.json("run", "shop.py")["clashes"]["letter"][0]["place"] == "sentence 2"
    shop.editor("text")
    assert shop.json("pin", "shop.py", "letter", "--edit", "--merge")["conflicts"] == []
    assert (shop.value("letter"), shop.ran()) == ("Dear Kim. It costs 5 euros. Thank you.", ["letter"])


def test_an_edit_is_merged_into_later_results(shop):
    shop.editor("text.replace(b'Sale', b'Bargain')")
    shop("pin", "shop.py", "tag[a=b]", "--edit", "--merge")
    shop("gc"), shop("verify")
    assert shop.json("run", "shop.py", 'prices={"a=b": 2}')["conflicts"] == []
    assert (shop.value("tag"), shop.drafts()) == ({"a=b": "Bargain. Only 2."}, [])


@pytest.mark.parametrize("text", ["One.\nTwo.", "One.\r\nTwo.\r\n", "One.\n\r\n\nTwo.\n"])
def test_an_editors_habits_change_nothing(shop, text):
    shop("run", "shop.py", "text=" + text.encode("unicode_escape").decode())
    habits = r"b'\xef\xbb\xbf' + b''.join(line + b'\r\n' for line in text.splitlines())"
    shop.editor(habits)
    assert "unchanged" in shop("pin", "shop.py", "echo", "--edit").stdout
    assert shop.json("run", "shop.py")["pinned"] == []
    shop.editor(f"({habits}).replace(b'Two', b'2')")
    shop("pin", "shop.py", "echo", "--edit")
    assert (shop.value("echo"), shop.drafts()) == (text.replace("Two", "2"), [])


def test_a_structure_is_edited_as_json_and_the_rest_of_it_stays(shop):
    before = shop.value("offer")
    shop.editor("text.replace('가격'.encode(), b'mine')")
    shop("pin", "shop.py", "offer", "--edit")
    assert shop.value("offer") == before | {"note": "mine"}


@pytest.mark.parametrize(
    ("slip", "message"),
    [("five", r"\.json:2: this is not valid JSON"), ('"five"', "does not fit offer.price")],
)
def test_text_that_does_not_fit_is_kept_to_go_on_with(shop, slip, message):
    shop.editor(f"text.replace(b'5', b'{slip}').replace('가격'.encode(), b'mine')")
    error = shop("pin", "shop.py", "offer", "--edit", status=2).stderr
    assert re.search(message, error)
    shop.editor(f"text.replace(b'{slip}', b'6')")
    shop(*shlex.split(re.search("go on with it: lineage (.*)", error)[1]))
    assert (shop.value("offer")["price"], shop.value("offer")["note"]) == (6, "mine")


def test_nothing_is_pinned_without_an_edit(shop, monkeypatch):
    for name, message in [
        ("tag", "fan-out"),
        ("price", "an input"),
        ("leter", "'letter'"),
        ("tag[z]", "tag"),
    ]:
        assert message in shop("pin", "shop.py", name, "--edit", status=2).stderr
    shop.editor("b''")
    assert "left empty" in shop("pin", "shop.py", "letter", "--edit", status=2).stderr
    monkeypatch.setenv("VISUAL", "false")
    assert "$EDITOR" in shop("pin", "shop.py", "letter", "--edit", status=2).stderr
    assert (shop.json("run", "shop.py")["pinned"], shop.drafts()) == ([], [])


def test_a_dry_run_keeps_the_text(shop):
    shop.editor("text + b' Bye.'")
    shop("pin", "shop.py", "letter", "--edit", "--dry-run")
    assert [Path(path).read_text()[-4:] for path in shop.drafts()] == ["Bye."]
    assert shop.json("run", "shop.py")["pinned"] == []


def test_an_edit_that_leads_to_a_question_is_pinned_and_leaves_no_file(shop):
    asks = (
        "import lineage\n@shop.node\ndef sent(letter: str) -> bool:\n    return lineage.ask(bool, letter)\n"
    )
    shop.write("shop.py", SHOP + asks)
    shop.editor("text.replace(b'customer', b'Kim')")
    result = shop("pin", "shop.py", "letter", "--edit", status=3)
    assert ("is kept" in result.stderr, shop.drafts()) == (False, [])
    assert "Dear Kim." in shop("answer").stdout
