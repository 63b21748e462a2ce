import pytest


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """No test sees the developer's key, model server or store."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "LINEAGE_STORE"):
        monkeypatch.delenv(name, raising=False)
