"""Taking a customer out of tables, text and databases. Each file changes whole or not at all."""

import csv
import html
import json
import mmap
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import IO

import pyarrow.compute as pc
import pyarrow.parquet as pq

from metersift.store.files import rewriting

MARK = "[erased]"
# A shorter word, such as the id 120, also stands in text and tables as a plain number.
DISTINCTIVE_LETTERS = 6
_BATCH_ROWS = 32_768
_PROSE_COLUMNS = ("message", "description", "data", "parameters", "payload")


@dataclass(frozen=True)
class Traces:
    """The words by which a customer can be recognised: the id, and a name, address or meter."""

    customer_id: str
    others: frozenset[str] = frozenset()

    @cached_property
    def distinctive(self) -> list[str]:
        """As they are written in plain text, JSON and HTML."""
        words = {
            each for each in (self.customer_id, *self.others) if len(each) >= DISTINCTIVE_LETTERS
        }
        spellings = (str, html.escape, lambda word: json.dumps(word)[1:-1])
        return sorted({spelt(word) for word in words for spelt in spellings}, key=len, reverse=True)

    def redacted(self, text: str, is_prose: bool = False) -> str:
        """Only in prose is a short id replaced: elsewhere it may be a number that must stay."""
        words = [*self.distinctive, *([self.customer_id] if is_prose else [])]
        return _whole_words(words).sub(MARK, text) if words else text

    def redacted_page(self, page: str) -> str:
        """In a page, a short id is replaced where it is all that a cell or a string holds."""
        alone = re.escape(html.escape(self.customer_id))
        return self.redacted(re.sub(rf'(?<=>){alone}(?=<)|(?<=[\[,:]"){alone}(?=")', MARK, page))


def _whole_words(words: Iterable[str]) -> re.Pattern[str]:
    """Not a stretch of a longer number, date, or name such as 000002-038e."""
    choices = "|".join(map(re.escape, words))
    return re.compile(rf"(?<![^\W_])(?<!\d[.,:-])(?:{choices})(?![^\W_]|[.,:-][0-9a-f]+\b)")


def drop_from_parquet(path: Path, customer_id: str) -> int:
    """Gives the number of rows dropped."""
    if "customer_id" not in pq.read_schema(path).names:
        return 0
    is_theirs = pc.equal(
        pq.read_table(path, columns=["customer_id"])[0].cast("string"), customer_id
    )
    if count := pc.sum(is_theirs).as_py() or 0:
        is_kept, start = pc.invert(is_theirs.fill_null(False)), 0
        with (
            rewriting(path) as draft,
            pq.ParquetFile(path) as source,
            pq.ParquetWriter(draft, source.schema_arrow, write_page_checksum=True) as writer,
        ):
            for batch in source.iter_batches(_BATCH_ROWS):
                writer.write(batch.filter(is_kept.slice(start, len(batch)).combine_chunks()))
                start += len(batch)
    return count


def drop_from_csv(path: Path, traces: Traces) -> int:
    count = sum(is_theirs for _, is_theirs in _csv_rows(path, traces))
    if count:
        with rewriting(path) as draft, _as_text(draft, "w") as file:
            others = (row for row, is_theirs in _csv_rows(path, traces) if not is_theirs)
            csv.writer(file, lineterminator="\n").writerows(others)
    return count


def is_in_csv(path: Path, traces: Traces) -> bool:
    return any(is_theirs for _, is_theirs in _csv_rows(path, traces))


def _as_text(path: Path, mode: str) -> IO[str]:
    return path.open(mode, encoding="utf-8", errors="surrogateescape", newline="")


def _csv_rows(path: Path, traces: Traces) -> Iterator[tuple[list[str], bool]]:
    """Each row, and whether it is the customer's. Bad rows keep their export's own columns."""
    with _as_text(path, "r") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        yield header, False
        is_id_column = [bool(re.fullmatch(r"\ufeff?customer_id|\d+: .*", name)) for name in header]
        for row in rows:
            cells = {cell.strip() for cell in compress(row, is_id_column)}
            # A line that could not be split has all its values in one cell.
            cells.update(*(re.split(r"[;,|\t]", cell) for cell in list(cells)))
            yield row, traces.customer_id in cells or f"'{traces.customer_id}" in cells


def redact_file(path: Path, redact: Callable[[str], str]) -> bool:
    text = path.read_bytes().decode(errors="surrogateescape")
    if (changed := redact(text)) == text:
        return False
    with rewriting(path) as draft:
        draft.write_bytes(changed.encode(errors="surrogateescape"))
    return True


def redacted_json(text: str, traces: Traces) -> str:
    """Only strings change, so that a number which looks like the id stays a number."""
    return re.sub(r'"(?:[^"\\]|\\.)*"', lambda string: traces.redacted(string[0], True), text)


def redact_database(path: Path, traces: Traces) -> int:
    """Every text of a SQLite database, whatever its tables, and its free pages and log."""

    def redacted(value: str, column: str) -> str:
        if column not in _PROSE_COLUMNS:
            return traces.redacted(value)
        return redacted_json(value, traces) if value[:1] in '{["' else traces.redacted(value, True)

    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.create_function("redacted", 2, redacted, deterministic=True)
        columns = database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND NOT c.pk"
        ).fetchall()
        with database:
            for table, column in columns:
                new_value = f'redacted("{column}", :column)'
                database.execute(
                    f'UPDATE "{table}" SET "{column}" = {new_value} WHERE typeof("{column}") = '
                    f"'text' AND \"{column}\" != {new_value}",
                    {"column": column},
                )
        changed = database.total_changes
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return changed


def mentions(path: Path, traces: Traces) -> bool:
    """Whether the file's bytes hold the id, if that is long enough to tell."""
    if traces.customer_id not in traces.distinctive or not path.stat().st_size:
        return False
    whole_id = rb"(?<![0-9A-Za-z.])" + re.escape(traces.customer_id.encode()) + rb"(?![0-9A-Za-z-])"
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(traces.customer_id.encode()) >= 0 and bool(re.search(whole_id, content))
