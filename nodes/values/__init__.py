"""Typed slot values, and readers that find them in English and Korean text."""

from lineage.nodes.values.display import as_amount, as_text, show
from lineage.nodes.values.finder import find
from lineage.nodes.values.places import place_name
from lineage.nodes.values.types import ANY, Duration, Found, Kind, Money, NoPreference, Scalar, Value

__all__ = [
    "ANY",
    "Duration",
    "Found",
    "Kind",
    "Money",
    "NoPreference",
    "Scalar",
    "Value",
    "as_amount",
    "as_text",
    "find",
    "place_name",
    "show",
]
