"""The embedded Prefect server's database."""

import asyncio

from prefect.server.database import provide_database_interface
from prefect.settings import get_current_settings


def create_if_absent() -> None:
    """Migrate a new database, throwing away one whose first migration was cut off."""
    home = get_current_settings().home
    is_whole = home / "created"
    if is_whole.exists():
        return
    for path in home.glob("prefect.db*"):
        path.unlink()
    asyncio.run(_migrate())
    is_whole.touch()


async def _migrate() -> None:
    interface = provide_database_interface()
    await interface.create_db()
    await (await interface.engine()).dispose()
