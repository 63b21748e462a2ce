"""The one hash function."""

from hashlib import sha256


def tagged_hash(kind: str, *parts: str) -> str:
    """SHA-256 of length-prefixed parts. The tag keeps a hash of one kind from passing for another."""
    text = f"{len(kind)}:{kind}"
    for part in parts:
        text += f"{len(part)}:{part}"
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest_of(data: bytes) -> str:
    """The digest of a value's canonical bytes."""
    return sha256(b"5:value%d:%b" % (len(data), data)).hexdigest()
