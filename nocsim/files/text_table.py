"""Tables of numbers as people save them: any separator, a title, a header, empty rows.

Rows are read as they are asked for, so a wrong file is refused after its first few.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count, pairwise, takewhile, zip_longest
from typing import NamedTuple, TypeVar

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_TITLE_CHARACTERS, require_memory
from nocsim.files.cells import loose_cells, require_one_separator, with_commas
from nocsim.files.text import TextFile, as_number, clipped

Value = TypeVar("Value")
Meanings = Sequence[str | None]

REMARK = re.compile(r"|id|index|name|label|(note|comment|remark|description)s?")
"""The plain names of columns that hold no data."""
_COMMENT_LINE = re.compile(r'\s*+(?:%|//|"#(?= ))')
_COMMENT_AFTER_TEXT = re.compile(r'(?<=\s)#\s[^,;|\t"#]*+$|$')
_DIGIT = re.compile(r"\d")
_MARK = re.compile("[,;|\t]")
# No comment starts in quotes, at a spreadsheet's broken cell (#N/A, #REF!, ###), or at a cell #2.
_UNCOMMENTED = re.compile(
    r'(?:[^"#]++|"[^"]*+"|"|#(?=N/A|[A-Z/0]+[!?])|(?<=[,;|\t])#++(?![^\d,;|\t]))*+'
)
_DATUM = re.compile(r"[^\d\s]*+ ?\d[\d., ]*+(e[-+]?\d+)?%?", re.IGNORECASE)


class Line(NamedTuple):
    """A line at the top of a file. The cells of a comment are those after its mark."""

    number: int
    cells: list[str]
    is_comment: bool
    has_marks: bool
    """Something other than spaces parts its cells."""

    @property
    def trimmed(self) -> list[str]:
        return trimmed(self.cells)

    @property
    def numbers(self) -> list[bool]:
        """Whether each cell that is not empty is a number."""
        return [decimal(cell.removesuffix("%")) is not None for cell in self.cells if cell]


class Batch(NamedTuple):
    """Some of a table's rows."""

    lines: list[int]
    columns: dict[str, list[str]]

    def parsed(self, parse: Callable[..., Value], *keys: str) -> list[Value]:
        """What `parse` makes of each row's cells in these columns. An error gets its line."""
        values: list[Value] = []
        try:
            values.extend(map(parse, *(self.columns[key] for key in keys)))
        except InputError as error:
            raise InputError(f"line {self.lines[len(values)]}: {error}") from None
        return values


