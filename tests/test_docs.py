"""Every Python example in the README and the manual runs, and prints what its page says it prints."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python\n" in page.read_text()], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    text, script, promised = page.read_text(), "", []
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if named := re.match(r"(?:#|//) file: (\S+)\n", code):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(code if language == "python" else code[named.end() :])
        elif language == "python":
            # Padded, so that a traceback gives the line in the page.
            script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n")) + code
        elif language == "text output":
            promised.append(code)
    (tmp_path / "page.py").write_text(script)
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for output in promised:
        assert output in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
