"""Typed slot values, and readers that find them in English and Korean text."""

from lineage.nodes.values.display import as_amount as as_amount
from lineage.nodes.values.display import as_text as as_text
from lineage.nodes.values.display import show as show
from lineage.nodes.values.finder import beside_dates as beside_dates
from lineage.nodes.values.finder import find as find
from lineage.nodes.values.places import place_name as place_name
from lineage.nodes.values.types import ANY as ANY
from lineage.nodes.values.types import TOTAL as TOTAL
from lineage.nodes.values.types import Duration as Duration
from lineage.nodes.values.types import Found as Found
from lineage.nodes.values.types import Kind as Kind
from lineage.nodes.values.types import Money as Money
from lineage.nodes.values.types import NoPreference as NoPreference
from lineage.nodes.values.types import Scalar as Scalar
from lineage.nodes.values.types import Value as Value
