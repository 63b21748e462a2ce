"""Text in a plainer spelling that remembers where each character came from."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

Edit = tuple[int, int, str]

_PUNCTUATION = {
    **dict.fromkeys("‘’`", "'"),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("∼〜", "~"),
    **dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", ""),
}
_FOLDABLE = re.compile(r"\s\s+|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[^ -@\[-_a-~]")

# What may follow a Korean noun within its word: particles, forms of the copula and a few bound nouns.
_PARTICLES = (
    "에서|에게|에는|으로|부터|까지|하고|보다|처럼|밖에|말고|정도|가량|동안|짜리|내외|이내|이하|이상|미만|안팎"
    "|입니다|입니까|습니다|예요|에요|인데|인가|일까|일걸|라고|라서|라도|라면|니까|거든|[였었]어요?|였|었|이|가|은|는|을|를"
    "|의|에|엔|로|와|과|랑|도|만|요|야|다|고|면|나|서|씩|쯤|뿐|간|죠|지|며|네|임|용|여|께|든|째"
)
_ENDING = rf"(?:{_PARTICLES}){{0,4}}(?![^\W\d_a-z])"
# English words that cannot be the thing a number counts.
_FUNCTION_WORDS = frozenset(
    """
    about actually after again also and anyway approx approximately are around as at because before but
    by can could each exactly for from he her here his how i if in including instead is it ish its later
    like max maximum maybe min minimum my next no not now ok okay on only or our overall per perhaps
    please pls pp probably roughly seems sharp she should since so sounds suits thank thanks that the
    then there they this though through til till to today tomorrow tonight too tops total until us was
    we when which will with work works would yes yesterday you a an all be do does monday tuesday
    wednesday thursday friday saturday sunday
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Text:
    """`plain[i]` stands for `source[starts[i]:ends[i]]`."""

    source: str
    plain: str
    starts: Sequence[int]
    ends: Sequence[int]

    @staticmethod
    @lru_cache(maxsize=4)  # each kind's reader asks for the same text
    def fold(source: str) -> "Text":
        """Lower case, with single spaces, ASCII digits and punctuation, and composed Hangul."""
        text = Text(source, source, range(len(source)), range(1, len(source) + 1))
        return text.edited((*match.span(), _fold(match[0])) for match in _FOLDABLE.finditer(source))

    def edited(self, edits: Iterable[Edit]) -> "Text":
        """With each span replaced. The spans are in order, not empty, and do not overlap."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, replacement in edits:
            pieces += self.plain[done:start], replacement
            starts += *self.starts[done:start], *[self.starts[start]] * len(replacement)
            ends += *self.ends[done:start], *[self.ends[end - 1]] * len(replacement)
            done = end
        plain = "".join(pieces) + self.plain[done:]
        return Text(self.source, plain, [*starts, *self.starts[done:]], [*ends, *self.ends[done:]])

    def typed(self, start: int, end: int) -> str:
        """What the user typed for `plain[start:end]`."""
        return self.source[self.starts[start] : self.ends[end - 1]]

    def before(self, position: int, pattern: str) -> re.Match[str] | None:
        """Match `pattern` so that it ends at `position`. It looks back a short way, to stay linear."""
        return _ending_in(pattern).search(self.plain, max(0, position - 48), position)

    def after(self, position: int, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self.plain, position)

    def word_ends(self, position: int) -> bool:
        """Whether a Korean word ends here, particles aside."""
        return not is_hangul(self.plain[position : position + 1]) or bool(self.after(position, _ENDING))

    def noun_follows(self, position: int) -> bool:
        """Whether the number that ends here seems to count something: "5 people", "5명", "5%"."""
        if word := self.after(position, r"[ -]?([a-z]+|%)"):
            return word[1] not in _FUNCTION_WORDS
        return not self.word_ends(position) or bool(self.after(position, r" [명개박일시살분월년]\b"))

    def is_whole_answer(self, start: int, end: int) -> bool:
        """Whether nothing but punctuation, particles and politeness surrounds the span."""
        if start > 24 or len(self.plain) - end > 24:
            return False
        lead = r"\W*(?:(?:um+|maybe|probably|just|about|it's|음|그냥|아마|한|약)\W+)*"
        rest = rf" ?(?:{_PARTICLES}){{0,4}}\W*(?:please|thanks|i think)?\W*"
        return bool(re.fullmatch(lead, self.plain[:start]) and re.fullmatch(rest, self.plain[end:]))


# Quicker than the cache of `re`, and as small: no pattern is built from a user's words.
@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


@cache
def _ending_in(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern})$")


def is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"


def _fold(piece: str) -> str:
    if is_hangul(piece) or piece in "½¼¾":
        return piece
    if piece.isspace():
        return " "
    if piece.isdecimal():
        return str(int(piece))
    return _PUNCTUATION.get(
        piece, unicodedata.normalize("NFKC", piece).lower() if piece not in "²³" else piece
    )
