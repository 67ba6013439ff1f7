from xml.etree import ElementTree

import numpy as np
import pytest

from metersift.reports.training import grid_heat_map, ranking_curves
from metersift.svm.machine import Candidate
from metersift.svm.tuning import Trial


def trial(C, gamma, value, share=1.0):
    return Trial(Candidate(C=C, gamma=gamma), {"roc_auc": np.array([value])}, share)


def texts_of(svg):
    return {text.text: text for text in svg.findall(".//{*}text")}


def test_the_heat_map_outlines_the_best_on_all_rows_and_shows_each_pairs_fullest_trial():
    on_a_quarter = [trial(1, 0.5, 0.99, 0.25), trial(8, 0.5, 0.6, 0.25)]
    trials = [trial(8, 0.5, 0.7), trial(8, 2, 0.8), *on_a_quarter]
    svg = ElementTree.fromstring(grid_heat_map(trials, "roc_auc"))
    texts, box = texts_of(svg), svg.find("{*}rect[@id='best']").attrib
    assert {"0.990", "0.700", "0.800"} <= set(texts)
    assert {"1", "8", "0.5", "2"} <= set(texts), "Each C and gamma is on its axis."
    assert "0.600" not in texts
    for along, size in (("x", "width"), ("y", "height")):
        assert 0 < float(texts["0.800"].get(along)) - float(box[along]) < float(box[size])


def test_a_kernel_without_gamma_and_with_equal_trials_has_a_heat_map():
    drawn = grid_heat_map([trial(1, None, 0.5), trial(2, None, 0.5)], "roc_auc")
    assert "auto" in texts_of(ElementTree.fromstring(drawn))
    assert b"nan" not in drawn


@pytest.mark.parametrize("width", [390, 1280])
def test_the_held_out_curves_are_a_page_with_a_line_for_each_ranking(open_page, tmp_path, width):
    score = np.linspace(1, 0, 200)
    scores = {"model": score, "random": np.zeros(200)}
    (tmp_path / "page.html").write_text(ranking_curves(score > 0.9, scores, score), "utf-8")
    page = open_page(tmp_path / "page.html", width)
    roc = page.locator("section", has_text="ROC")
    assert roc.locator(".legend span").all_inner_texts() == ["The model", "Random visits"]
    perfect, chance = (line.get_attribute("d") for line in roc.locator(".line").all())
    assert perfect.startswith("M0 0h0")
    assert "L24 500L" in chance
    assert page.evaluate("document.documentElement.scrollWidth") == width
