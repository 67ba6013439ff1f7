"""Examples to learn from, with the inputs that raise the leak alarm left out."""

from collections.abc import Sequence
from dataclasses import replace

from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.leaks import Leak, input_leaks
from metersift.findings.training import LEAK_LEFT_OUT
from metersift.modelling.training_rows import trainable
from metersift.pipelines.job import Job, log
from metersift.pipelines.train.examples import build_examples, load_examples
from metersift.sources.words import plain


def examples_without_leaks(
    job: Job, until: Month | None, functions: Sequence[str] = ()
) -> tuple[Examples, list[Leak]]:
    """`build_examples`, and the leaks that were left out of them."""
    examples = job.step(build_examples, job, until, functions)
    return job.step(leave_out_leaks, job, examples, until)


def leave_out_leaks(
    job: Job, examples: Examples, until: Month | None
) -> tuple[Examples, list[Leak]]:
    """Other inputs come of a leaking column, such as peers of the zone, so all are made again."""
    left_out: list[Leak] = []
    while leaks := _to_leave_out(job, examples):
        exclude = sorted({*examples.spec.exclude, *(leak.column for leak in leaks)})
        spec = replace(examples.spec, exclude=tuple(exclude))
        examples = load_examples(job.dataset, spec, until, job.settings, job.run)
        left_out += leaks
    for note in notes_on(left_out):
        log.warning("%s", note)
    return examples, left_out


def _to_leave_out(job: Job, examples: Examples) -> list[Leak]:
    rows, _ = trainable(examples, job.settings)
    kept = (plain(name).replace(" ", "_") for name in job.settings.train.keep_leaks)
    settled = {*examples.spec.exclude, *kept}
    return [leak for leak in input_leaks(rows) if leak.column not in settled]


def notes_on(left_out: Sequence[Leak]) -> list[str]:
    """Each leak's evidence, and then what was done about it."""
    columns = dict.fromkeys(leak.column for leak in left_out)
    return [*map(str, left_out), *(str(LEAK_LEFT_OUT(name=name)) for name in columns)]
