"""Settings and `status` must read a schedule exactly as Prefect runs it."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from metersift.common.errors import UsageError
from metersift.settings import load_settings
from metersift.settings.cron import next_time, previous_time


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize(
    "cron",
    [
        *("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"),
        *("0 6 5 * *", "0 6 L * *", "0 6 * * 1#2", "0 6 * * L5", "0 6 5 * * 30", "0 6 5 */3 *"),
        *("0 6 5 * mon", "0 6 */10 * 1", "0 6 5 * */2", "30 5 * jan,apr wed-fri"),
    ],
)
def test_an_accepted_schedule_runs_when_prefect_runs_it(cron):
    from prefect.server.schemas.schedules import CronSchedule

    schedule = load_settings(None, [f"schedule.cron={cron}"]).schedule
    start = datetime(2025, 3, 20, tzinfo=ZoneInfo("Europe/Madrid"))
    dates = CronSchedule(cron=cron, timezone="Europe/Madrid").get_dates(4, start)
    dates = [datetime.fromtimestamp(each.timestamp(), start.tzinfo) for each in asyncio.run(dates)]
    dates = [each for each in dates if each > start]
    assert [next_time(schedule.cron, each) for each in [start, *dates[:-1]]] == dates
    assert [previous_time(schedule.cron, each) for each in dates[1:]] == dates[:-1]


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        ("0 0 6 5 * *", "seconds last"),
        ("0 6 30 2 *", "Bad day-of-month"),
        ("0 6 LW * *", "knows no W"),
        ("R 6 5 * *", "not a cron schedule"),
        ("", "not a cron schedule"),
    ],
)
def test_a_schedule_that_would_not_run_as_meant_is_refused(cron, message):
    with pytest.raises(UsageError, match=message):
        load_settings(None, [f"schedule.cron={cron}"])


@pytest.mark.usefixtures("prefect_server")
def test_a_restart_keeps_a_pause(settings):
    from prefect import get_client

    from metersift.servers.deployments import deployments
    from metersift.servers.prefect_client import schedule_state, scheduled_deployment

    def state_after_start():
        deployments(settings.schedule)[-1].apply()
        return schedule_state().state

    assert state_after_start() == "active"
    deployed, client = scheduled_deployment(), get_client(sync_client=True)
    client.update_deployment_schedule(deployed.id, deployed.schedules[0].id, active=False)
    assert state_after_start() == "paused"
