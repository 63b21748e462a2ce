import runpy
from pathlib import Path

import pytest

from lineage.testing import ScriptedModel

EXAMPLE = Path(__file__).parents[2] / "examples" / "search_index.py"
WORDS = ("tea", "rice", "train")


def pdf_of(line):
    stream = b"BT /F 12 Tf 20 20 Td (%b) Tj ET" % line.encode()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 50]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        b"<</Length %d>>\nstream\n%b\nendstream" % (len(stream), stream),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    data, table = b"%PDF-1.4\n%\xe2\xff\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return data + table + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(data)


@pytest.mark.slow
def test_the_index_follows_the_folder_by_paragraph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "documents").mkdir()
    (folder / "food.md").write_text("Steep tea for three minutes.\n\nRinse the rice twice.\n")
    (folder / "empty.md").write_text("")
    (folder / "trip.pdf").write_bytes(pdf_of("The train leaves at nine."))
    example, embedded = runpy.run_path(str(EXAMPLE)), []
    model = ScriptedModel(
        [], embeddings=lambda text: embedded.append(text) or [text.count(w) + 0.1 for w in WORDS]
    )
    work = example["search"].open(resources={"model": model})

    def indexed():
        embedded.clear()
        work.run()
        with example["Index"]("index.sqlite").connect() as database:
            return sorted(text for (text,) in database.execute("SELECT text FROM chunks"))

    assert indexed() == sorted(embedded) and len(embedded) == 3
    assert example["answer"]("When is the train?", model, 1) == [("trip.pdf", "The train leaves at nine.")]
    (folder / "food.md").write_text("Steep tea for four minutes.\n\nRinse the rice twice.\n")
    assert indexed() == ["Rinse the rice twice.", *embedded, "The train leaves at nine."]
    assert embedded == ["Steep tea for four minutes."]
    (folder / "food.md").unlink()
    assert (indexed(), embedded) == (["The train leaves at nine."], [])
