import pytest

from lineage import Pipeline

ALL = ["A.MD", "b.md", "c.txt", "sub/d.md", "sub/deep/e.md"]


def read(folder, pattern):
    for name in (*ALL, ".hidden.md", ".git/f.md"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "sub/circle").symlink_to(folder)
    pipeline = Pipeline("reading")
    pipeline.files("documents", folder, pattern)
    return pipeline.open(store=":memory:").run()["documents"]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("**", ALL),
        ("**/*", ALL),
        ("**/**", ALL),
        ("*.md", ALL[:2]),
        ("./[ab].Md", ALL[:2]),
        ("**/*.md", ALL[:2] + ALL[3:]),
        ("sub/**", ALL[3:]),
        ("{a,c,sub/d}.{md,txt}", ["A.MD", "c.txt", "sub/d.md"]),
        ("*/?.md", ["sub/d.md"]),
    ],
)
def test_a_pattern_names_the_same_files_everywhere(tmp_path, pattern, names):
    assert list(read(tmp_path, pattern).items()) == [(name, name) for name in names]


@pytest.mark.parametrize("pattern", ["*.rst", "sub", ".", "../*"])
def test_a_pattern_that_matches_nothing_says_so(tmp_path, pattern):
    with pytest.warns(UserWarning, match="'documents' is empty: no file in"):
        assert read(tmp_path, pattern) == {}
