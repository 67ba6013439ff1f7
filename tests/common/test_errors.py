"""No error carries a customer's data past the terminal."""

import ast
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import metersift
from metersift.common.errors import MetersiftError, UsageError, private
from metersift.pipelines.erase.discretion import discreet_error
from metersift.settings.sources import Source
from metersift.sources.own_list import read_own_list

# The code that has customers' cells in hand, and what its messages may say without `private`.
WITH_CELLS = ("sources", "quality", "pipelines/ingest", "consumption", "features")
HARMLESS = {
    *("path.name", "file", "member.filename", "sheets", "sheet.name", "header"),  # Of files.
    "delivery.id",
    *("name", "source", "self.source", "source.new_by", "source.unit", "code", "ours", "wanted"),
    *("stated", "encoding", "condition", "self.url.drivername"),  # Of settings and options.
    *("noun", "what", "remedy", "error.cause", "type(error).__name__"),  # Our own words.
    *("opened_on", "line", "unread.index[0]", "rows", "limit", "member.compress_type"),  # Numbers.
    "held",  # Made private on the line before.
    *("cause", "self._words_of(error)"),  # Of importing and connecting, when no row is in hand.
}
HARMLESS_STARTS = ("private(", "len(", "setting(", "limits.", "self.limits.", "', '.join(", "' and")


def test_every_blank_in_an_error_about_cells_is_private_or_known_to_be_harmless():
    root = Path(metersift.__file__).parent
    blanks = {
        (path.name, ast.unparse(blank.value))
        for place in WITH_CELLS
        for path in (root / place).rglob("*.py")
        for call in ast.walk(ast.parse(path.read_text()))
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("Error")
        for blank in ast.walk(call)
        if isinstance(blank, ast.FormattedValue)
    }
    assert ("export.py", "private(error)") in blanks
    unknown = [x for x in blanks if x[1] not in HARMLESS and not x[1].startswith(HARMLESS_STARTS)]
    assert unknown == []


@given(st.text("«»'a\n"))
def test_private_text_stays_out_whatever_it_holds_and_wherever_the_error_goes(text):
    first = UsageError(f"It has {private(text)} there.", "Mend it.")
    passed_on = pickle.loads(pickle.dumps(MetersiftError(f"a.csv: {first.cause}", first.remedy)))
    assert discreet_error(passed_on) == "a.csv: It has (not shown) there. Mend it."


def test_a_setting_is_shown_whole():
    error = UsageError("'queue.capacity' sets nothing.", "Write it as key=value.")
    assert discreet_error(error) == str(error)


@pytest.mark.parametrize(
    ("content", "source"),
    [
        ("customer_id,rank\n1,Quillon\n", Source()),
        ("customer_id,active\n1,Quillon\n", Source()),
        ("Quillon,Wombat Way\nBell,Elm Street\n", Source()),
        ("Quillon,Wombat Way\nBell,Elm Street\n", Source(columns={"customer_id": "account"})),
    ],
)
def test_a_refused_list_shows_its_cells_in_the_terminal_alone(tmp_path, settings, content, source):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(MetersiftError, match="Quillon") as refusal:
        read_own_list(tmp_path / "list.csv", source, settings.limits)
    told = discreet_error(refusal.value)
    assert told.startswith("list.csv")
    assert "Quillon" not in told
