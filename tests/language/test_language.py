import pytest

from metersift.language import Language


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("en", ["0 stops", "1 stop", "1,205 stops", "1,000,000 stops"]),
        ("es", ["0 paradas", "1 parada", "1.205 paradas", "1.000.000 paradas"]),
        ("pt", ["0 paradas", "1 parada", "1.205 paradas", "1.000.000 paradas"]),
    ],
)
def test_a_count_takes_its_plural_in_the_language(code, expected):
    say_count = Language(code).say_count
    assert [say_count("{count} stop", "{count} stops", n) for n in (0, 1, 1205, 10**6)] == expected


def test_text_that_no_catalogue_holds_is_left_as_it_is():
    assert [Language("es").translate(text) for text in ("", "tip {0}")] == ["", "tip {0}"]


def test_a_price_keeps_all_its_decimals():
    assert [Language("es").exact(price) for price in (0.1275, 35.0)] == ["0,1275", "35"]