@dataclass(frozen=True)
class Table:
    file: TextFile
    top: list[Line]
    """The first lines of the file that are not empty."""
    header: Line | None
    start: int
    """The number of the line at which the rows begin."""

    def require_room(self, bytes_per_row: int) -> None:
        lines = self.file.text.count("\n")
        require_memory(lines * bytes_per_row, f"a table of {lines:,} rows")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and cells. A row of separators counts, and a blank line does not."""
        for first, rows in self._blocks():
            yield from ((at, [*map(str.strip, x)]) for at, x in enumerate(rows, first) if x)

    def _blocks(self) -> Iterator[tuple[int, list[list[str]]]]:
        names = self.header.cells if self.header else []
        has_text = any(REMARK.fullmatch(plain_name(name)) for name in names if name)
        for first, text in self.without_comments(self.file.blocks(self.start), has_text):
            yield first, _split(text, first)

    def without_comments(
        self, blocks: Iterable[tuple[int, str]], has_text: bool
    ) -> Iterator[tuple[int, str]]:
        """Blocks of rows, each with its first line. If a column `has_text`, that may hold a #."""
        title = (x for x in self.top if x.number < self.start and x is not self.header)
        left_out = [line.number for line in title if _may_be_data(line.cells)]
        for first, text in blocks:
            if any(mark in text for mark in ("#", "%", "//")):
                lines = enumerate(text.split("\n"), first)
                text = "\n".join(self._uncommented(*line, has_text, left_out) for line in lines)
            require_one_separator(text, first)
            yield first, text
        if left_out:
            others = f" (and {len(left_out) - 1:,} more)" * (len(left_out) > 1)
            self.file.notes.append(
                f"line {left_out[0]}{others}: a title or comment looks like a row, and is left out"
            )

    def require_no_column_numbers(self, columns: str) -> None:
        """Refuse a first row 0,1,2, where that is likelier to be a header than data."""
        first = next(line for line in self.top if line.number >= self.start)
        cells = list(filter(None, first.cells))
        if not self.header and cells == list(map(str, range(len(cells)))):
            raise InputError(
                f"line {first.number}: '{clipped(','.join(cells))}' may be a row, or the column "
                f"numbers that pandas writes; put the header {columns} above it, or in its place"
            )

    def _uncommented(self, number: int, line: str, has_text: bool, left_out: list[int]) -> str:
        row, comment = _cut(line, has_text)
        if _DIGIT.search(comment) and _may_be_data(loose_cells(comment)):
            name = plain_name(self.header.cells[0]) if self.header else ""
            if name and REMARK.fullmatch(name) and not row and not comment[0].isspace():
                raise InputError(
                    f"line {number}: '{clipped(line)}' may be a comment, or a row whose {name} "
                    'starts so; put a space after the mark, or "quotes" round the cell'
                )
            left_out.append(number)
        return row

    def batches(
        self, keys: Sequence[str], meanings: Meanings, required: int, repeats: bool = False
    ) -> Iterator[Batch]:
        """The rows that are not empty, with a column for each of `keys`.

        `meanings` has the key of each column, or None. The first keys are `required`. If the last
        `repeats`, it has all of its columns and those without a name, with spaces between.
        """
        single, width = keys[: len(keys) - repeats], len(meanings)
        if self.header:
            self._check_header(self.header, single, meanings, required)
        names = self.header.cells if self.header else meanings
        # Under a header, columns without a name at the front number the rows.
        front = next(at for at, name in enumerate(names) if name or not self.header)
        others = [
            at
            for at in range(front, width + 1)
            if at == width or not names[at] or (repeats and meanings[at] == keys[-1])
        ]
        for first, rows in self._blocks():
            lines = list(compress(count(first), map(any, rows)))
            rows = list(filter(any, rows))
            if max(map(len, rows), default=0) > width:
                rows = [[*row[:width], " ".join(row[width:])] for row in rows]
            columns = [[*map(str.strip, x)] for x in zip_longest(*rows, fillvalue="")]
            columns += [[""] * len(rows)] * (width + 1 - len(columns))
            cells = {
                x: columns[meanings.index(x)] if x in meanings else [""] * len(rows) for x in single
            }
            rest = [*map(" ".join, zip(*(columns[at] for at in others), strict=True))]
            if repeats:
                cells[keys[-1]] = rest
            elif "".join(rest).strip():
                line, stray = next(x for x in zip(lines, rest, strict=True) if x[1].strip())
                raise InputError(
                    f"line {line}: '{clipped(stray)}' is in no known column; remove it, or name "
                    f"all columns in a header, from {', '.join(keys)}"
                )
            yield Batch(lines, cells)

    def parsed(
        self,
        parse: Callable[..., Value],
        keys: Sequence[str],
        meanings: Meanings,
        required: int,
        repeats: bool = False,
    ) -> Iterator[tuple[int, Value]]:
        """Each row's line, and what `parse` makes of its cells in `batches`."""
        for batch in self.batches(keys, meanings, required, repeats):
            yield from zip(batch.lines, batch.parsed(parse, *keys), strict=True)

    def meanings(self, patterns: Mapping[str, re.Pattern[str]], order: int) -> list[str | None]:
        """The key of each column: by its name, or without a header the first `order` in turn."""
        if self.header:
            return [column_meaning(plain_name(name), patterns) for name in self.header.cells]
        rows = [x.cells for x in self.top if x.number >= self.start and not x.is_comment]
        margin = min(len(list(takewhile(lambda cell: not cell, cells))) for cells in rows)
        return [*[None] * margin, *list(patterns)[:order]]

    def _check_header(
        self, header: Line, keys: Sequence[str], meanings: Meanings, required: int
    ) -> None:
        unknown = [
            f"'{clipped(name)}'"
            for name, meaning in zip(header.cells, meanings, strict=True)
            if not meaning and not REMARK.fullmatch(plain_name(name))
        ]
        place, known = f"line {header.number}", f"the columns are {', '.join(keys)}"
        for at, key in enumerate(keys):
            if meanings.count(key) > 1:
                raise InputError(f"{place}: several columns are named as {key}; keep one")
            if at < required and key not in meanings:
                cause = f"the column {unknown[0]} is not understood, and " if unknown else ""
                raise InputError(
                    f"{place}: {cause}there is no column {key}; {known} (a title starts with #)"
                )
        if unknown:
            listed = ", ".join(unknown[:20])
            self.file.notes.append(f"{place}: left out, as it is not known: {listed}; {known}")


