"""One table, written in random dialects, always reads back the same."""

import gzip
import io
import random

import pytest

from tests.tables.reading import read

NOTES = ["plain", "two words", 'say "hi"', "a,b;c|d\te", "line\nbreak", "two\r\n\r\nbreaks", "café très"]
SPELLINGS = [("radius_mean", "area_se"), ("Mean Radius", "SE Area"), ("radius.mean", "areaSe")]


class ShortReads(io.BytesIO):
    def __init__(self, data, rng):
        super().__init__(data)
        self._rng = rng

    def read(self, size):
        return super().read(min(size, self._rng.randint(1, 90)))


def made_up_rows(rng):
    def number():
        return rng.choice([None, rng.randint(-5000, 5000), round(rng.gauss(0, 50), 3), rng.gauss(0, 1e-6)])

    rows = [
        [f"{n:03}", number(), number(), rng.choice("BM"), rng.choice(NOTES)]
        for n in range(rng.randint(1, 90))
    ]
    rng.choice(rows)[1:3] = 0.5, 12.25
    for _ in range(len(rows) // 10):
        rows.insert(rng.randrange(len(rows)), [None] * 5)
    return rows


def written(rows, rng):
    """The file's bytes, their encoding if it has to be named, and the line on which each row starts."""
    separator, end = rng.choice(",;\t| "), rng.choice(["\n", "\r\n", "\r"])
    mark, quote_all, padding = rng.choice(".,"), rng.random() < 0.2, rng.choice(["", "", " ", "   "])
    missing = rng.choice(["NA", "NaN", "n/a", "?", "NA" if separator == " " else ""])
    order = rng.sample(range(5), 5)
    header_end, row_end = rng.choice(
        [("", ""), ("", ""), (separator, ""), (separator, separator), ("", separator)]
    )

    def cell(value):
        text = (
            missing if value is None else value if isinstance(value, str) else repr(value).replace(".", mark)
        )
        if quote_all or any(char in text for char in (separator, '"', "\n", "\t")):
            text = '"' + text.replace('"', '""') + '"'
        return rng.choice(["", padding]) + text + rng.choice(["", padding])

    text = rng.choice(
        ["", "", f"Export of the lab, week 3{end}{end}", f"By{separator}lab{end}# no edits{end}"]
    )
    header = ["ID", *rng.choice(SPELLINGS), "Label", "note"]
    text += separator.join(cell(header[at]) for at in order) + header_end + end
    lines = []
    for row in rows:
        text += rng.choice([end, "  " + end]) if rng.random() < 0.1 else ""
        lines.append(len(text.encode().splitlines()) + 1)
        empty = rng.choice(['""', '""' if separator == " " else ""])
        text += separator.join(cell(row[at]) if row[0] else empty for at in order) + row_end + end
    text = text.removesuffix(rng.choice(["", end]))
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
    data = text.encode(encoding)
    named = encoding if encoding in ("utf-16-le", "cp1252") else None
    return gzip.compress(data) if rng.random() < 0.2 else data, named, lines


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("seed", range(200))
def test_every_dialect_gives_the_same_table(seed):
    rng = random.Random(seed)
    rows = made_up_rows(rng)
    data, encoding, lines = written(rows, rng)
    table = read(
        ShortReads(data, rng), SPELLINGS[0], ["label", "note"], threads=rng.randint(1, 3), encoding=encoding
    )
    assert table.rows == [row[1:3] for row in rows]
    assert table.ids == [row[0] for row in rows]
    assert table.texts == {"label": [row[3] for row in rows], "note": [row[4] for row in rows]}
    assert table.lines == lines
