"""Currency codes, and amounts in a slot that has a currency of its own."""

from lineage.nodes.patterns import Pattern
from lineage.nodes.values.types import Money

CODES = frozenset(
    """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD
    CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ
    GYD HKD HNL HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR
    LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN
    PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB
    TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW
    ZWG""".split()  # noqa: SIM905
)
# A sign that several currencies share is read as the first of them. A slot's own currency comes before that.
_SHARING = {
    "USD": ("CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"),
    "JPY": ("CNY",),
    "GBP": ("EGP",),
}
_SPELT_OUT = Pattern(
    r"(?i)(?<![a-z])(?:u\.?s\.?d?|american|jpy|yen|gbp|sterling|british)(?![a-z])|미[국화]|엔"
)


def in_currency(money: Money, currency: str, words: str | None) -> Money:
    """The amount in `currency`, unless it is surely in another. Nothing is converted."""
    shared = currency in _SHARING.get(money.currency or "", ()) and words and not _SPELT_OUT.search(words)
    return money.model_copy(update={"currency": currency}) if money.currency is None or shared else money