def read_table(file: TextFile, is_known: Callable[[str], object], wanted: str) -> Table:
    """Find the header, if there is one, and the first row.

    `is_known` tells the `plain_name` of a column, and `wanted` says what a row should be.
    """
    top = _top(file)
    lines = [line for line in top if not line.is_comment]
    above = list(takewhile(lambda x: x.is_comment or not _is_surely_data(x), top))
    width = max((len(line.cells) for line in top[len(above) :] if not line.is_comment), default=0)
    headers = [line for line in above if _names_columns(line, width, is_known)]
    header = max(headers, key=lambda x: (not x.is_comment, x.number), default=None)
    if header and not header.is_comment:
        first = next((x for x in lines if x.number > header.number), None)
    elif first := next(filter(_is_likely_data, lines), None):
        for last in [x for x in lines if x.number < first.number][-1:]:
            fits = len(last.numbers) > 1 and len(last.trimmed) == len(first.trimmed)
            if not header and (fits or _has_three_names(last, is_known)):
                header = last  # perhaps of unknown names, for the reader to judge
    if not first:
        where = " near its top" * (len(file.text) > MAX_TITLE_CHARACTERS)
        raise InputError(f"it has no rows{where}; write {wanted}")
    for line in [] if header else [x for x in above if x.number < first.number]:
        if _has_three_names(line, is_known):
            file.notes.append(
                f"line {line.number}: it is taken for a title, and the columns to be in their "
                "usual order; if it names them, leave only the names on it"
            )
    return Table(file, top, header, first.number)


def _top(file: TextFile) -> list[Line]:
    top, size = [], 0
    for number, text in file.lines():
        row, comment = _cut(text, has_text=not _DIGIT.search(text.partition("#")[0]))
        cells = loose_cells(row or re.sub(r"^[#%/\s]*+(\w+ ?[:=] )?", "", comment))
        if any(cells):
            top.append(Line(number, cells, not row, bool(_MARK.search(row))))
        if size > MAX_TITLE_CHARACTERS:
            break
        size += len(text) + 1
    return top


def _cut(line: str, has_text: bool) -> tuple[str, str]:
    """A line's row, and what follows its comment mark."""
    if mark := _COMMENT_LINE.match(line):
        return "", line[mark.end() :]
    if "#" not in line:
        return line, ""
    end = found.end() if (found := _UNCOMMENTED.match(line)) else 0
    if has_text and (row := line[:end].strip()) and (_MARK.search(row) or len(row.split()) < 3):
        end = next(_COMMENT_AFTER_TEXT.finditer(line)).start()
    return (line[:end].rstrip(), line[end + 1 :]) if end < len(line) else (line, "")


def _split(text: str, first: int) -> list[list[str]]:
    """The cells of each line."""
    reader = csv.reader(io.StringIO(with_commas(text + "\n")), skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        line = first + reader.line_num - 1
        raise InputError(f"line {line}: it is not a row of a table ({error}); mend it") from None
    if len(rows) < reader.line_num:
        line = next(at for at, row in enumerate(rows, first) if "\n" in "".join(row))
        raise InputError(f"line {line}: a quote is not closed on it; close it")
    return rows


def _is_surely_data(line: Line) -> bool:
    numbers = line.numbers
    return sum(numbers) >= 2 and 2 * sum(numbers) > len(numbers)


def _is_likely_data(line: Line) -> bool:
    """It is lenient, so that a faulty first row is refused, and not taken for a title."""
    numbers = line.numbers
    return sum(numbers) >= min(2, len(numbers) / 2) or numbers[0] or _may_be_data(line.cells)


def _may_be_data(cells: list[str]) -> bool:
    """Whether two cells side by side are numbers, or names with a number."""
    return any(map(all, pairwise(_DATUM.fullmatch(cell) for cell in cells if cell)))


def _names_columns(line: Line, width: int, is_known: Callable[[str], object]) -> bool:
    """A sentence may have known words too, but it seldom starts with two, or fits the rows."""
    known = [bool(is_known(plain_name(cell))) for cell in line.cells if cell]
    fits = line.has_marks or all(known[:2]) or len(line.cells) == width
    return sum(known) >= 2 and fits and not any(line.numbers)


def _has_three_names(line: Line, is_known: Callable[[str], object]) -> bool:
    """Whether they stand side by side, other than as in "from source to destination"."""
    known = [x not in ("from", "to") and is_known(x) for x in map(plain_name, line.cells)]
    return any(all(known[at : at + 3]) for at in range(len(known) - 2))


def plain_name(name: str) -> str:
    """A column's name in lower case, without punctuation or spaces."""
    return re.sub(r"[\W_]", "", name.lower().replace("%", "percent"))


def column_meaning(name: str, patterns: Mapping[str, re.Pattern[str]]) -> str | None:
    """The key of the first pattern that matches a column's `plain_name`."""
    return next((key for key, pattern in patterns.items() if pattern.fullmatch(name)), None)


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)]


def decimal(cell: str) -> float | None:
    """A number with a decimal point or a decimal comma."""
    return as_number(cell.replace(",", "."))
