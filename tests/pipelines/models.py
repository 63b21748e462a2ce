import itertools
import json

from lineage import Model
from tests.model.server import ChatServer


class Scribe(ChatServer):
    """Claims the facts in `claims`, once, when asked to parse; otherwise never answers the same twice."""

    def __init__(self, wording="Answer {}: could you tell me more?"):
        self.claims, self.wording, self._count = [], wording, itertools.count()
        super().__init__(self._answer)

    def _answer(self, request):
        if "Message:" not in request.prompt:
            return self.wording.format(next(self._count))
        claims, self.claims = self.claims, []
        keys = ("slot", "words", "value", "action")
        return json.dumps({"facts": [dict(zip(keys, (*claim, "set"), strict=False)) for claim in claims]})

    @property
    def model(self):
        return Model("scribe", self.url, retries=0)
