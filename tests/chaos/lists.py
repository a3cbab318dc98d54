"""Lists of texts to embed, each long enough to be divided into parts."""

from collections import Counter

from scenecall.simulator.embeddings import vector_of
from tests.chaos.callers import ending_of
from tests.chaos.config import DIMENSIONS, TEXTS_IN_A_PART

PARTS = 3


class Lists:
    def __init__(self, callers):
        self._callers = callers
        self.endings, self.unfinished, self.wrong = Counter(), [], []

    async def embed(self, number):
        texts = [f"call#{number} 第{place}段" for place in range(PARTS * TEXTS_IN_A_PART - 1)]
        scene, tags = self._callers.scene_for(number, "list"), {"number": str(number)}
        ending, result = await ending_of(self._callers.scenes.embed(scene, texts, tags=tags))
        self.endings[ending] += 1
        if ending == "unfinished":
            self.unfinished.append(number)
        if result is not None:
            self._callers.calls += PARTS
            if not is_right(texts, result):
                self.wrong.append(number)


def is_right(texts, result):
    expected = [vector_of(text, DIMENSIONS) for text in texts]
    return result.vectors == expected and len(result.call_ids) == PARTS
