"""`job_flow`: a Prefect flow with a telling name, one last message, and alerts if it is cut off."""

from collections.abc import Callable
from functools import wraps
from traceback import format_tb
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, get_client, get_run_logger
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from metersift.common.errors import DataRefusedError, MetersiftError, without_private
from metersift.pipelines.erase.discretion import discreet_error, marked_condition
from metersift.tasks.console import run_name, start_headlines
from metersift.tasks.failures import report_interruption
from metersift.tasks.job import is_deployed

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

# A refused file's remedies name the command's options. These are the same things in Prefect's form.
_IN_THE_FORM = {
    "--override": "give each code in 'accept_findings', and why in 'reason'",
    "--option": "give --option KEY=VALUE in 'overrides' as sources.NAME.KEY=VALUE",
    "--column": "give --column OURS=THEIRS in 'overrides' as sources.NAME.columns.OURS=THEIRS",
    "--sheet": "give --sheet SHEET in 'overrides' as sources.NAME.sheet=SHEET",
    "--where": "give --where COLUMN=VALUE in 'overrides' as sources.NAME.where=[COLUMN=VALUE]",
}


class _DiscreetFlow(Flow[Parameters, Value]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect keeps of a run's parameters. The function still gets them whole."""
        return super().serialize_parameters(_discreet(parameters))


def _discreet(parameters: dict[str, Any]) -> dict[str, Any]:
    where = [without_private(marked_condition(each)) for each in parameters.get("where") or ()]
    return parameters | {"where": where} if where else parameters


def job_flow(function: Callable[Parameters, Value]) -> Flow[Parameters, Value]:
    """Callers still get the function's result or its error: Prefect unwraps the state."""

    @wraps(function)
    def with_last_message(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        headlines = start_headlines()
        try:
            # What was typed into Prefect's form is stored before the run starts.
            if is_deployed() and (shown := _discreet(flow_run.parameters)) != flow_run.parameters:
                with get_client(sync_client=True) as client:
                    client.update_flow_run(flow_run.id, parameters=shown)
            result = function(*args, **kwargs)
            return Completed(message=" ".join(headlines) or None, data=result)
        except Exception as error:
            message = f"{discreet_error(error)} {_from_the_form(error)}".strip()
            where = [] if isinstance(error, MetersiftError) else format_tb(error.__traceback__)
            get_run_logger().error("%s", "\n".join([message, *where]))
            return Failed(message=message, data=error)
        finally:
            # The UI stops asking for logs once it sees the final state, so they must go first.
            APILogHandler().flush()

    return _DiscreetFlow(
        with_last_message,
        flow_run_name=run_name,
        on_crashed=[report_interruption],
        on_cancellation=[report_interruption],
        persist_result=False,
    )


def _from_the_form(error: Exception) -> str:
    steps = [step for option, step in _IN_THE_FORM.items() if option in str(error)]
    if not (steps and is_deployed() and isinstance(error, DataRefusedError)):
        return ""
    advice = f"From Prefect, start a custom run and {'; '.join(steps)}."
    if "sources.NAME" in advice:
        advice += " NAME is the file's source; for a new one, add sources.NAME.files=FILE."
    return advice
