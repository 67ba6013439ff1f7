"""Examples to learn from, with what raises the leak alarm left out."""

from collections.abc import Sequence
from dataclasses import replace

from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.leaks import Leak, input_leaks
from metersift.features.columns import ATTRIBUTE
from metersift.findings import Kind
from metersift.findings import training as kinds
from metersift.modelling.training_rows import trainable
from metersift.pipelines.job import Job, log
from metersift.pipelines.train.examples import build_examples, load_examples
from metersift.sources.words import plain


def examples_without_leaks(
    job: Job, until: Month | None, functions: Sequence[str] = ()
) -> tuple[Examples, list[Leak]]:
    """`build_examples`, and the leaks that were left out, each followed by a note of how."""
    examples = job.step(build_examples, job, until, functions)
    return job.step(leave_out_leaks, job, examples, until)


def leave_out_leaks(
    job: Job, examples: Examples, until: Month | None
) -> tuple[Examples, list[Leak]]:
    """A column that leaks is excluded, and all inputs are made again, since some come of it."""
    left_out: list[Leak] = []
    while True:
        examples, blanks = _without_blanks(job, examples)
        if not (leaks := _alarms(job, examples)):
            break
        exclude = sorted({*examples.spec.exclude, *(leak.column for leak in leaks)})
        spec = replace(examples.spec, exclude=tuple(exclude))
        examples = load_examples(job.dataset, spec, until, job.settings, job.run)
        left_out += _with_note(leaks, kinds.LEAK_LEFT_OUT)
    for each in blanks + left_out:
        log.warning("%s", each)
    return examples, blanks + left_out


def _without_blanks(job: Job, examples: Examples) -> tuple[Examples, list[Leak]]:
    """Where only a column's blanks leak, their visits go and its values are still learned from.

    That is not done at the cost of most of the frauds.
    """
    code = kinds.LEAK_MISSING_ATTRIBUTE.code
    leaks = [leak for leak in _alarms(job, examples) if leak.code == code]
    values = examples.inputs[[ATTRIBUTE + leak.column for leak in leaks]]
    is_blank = (values == "").any(axis=1).to_numpy(bool)
    if not leaks or is_blank[examples.is_fraud].mean() > 0.5:
        return examples, []
    return examples[~is_blank], _with_note(leaks, kinds.BLANKS_LEFT_OUT, visits=is_blank.sum())


def _alarms(job: Job, examples: Examples) -> list[Leak]:
    """But for the columns that are kept on purpose."""
    rows, _ = trainable(examples, job.settings)
    kept = (plain(name).replace(" ", "_") for name in job.settings.train.keep_leaks)
    settled = {*examples.spec.exclude, *kept}
    return [leak for leak in input_leaks(rows) if leak.column not in settled]


def _with_note(leaks: list[Leak], note: Kind, **values: object) -> list[Leak]:
    names = ", ".join(dict.fromkeys(leak.column for leak in leaks))
    return [*leaks, Leak.of(note(names=names, **values))]
