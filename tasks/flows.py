"""`job_flow`: a Prefect flow with a telling name, one last message, and alerts if it is cut off."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, get_client, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from metersift.common.errors import MetersiftError
from metersift.tasks.console import as_outermost
from metersift.tasks.failures import report_interruption
from metersift.tasks.job import is_deployed

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

_NOT_IN_NAMES = ("workspace", "reason", "out")
# Remedies name the command's options. These are the same things in Prefect's form.
_IN_THE_FORM = {
    "--override": "give each code in 'override', and why in 'reason'",
    "--option": "give --option KEY=VALUE in 'overrides' as sources.NAME.KEY=VALUE",
    "--column": "give --column OURS=THEIRS in 'overrides' as sources.NAME.columns.OURS=THEIRS",
    "--sheet": "give --sheet SHEET in 'overrides' as sources.NAME.sheet=SHEET",
    "--where": "give --where COLUMN=VALUE in 'overrides' as sources.NAME.where=[COLUMN=VALUE]",
    "--set": "give each --set in 'overrides'",
}


def job_flow(function: Callable[Parameters, Value]) -> Flow[Parameters, Value]:
    """Callers still get the function's result or its error: Prefect unwraps the state."""

    @wraps(function)
    def with_last_words(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        with as_outermost() as outermost:
            try:
                result = function(*args, **kwargs)
            except MetersiftError as error:
                message = f"{error} {_from_the_form(error)}".strip()
                if outermost:
                    get_run_logger().error("%s", message)
                return Failed(message=message, data=error)
        headlines = outermost.headlines if outermost else []
        return Completed(message=" ".join(headlines) or None, data=result)

    return flow(
        flow_run_name=_name_from_parameters,
        on_crashed=[report_interruption],
        on_cancellation=[report_interruption],
        persist_result=False,
    )(with_last_words)


def name_run(*subjects: object) -> None:
    """For a run that learns only under way what it is for."""
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, _name_from_parameters(*subjects))


def _name_from_parameters(*subjects: object) -> str:
    """Such as 'monthly 2025-06 retrain (2025-07-05 06:00 UTC)'."""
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


def _from_the_form(error: MetersiftError) -> str:
    steps = [step for option, step in _IN_THE_FORM.items() if option in str(error)]
    if not (steps and is_deployed()):
        return ""
    advice = f"From Prefect, start a custom run and {'; '.join(steps)}."
    if "sources.NAME" in advice:
        advice += " NAME is the file's source; for a new one, add sources.NAME.files=FILE."
    return advice
