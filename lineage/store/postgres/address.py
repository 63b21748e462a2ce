"""Reading a PostgreSQL URL, so that no part of its password is ever shown."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from lineage.errors import StoreError

_BAD_URL = (
    "The store's PostgreSQL address cannot be read. Write it as "
    "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, /, & or % in the password percent-encoded."
)
_SECRETS = ("password", "sslpassword")


def settings_of(url: str) -> dict[str, Any]:
    """libpq quotes an address that it cannot read, so its error is dropped."""
    with suppress(psycopg.Error, ValueError):
        settings: dict[str, Any] = conninfo_to_dict(re.sub(r"^[\w+]+(?=://)", "postgresql", url))
        if not _is_misread(url, {name: str(value) for name, value in settings.items()}):
            return settings
    raise StoreError(_BAD_URL)


def label_of(settings: dict[str, Any]) -> str:
    user = f"{settings['user']}@" if "user" in settings else ""
    port = f":{settings['port']}" if "port" in settings else ""
    return f"postgresql://{user}{settings.get('host', '')}{port}/{settings.get('dbname', '')}"


def _is_misread(url: str, settings: dict[str, str]) -> bool:
    """After a slip, libpq takes the password, or a piece of it, for a name that messages then quote."""
    ports = filter(None, settings.get("port", "").split(","))
    return (
        any("@" in settings.get(name, "") for name in ("host", "dbname"))
        or ":" in settings.get("user", "")
        or not all(re.fullmatch(r"[0-9]{1,5}", port) and int(port) < 2**16 for port in ports)
        or any("password=" in value.lower() for name, value in settings.items() if name not in _SECRETS)
        # With no path before the `?`, an @ in the query ends the user's part.
        or bool(re.search(r"^[^/]*//[^/@]*\?[^/@]*password=[^/]*@", url))
    )
