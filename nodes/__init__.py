"""Forms and their typed values. The five steps of a dialogue are the modules beside this file."""

from lineage.nodes.completeness import Rejection
from lineage.nodes.forms import Form
from lineage.nodes.values import ANY, Duration, Money, NoPreference
from lineage.nodes.wording import describe

__all__ = ["ANY", "Duration", "Form", "Money", "NoPreference", "Rejection", "describe"]
