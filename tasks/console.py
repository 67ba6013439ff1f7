"""What the operator sees in Prefect, gathered on the run that they started."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import UUID

from prefect.artifacts import MarkdownArtifact
from prefect.runtime import flow_run

from metersift.common.errors import MetersiftError, explained


@dataclass(frozen=True)
class OutermostRun:
    id: UUID
    headlines: list[str] = field(default_factory=list)


_outermost: ContextVar[OutermostRun | None] = ContextVar("outermost run", default=None)


@contextmanager
def as_outermost() -> Iterator[OutermostRun | None]:
    """Makes the current flow run the one that gathers everything. In a subflow, yields None."""
    if _outermost.get():
        yield None
        return
    run = OutermostRun(UUID(flow_run.id))
    token = _outermost.set(run)
    try:
        yield run
    finally:
        _outermost.reset(token)


def show(key: str, markdown: str) -> None:
    """An artifact. Its first line is also what its card says."""
    run = _outermost.get()
    first_line, _, _ = markdown.strip().partition("\n")
    run_id = run.id if run else None
    MarkdownArtifact(
        key=key, markdown=markdown, description=first_line, flow_run_id=run_id
    ).create()


def tell(line: str) -> None:
    """A line for Prefect and not for the terminal. Prefect makes a link of any address in it."""
    run = _outermost.get()
    run_id = run.id if run else flow_run.id
    logging.getLogger("prefect.flow_runs").info(
        "%s", line, extra={"flow_run_id": run_id, "flow_run_name": flow_run.name}
    )


def headline(sentence: str) -> None:
    """Adds to the message that the run ends with."""
    if run := _outermost.get():
        run.headlines.append(sentence)


def _to_outermost(record: logging.LogRecord) -> bool:
    if run := _outermost.get():
        record.flow_run_id = run.id
    return True


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect repeats an error at each task and flow that it leaves. The run's end says it once."""
    mentioned = [*(record.exc_info or ()), *(record.args or ())]
    errors = [explained(each) for each in mentioned if isinstance(each, Exception)]
    is_expected = any(isinstance(error, MetersiftError) for error in errors)
    return not is_expected and not str(record.msg).startswith("Finished in state")


logging.getLogger("metersift").addFilter(_to_outermost)
logging.getLogger("prefect.flow_runs").addFilter(_is_news)
logging.getLogger("prefect.task_runs").addFilter(_is_news)
