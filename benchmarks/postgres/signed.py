"""`travel` with two more nodes, whose bodies sign a file. Conversations share `rooms`, but not `deposit`."""

import os

from lineage.nodes import Duration, Money
from lineage.pipelines import travel


class Register:
    def fingerprint(self) -> str:
        return "register"

    def sign(self, line: str) -> str:
        with open(os.environ["BENCHMARK_REGISTER"], "a") as file:
            file.write(line + "\n")
        return line


travel.pipeline.resource("register", Register, default=Register())


@travel.lookup(inputs={"city": "facts.hasDestination", "duration": "facts.hasDuration"})
def rooms(city: str, duration: Duration, register: Register) -> str:
    return register.sign(f"rooms {city} {duration.nights}")


@travel.branch(inputs={"budget": "facts.hasBudget"})
def deposit(budget: Money, register: Register) -> str:
    return register.sign(f"deposit {budget.amount}")
