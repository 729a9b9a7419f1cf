"""Match headings against the terms in `vocabulary.toml`, whose opening comment describes the format."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from doxa.io.tables.names import normalize_name
from doxa.io.tables.numbers import FOOTNOTE

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|[A-Z]+$)|(?<=[^\W\d_])(?=\d+$)|[\W_]+")
_MAX_PHRASE_WORDS = 3
_MAX_HEADING_LENGTH = 200


class Term:
    """The headings that denote one role."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        names = entry.get("names", "").split()
        for firsts, seconds in entry.get("compounds", []):
            names += map("".join, product(firsts.split(), seconds.split()))
        self.ranks = {name.replace("_", ""): rank for rank, name in reversed(list(enumerate(names)))}
        words = entry.get("words", "").split()
        self._phrases = {word for word in words if "*" not in word}
        self._prefixes = tuple(word[:-1] for word in words if word.endswith("*"))
        self._suffixes = tuple(word[1:] for word in words if word.startswith("*"))
        self._exceptions = Term({"words": entry["unless"]}) if "unless" in entry else None

    def get_rank(self, heading: object) -> int | None:
        """Return the position of the whole heading among the term's names, or None."""
        return self.ranks.get("".join(split_words(heading)))

    def has_keyword(self, heading: object) -> bool:
        """Return whether the heading contains one of the term's words and none of its exceptions."""
        phrases = _list_phrases(split_words(heading))
        has_word = not self._phrases.isdisjoint(phrases) or any(
            phrase.startswith(self._prefixes) or phrase.endswith(self._suffixes) for phrase in phrases
        )
        return has_word and not (self._exceptions and self._exceptions.has_keyword(heading))

    def matches(self, heading: object) -> bool:
        """Return whether the heading denotes this term, as a whole or by a keyword."""
        return self.get_rank(heading) is not None or self.has_keyword(heading)


@cache
def get_term(section: str, role: str) -> Term:
    """Return the term at ``[section.role]`` in the vocabulary."""
    return Term(_load_vocabulary()[section][role])


@cache
def list_known_headings(section: str, *roles: str) -> frozenset[str]:
    """Return the normalized names of `roles`, by default of every role in `section`."""
    terms = [get_term(section, role) for role in roles or _load_vocabulary()[section]]
    return frozenset(name for term in terms for name in term.ranks)


def split_words(heading: object) -> tuple[str, ...]:
    """Split a heading into normalized words, without footnotes: `startDate[a]` gives `start` and `date`.

    Parameters
    ----------
    heading : object

    Returns
    -------
    tuple of str
    """
    return _split_text(str(heading)[:_MAX_HEADING_LENGTH])


@lru_cache(maxsize=2**12)
def _split_text(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(normalize_name, _WORD_BOUNDARY.split(re.sub(FOOTNOTE, " ", text)))))


@lru_cache(maxsize=2**12)
def _list_phrases(words: tuple[str, ...]) -> tuple[str, ...]:
    return "".join(words), *(
        "_".join(words[start : start + length])
        for length in range(1, _MAX_PHRASE_WORDS + 1)
        for start in range(len(words) - length + 1)
    )


@cache
def _load_vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
