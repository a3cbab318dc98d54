"""Find words in text, whatever their width or case, and quote the places. No I/O."""

import bisect
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

CHARACTERS_BEFORE = 12
CHARACTERS_AFTER = 30


class Piece(NamedTuple):
    text: str
    is_match: bool = False


def fold(text: str) -> str:
    """Return the text without width or case. No character is lost or joined to its neighbour."""
    return unicodedata.normalize("NFKD", text).casefold()


def words_of(query: str) -> list[str]:
    return list(dict.fromkeys(fold(query).split()))


def has_all(words: Iterable[str], texts: Iterable[str]) -> bool:
    folded = fold("\n".join(texts))
    return all(word in folded for word in words)


def snippet(words: Sequence[str], texts: Iterable[str]) -> list[Piece]:
    """Return the first place of each word, with a little of the text around it."""
    pieces: list[Piece] = []
    for text in texts:
        folded = fold(text)
        spans = [(at, at + len(word)) for word in words if (at := folded.find(word)) >= 0]
        if spans:
            pieces += _quote(text, spans if len(folded) == len(text) else _unfolded(text, spans))
            pieces.append(Piece(" "))
        if not (words := [word for word in words if word not in folded]):
            break
    return pieces


@functools.lru_cache(maxsize=10_000)
def _folded_length(character: str) -> int:
    return len(fold(character))


def _unfolded(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return places in the folded text as places in the text itself."""
    ends = list(itertools.accumulate(map(_folded_length, text[: max(end for _, end in spans)])))
    return [(bisect.bisect_right(ends, a), bisect.bisect_left(ends, b) + 1) for a, b in spans]


def _quote(text: str, spans: list[tuple[int, int]]) -> Iterator[Piece]:
    done = 0
    for start, end in sorted(spans):
        between, kept = text[done:start], CHARACTERS_AFTER if done else 0
        if len(between) > kept + CHARACTERS_BEFORE:
            between = f"{between[:kept]}…{between[-CHARACTERS_BEFORE:]}"
        if end > done:  # Or it is inside the word before.
            yield Piece(between)
            yield Piece(text[max(start, done) : end], is_match=True)
            done = end
    stop = done + CHARACTERS_AFTER
    yield Piece(text[done:stop] + ("…" if stop < len(text) else ""))
