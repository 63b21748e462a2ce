"""The memo with a model: what each node asks for."""

from collections.abc import Mapping

from lineage.model import Model

SYSTEM = "You are a policy analyst at a health network. Use only the material you are given, and be brief."

CONTEXT = "Summarize the findings above in at most 100 words. Keep the figures."
MATRIX = "List the main claims above, one to a line, each with its evidence. Use at most 150 words."
TENSIONS = "Explain where access and cost pull against each other. Use at most 100 words."
CRITERIA = "List the criteria that an expansion of telehealth must meet. Use at most 100 words."
PLAN = "Write a plan for expanding telehealth that meets every criterion above. Use at most 150 words."
MEMO = (
    "Write a policy memo to the board on expanding telehealth. "
    "Recommend a course that follows the criteria and the plan above. Use at most 300 words."
)
RECRUITING = "Write a note on recruiting providers from the source above. Use at most 80 words."


def prompt(material: Mapping[str, str], request: str) -> str:
    return "\n\n".join([*(f"## {title}\n{text}" for title, text in material.items()), request])


def ask(model: Model, material: Mapping[str, str], request: str) -> str:
    return model.text(prompt(material, request), system=SYSTEM)
