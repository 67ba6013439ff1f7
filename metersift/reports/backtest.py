"""A backtest as a page, as metrics.json, and in a few sentences."""

import json
from dataclasses import asdict

import pandas as pd

from metersift.evaluation.metrics import AucLead
from metersift.evaluation.scorecard import OWN_LIST, ListComparison, Scorecard, Summary, scores_in
from metersift.language import Language
from metersift.modelling.backtest import Backtest
from metersift.reports.pages import render
from metersift.reports.training import RANKINGS, ranking_charts


def metrics_json(backtest: Backtest) -> str:
    card = backtest.card
    document: dict[str, object] = {
        "recipe": backtest.recipe,
        "from": str(backtest.first),
        "to": str(backtest.last),
        "refit": backtest.refit,
        "capacity": card.capacity,
    }
    document |= {name: _flat(summary) for name, summary in card.populations.items()}
    for key, slices in card.slices.items():
        document[f"by_{key}"] = {name: _flat(summary) for name, summary in slices.items()}
    document["contests"] = card.contests
    if card.duel:
        as_a_ranking = card.populations["all"].rankings[OWN_LIST]
        document[OWN_LIST] = {"file": backtest.against, **as_a_ranking, **vars(card.duel)}
    return json.dumps(document, indent=1, default=asdict)


def _flat(summary: Summary) -> dict[str, object]:
    return {"inspections": summary.inspections, "frauds": summary.frauds, **summary.rankings}


def shown_populations(card: Scorecard) -> dict[str, Summary]:
    """The summaries by population: everyone, and those with a zone if they are fewer."""
    everyone = card.populations["all"].inspections
    return {
        name: summary
        for name, summary in card.populations.items()
        if name == "all" or summary.inspections < everyone
    }


def verdicts(card: Scorecard, language: Language) -> list[str]:
    """Who won, in sentences: against the utility's own list, then in each population."""
    sentences = [_duel_in_words(card.duel, language)] if card.duel else []
    for population in shown_populations(card):
        if population in card.contests:
            verdict = _contest_in_words(card.contests[population], language)
            if population == "located":
                verdict = language.say("Customers with a zone") + f": {verdict}"
            sentences.append(verdict)
    return sentences


def _contest_in_words(contest: AucLead, language: Language) -> str:
    lead = contest.lead
    found = language.say(
        "Best by ROC AUC: {first}, ahead of {second} by {lead} ({low} to {high}).",
        first=language.say(RANKINGS[contest.first][0]).lower(),
        second=language.say(RANKINGS[contest.second][0]).lower(),
        lead=language.number(lead.value, 3),
        low=language.number(lead.low, 3),
        high=language.number(lead.high, 3),
    )
    if lead.is_beyond_noise:
        return f"{found} " + language.say("That is beyond noise.")
    return f"{found} " + language.say("That is within noise.")


def _duel_in_words(duel: ListComparison, language: Language) -> str:
    model, own_list = duel.model["hit_rate"], duel.own_list["hit_rate"]
    difference = duel.difference["hit_rate"]
    if not (model and own_list and difference):
        return language.say("The inspections are too few to judge your list.")
    found = language.say(
        "In {visits} visits each, the model finds fraud in {model} and your list in {own_list}: "
        "a difference of {points} points ({low} to {high}).",
        visits=language.number(duel.visits),
        model=language.percent(model.value, 1),
        own_list=language.percent(own_list.value, 1),
        points=language.number(100 * difference.value, 1),
        low=language.number(100 * difference.low, 1),
        high=language.number(100 * difference.high, 1),
    )
    if not difference.is_beyond_noise:
        return f"{found} " + language.say("That is within noise.")
    if difference.value > 0:
        return f"{found} " + language.say("The model beats your list, beyond chance.")
    return f"{found} " + language.say("Your list beats the model, beyond chance.")


def backtest_report(backtest: Backtest, predictions: pd.DataFrame, language: Language) -> str:
    """The backtest's page. `predictions` has each inspection's outcome, scores and probability."""
    is_fraud, charts = (predictions["outcome"] == "fraud").to_numpy(), {}
    if is_fraud.any() and not is_fraud.all():
        probability = predictions["probability"].to_numpy()
        charts = ranking_charts(is_fraud, scores_in(predictions), probability, language)
    return render(
        "backtest.html",
        language,
        backtest=backtest,
        card=backtest.card,
        populations=shown_populations(backtest.card),
        verdicts=verdicts(backtest.card, language),
        titles={name: language.say(title) for name, (title, _) in RANKINGS.items()},
        charts=charts,
    )
