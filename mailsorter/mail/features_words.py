"""Splits text of any language into words."""

import re
import unicodedata
from operator import add

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or few.
_UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af]+)"
)
_REMEMBERED_CHARACTERS = 20_000


class _Separators(dict[int, int | None]):
    """A table for `str.translate`. A regex's `\\w` would cut words at their vowel signs and accents."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        # Invisible characters are dropped, because junk hides them inside words.
        result = code if category[0] in "LNM" else None if category == "Cf" else ord(" ")
        if len(self) < _REMEMBERED_CHARACTERS:
            self[code] = result
        return result


_SEPARATORS = _Separators()
_ASCII = "".join(map(chr, range(128))).lower().translate(_SEPARATORS).encode().ljust(256)
"""The same for `bytes.translate`, which is quicker."""


def words(text: str) -> list[str]:
    """The words in lower case. Scripts without spaces give each pair of neighbouring characters.

    >>> words("Größe: 10 請求書")
    ['größe', '10', '請求', '求書']
    """
    if text.isascii():
        return text.encode().translate(_ASCII).decode().split()
    parts = _UNSPACED.split(unicodedata.normalize("NFKC", text).lower().translate(_SEPARATORS))
    found = parts[0].split()
    for run, spaced in zip(parts[1::2], parts[2::2], strict=True):
        found.extend(map(add, run, run[1:]) if len(run) > 1 else [run])
        found += spaced.split()
    return found
