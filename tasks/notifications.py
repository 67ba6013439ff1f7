"""Messages for the operator, through Prefect's notification blocks."""

from typing import Any

from prefect.blocks.core import Block
from prefect.blocks.notifications import CustomWebhookNotificationBlock

from metersift.settings.operations import NotifySettings
from metersift.tasks.runners import log


def notify(settings: NotifySettings, subject: str, body: str) -> None:
    """A notification that cannot be sent is logged; it never fails the run that it is about."""
    for name in [*settings.blocks, *(["webhook_url"] if settings.webhook_url else [])]:
        try:
            _block(name, settings).notify(body, f"metersift: {subject}")
        except Exception as error:
            # The error's own text may hold the webhook's address, which is a secret.
            log.warning(
                "The notification through %s was not sent (%s).", name, type(error).__name__
            )


def _block(name: str, settings: NotifySettings) -> Any:
    if name in settings.blocks:
        return Block.load(name)
    return CustomWebhookNotificationBlock(
        name="metersift",
        url=str(settings.webhook_url),
        headers=None,
        cookies=None,
        json_data={"subject": "{{subject}}", "body": "{{body}}"},
    )
