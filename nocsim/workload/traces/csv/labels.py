"""Ids that are text. While a file is read, each is a negative number."""

import re
from urllib.parse import quote, unquote

import numpy as np

from nocsim.workload.graphs.columns import Column

TEXT_MARK = "'"
_NOTHING = {"-", "-1", "-1.0", "na", "n/a", "nan", "none", "null"}
_PLAIN = re.compile(r"[A-Za-z_][\w.:/-]*", re.ASCII)
_NOT_TEXT_IN_A_SPREADSHEET = re.compile(
    r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[./-]?\d[\d./-]*", re.I
)


class Labels:
    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def code(self, word: str) -> int:
        text = unquote(word[1:]) if word.startswith(TEXT_MARK) else word
        return self._codes.setdefault(text, -1 - len(self._codes))

    def nothing(self) -> list[int]:
        """The codes of the words with which people say that a row waits for nothing."""
        return [code for text, code in self._codes.items() if text.lower() in _NOTHING]

    def spelt(self, codes: Column) -> Column:
        if codes.min(initial=0) >= 0:
            return codes
        texts = list(self._codes)
        return np.array([texts[-1 - code] if code < 0 else str(code) for code in codes.tolist()])


def as_word(text: str) -> str:
    """Marked and escaped if it would be split, or taken for a number, a date or a formula."""
    if _PLAIN.fullmatch(text) and not _NOT_TEXT_IN_A_SPREADSHEET.fullmatch(text):
        return text
    return TEXT_MARK + quote(text, safe="", errors="replace")
