"""A car insurance claim. The policy is looked up, and its cover decides what else is asked.

python examples/insurance_claim.py          a scripted conversation
lineage chat examples/insurance_claim.py    your own; then try `lineage why garage`
"""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from lineage.nodes import Form, Money, Rejection, describe
from lineage.pipelines import Dialogue


class Policy(BaseModel):
    cover: Literal["full", "third_party"]
    starts: date
    excess: int


POLICIES = {
    "P-1001": Policy(cover="full", starts=date(2025, 3, 1), excess=300),
    "P-2002": Policy(cover="third_party", starts=date(2024, 9, 15), excess=0),
}

claim = Dialogue(Form.load(Path(__file__).with_suffix(".yaml")))


# With a real database, add volatile=True, so that a policy that changed is seen.
@claim.lookup(inputs={"number": "facts.policy_number"})
def policy(number: str, language: str) -> Policy | Rejection:
    if found := POLICIES.get(number.upper()):
        return found
    reason = f"{number} 증권을 찾을 수 없어요." if language == "ko" else f"We have no policy {number}."
    return Rejection("policy_number", reason)


@claim.branch(inputs={"damage": "facts.damage", "excess": "policy.excess"})
def payout(damage: Money, excess: int, language: str) -> str:
    return describe(Money(amount=max(damage.amount - excess, 0), currency=damage.currency), language)


if __name__ == "__main__":
    with claim.open(store=":memory:") as chat:
        print(chat.reply)
        for text in ("P-9999", "P-1001", "January 10, 2025", "April 10, 2025", "$1,800", "Hillside Motors"):
            print(f"> {text}\n{chat.say(text)}")
