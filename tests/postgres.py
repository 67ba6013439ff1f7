"""A real PostgreSQL on loopback, for as long as a test needs it."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
import sqlalchemy as sql

from tests.helpers import free_port

PASSWORD = "open-sesame"


@contextmanager
def postgres(password):
    """Yields its port. The user is `metersift`."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    # It refuses to run as root.
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder) / "password", user)

        def run(program, *arguments):
            command = [programs[-1] / program, "-D", "db", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        login = ("-U", "metersift", "--auth", "scram-sha-256", "--pwfile", "password")
        run("initdb", *login, "--no-sync", "-E", "UTF8")
        run("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def new_database():
    """A function that gives the address of a new, empty database."""
    with postgres(PASSWORD) as port:
        server = f"metersift:{PASSWORD}@127.0.0.1:{port}"
        engine = sql.create_engine(f"postgresql+psycopg2://{server}/postgres")

        def create():
            name = f"ledger_{uuid4().hex}"
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql(f"CREATE DATABASE {name}")
            return f"postgresql://{server}/{name}"

        yield create
        engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, monkeypatch):
    """Runs a test on each kind of ledger. Name it before `job`. Gives None for field.db."""
    if request.param == "sqlite":
        return None
    url = request.getfixturevalue("new_database")()
    monkeypatch.setenv("METERSIFT_FIELD__DATABASE_URL", url)
    return url
