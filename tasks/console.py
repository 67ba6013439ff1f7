"""What the operator sees of a run in Prefect: its name, pages, log and last message."""

import logging
from contextvars import ContextVar

from prefect import get_client, get_run_logger
from prefect.artifacts import MarkdownArtifact
from prefect.runtime import flow_run

from metersift.common.errors import MetersiftError, explained
from metersift.pipelines.job import Operator
from metersift.settings.operations import NotifySettings
from metersift.tasks.notifications import notify
from metersift.tasks.runners import StepFailedError

_headlines: ContextVar[list[str]] = ContextVar("headlines")
_NOT_IN_NAMES = ("workspace", "reason", "out")


class PrefectOperator(Operator):
    def __init__(self, recipients: NotifySettings) -> None:
        self._recipients = recipients

    def show(self, key: str, markdown: str) -> None:
        first_line, _, _ = markdown.strip().partition("\n")
        MarkdownArtifact(key=key, markdown=markdown, description=first_line).create()

    def tell(self, line: str) -> None:
        get_run_logger().info("%s", line)

    def headline(self, sentence: str) -> None:
        _headlines.get().append(sentence)

    def rename_run(self, subject: str) -> None:
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(flow_run.id, run_name(subject))

    def alert(self, subject: str, body: str) -> None:
        notify(self._recipients, subject, body)


def start_headlines() -> list[str]:
    """A list that gathers the sentences which the current run will end with."""
    _headlines.set([])
    return _headlines.get()


def run_name(*subjects: object) -> str:
    """From the run's parameters, such as 'monthly 2025-06 retrain (2025-07-05 06:00 UTC)'."""
    words = [flow_run.flow_name, *subjects]
    for name, value in flow_run.parameters.items():
        if not value or name in _NOT_IN_NAMES:
            continue
        if value is True:
            words.append(name)
        elif isinstance(value, str) or (isinstance(value, int) and name in ("month", "until")):
            words.append(value)
        elif isinstance(value, int):
            words.append(f"{name.replace('_', ' ')} {value}")
    return f"{' '.join(map(str, words))} ({flow_run.scheduled_start_time:%Y-%m-%d %H:%M} UTC)"


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect repeats an error at each task and flow that it leaves. The run's end says it once."""
    mentioned = [*(record.exc_info or ()), *(record.args or ())]
    errors = [explained(each) for each in mentioned if isinstance(each, Exception)]
    is_expected = any(isinstance(error, (MetersiftError, StepFailedError)) for error in errors)
    return not is_expected and not str(record.msg).startswith("Finished in state")


logging.getLogger("prefect.flow_runs").addFilter(_is_news)
logging.getLogger("prefect.task_runs").addFilter(_is_news)
