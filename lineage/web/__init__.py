"""A JSON API over one pipeline or dialogue, and a page that uses it. Needs the extra `web`."""

from lineage.base.extras import imported

imported("fastapi", "web", "The HTTP API")

from lineage.web.api import router  # noqa: E402

__all__ = ["router"]
