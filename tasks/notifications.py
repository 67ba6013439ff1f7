"""Messages for the operator, through Prefect's notification blocks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from prefect.blocks.core import Block
from prefect.blocks.notifications import CustomWebhookNotificationBlock

from metersift.pipelines.job import log
from metersift.settings.operations import NotifySettings


def notify(settings: NotifySettings, subject: str, body: str) -> None:
    """A notification that cannot be sent is logged; it never fails the run that it is about."""
    channels: dict[str, Callable[[], Any]] = {
        name: partial(Block.load, name) for name in settings.blocks
    }
    if settings.webhook_url:
        channels["webhook_url"] = partial(_webhook, settings.webhook_url)
    for name, load in channels.items():
        try:
            block = load()
            # Otherwise Slack, Teams, Mattermost and the like keep their failures to themselves.
            with block.raise_on_failure():
                block.notify(body, f"metersift: {subject}")
        except Exception as error:
            # The error's own text may hold the webhook's address, which is a secret.
            log.warning(
                "The notification through %s was not sent (%s).", name, type(error).__name__
            )


def _webhook(url: str) -> CustomWebhookNotificationBlock:
    return CustomWebhookNotificationBlock(
        name="metersift",
        url=url,
        headers=None,
        cookies=None,
        json_data={"subject": "{{subject}}", "body": "{{body}}"},
    )
