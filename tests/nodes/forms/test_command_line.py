import pytest
from rdflib import Graph, Literal, URIRef

from tests.cli.conftest import cli  # noqa: F401
from tests.nodes.forms.formats.test_rasa import LAYOUTS, RESPONSES
from tests.nodes.forms.test_lookups import EXAMPLE

pytestmark = pytest.mark.slow


@pytest.fixture
def shell(request):
    return request.getfixturevalue("cli")


@pytest.mark.parametrize("target", [(), ("travel",)])
def test_why_cites_the_rule_the_facts_and_the_words(shell, target):
    def why(name):
        return shell("why", *target, name).stdout

    shell("say", "travel", "hello")
    assert "not required now" in why("hasPassport") and "travel.dl:2" in why("hasPassport")
    shell("edit", "travel", "hasBudget=200만원")
    shell("say", "travel", "I am going abroad with friends")
    assert why("hasPassport").splitlines() == [
        "hasPassport is missing.",
        "It is required by",
        '  travel.dl:2: needs(R, "hasPassport") :- present(R, "hasTripKind", "international").',
        "because",
        '  present(R, "hasTripKind", "international")',
    ]
    source = shell.json("why", *target, "hasTripKind")["source"]
    assert source == {"kind": "turn", "turn": 1, "words": "abroad", "text": "I am going abroad with friends"}
    assert why("hasBudget").splitlines() == [
        "hasBudget is 2000000 KRW, from an edit after turn 0.",
        "It is always required for travel.",
    ]
    shell("edit", "travel", "hasPassport=yes", "hasTripKind=domestic")
    assert "It has lapsed" in why("hasPassport")
    assert "Did you mean 'hasPassport'" in shell("why", *target, "hasPasport", status=2).stderr
    assert why("completeness").startswith("completeness ran because")


def test_the_insurance_claim(shell):
    assert shell.json("check", EXAMPLE)["ok"]
    assert "We have no policy P-9." in shell("say", EXAMPLE, "P-9").stdout
    assert "It is rejected: We have no policy P-9." in shell("why", "policy_number").stdout
    assert shell.json("say", EXAMPLE, "P-1001")["missing"] == ["incident_date", "damage", "garage"]
    garage = shell.json("why", "garage")
    assert [rule["text"] for rule in garage["rules"]] == ["required: {policy.cover: full}"]
    assert garage["facts"] == ['present(R, "policy.cover", "full")']
    assert "from the lookup policy of policy_number = P-1001" in shell("why", "policy.cover").stdout
    shell("edit", EXAMPLE, "policy.cover=third_party", status=2)
    reply = shell.json("edit", EXAMPLE, "incident_date=2020-01-01", "damage=$500", 'garage=힐사이드 "1"')
    assert not reply["complete"] and "before the policy began" in reply["text"]
    assert shell.json("say", EXAMPLE, "May 5, 2025")["plan"] == {"payout": "$200"}
    facts = Graph().parse(data=shell("show", EXAMPLE, "--turtle").stdout, format="turtle")
    assert list(facts.objects(None, URIRef("urn:lineage:slot:claim#garage"))) == [Literal('힐사이드 "1"')]
    assert "needs a dialogue as TARGET" in shell("show", "--turtle", status=2).stderr


def test_check_finds_a_lookup_that_is_not_declared(shell):
    assert "no lookup 'policy'" in shell("check", EXAMPLE.replace(".py", ".yaml"), status=1).stdout


def test_a_form_is_picked_from_a_domain_and_its_losses_are_reported(shell):
    shell.write("domain.yml", LAYOUTS["3"] + RESPONSES)
    said = shell("say", "domain.yml:lost_key_form", "jo@example.org", "--json")
    assert '"complete": true' in said.stdout and "lineage check domain.yml:lost_key_form" in said.stderr
    checked = shell("check", "domain.yml:hire_form")
    assert "validate_hire_form" in checked.stdout and not checked.stderr
