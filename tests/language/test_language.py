import pytest

from metersift.common.errors import UsageError
from metersift.language import Language
from metersift.settings import load_settings


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("en", ["0 stops", "1 stop", "1,205 stops", "1,000,000 stops"]),
        ("es", ["0 paradas", "1 parada", "1\xa0205 paradas", "1\xa0000\xa0000 paradas"]),
        ("es-MX", ["0 paradas", "1 parada", "1,205 paradas", "1,000,000 paradas"]),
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


@pytest.mark.parametrize(
    ("written", "thousands", "fraction"),
    [
        ("es", "978\xa0100", "9,7810"),
        ("es_MX", "978,100", "9.781"),
        ("es-pe", "978,100", "9.781"),
        ("es_ES", "978.100", "9,781"),
        ("en_IN", "9,78,100", "9.781"),
    ],
)
def test_numbers_follow_the_country_or_else_cannot_be_misread(written, thousands, fraction):
    language = Language(load_settings(overrides=[f"language={written}"]).language)
    assert language.number(978100) == thousands
    assert language.number(9.7812, 3) == language.exact(9.781) == fraction


@pytest.mark.parametrize("written", ["fr", "fr_FR", "es_XX", "spanish"])
def test_an_unknown_language_or_country_is_refused(written):
    with pytest.raises(UsageError, match="such as es_MX"):
        load_settings(overrides=[f"language={written}"])
