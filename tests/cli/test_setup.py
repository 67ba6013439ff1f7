import os
import pty
import subprocess
import sys

import pandas as pd
import pytest

from metersift.settings import load_settings
from tests import helpers

BILLS = """Cod. Abonado;Nro. Recibo;F. Ant.;F. Act.;L. Ant.;L. Act.;Dif.;Monto;Estado
0017;901;15/01/2025;15/02/2025;5000;5310,5;310,5;62,10;Vigente
0017;902;15/02/2025;15/03/2025;5310,5;5590,5;280;56,00;Vigente
0018;903;15/01/2025;15/02/2025;7000;7062;62;12,40;Vigente
0018;904;15/02/2025;15/03/2025;7062;7118;56;11,20;Vigente
"""
VISITS = "Abonado,Cuando,Dictamen\n0017,01/02/2025,Enganche\n0018,02/03/2025,Sin novedad\n"


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments, status=0):
        ended = helpers.invoke("--workspace", tmp_path / "workspace", *arguments)
        output = " ".join("".join(capsys.readouterr()).split())
        assert ended == status, output
        return output

    return run


def test_the_mapping_is_worked_out_from_the_values_and_fits_next_months_file(run, tmp_path):
    (tmp_path / "SAP_2025-03.csv").write_text(BILLS)
    assert "it is L. Act. less L. Ant." in run("setup", tmp_path / "SAP_2025-03.csv")
    source = load_settings(tmp_path / "workspace").sources["sap"]
    assert (source.table, source.files) == ("readings", "SAP_*.csv")
    assert source.columns == {
        "customer_id": "Cod. Abonado",
        "period_start": "F. Ant.",
        "period_end": "F. Act.",
        "kwh": "Dif.",
    }
    (tmp_path / "SAP_2025-04.csv").write_text(BILLS)
    run("check", "readings", tmp_path / "SAP_2025-04.csv", "--out", tmp_path / "use.csv")
    assert pd.read_csv(tmp_path / "use.csv")["kwh"].sum() == pytest.approx(708.5)


def test_every_problem_is_named_at_once_and_the_settings_keep_their_comments(run, tmp_path):
    run("init")
    settings = tmp_path / "workspace" / "metersift.yaml"
    settings.write_text("queue:\n  capacity: 7  # two crews\n")
    (visits := tmp_path / "visitas.csv").write_text(VISITS.replace("Abonado", "No"))
    output = run("setup", visits, status=3)
    assert "outcomes that are not known: 'Enganche'" in output
    assert "date_order" in output
    assert not load_settings(settings.parent).sources

    answers = ("--option", "date_order=dmy", "--option", "outcomes.Enganche=fraud")
    for _ in range(2):
        assert "2 rows can be read" in run("setup", visits, *answers)
    assert "capacity: 7  # two crews" in settings.read_text()
    (source,) = load_settings(settings.parent).sources.values()
    assert (source.columns["customer_id"], source.outcomes) == ("No", {"Enganche": "fraud"})


def test_a_register_is_not_guessed_to_be_the_use(run, tmp_path):
    rows = [f"A1,2025-{month:02d}-15,{1000 + 200 * month}" for month in range(1, 7)]
    (path := tmp_path / "bills.csv").write_text("\n".join(["account,read date,X", *rows]))
    assert "No column holds kwh" in run("setup", path, status=3)


def test_on_a_terminal_it_asks(tmp_path):
    (tmp_path / "visitas.csv").write_text(VISITS)
    keyboard, terminal = pty.openpty()
    # The guesses are right; dates are day first; 'Enganche' is fraud.
    os.write(keyboard, b"y\n1\n1\n")
    command = [sys.executable, "-m", "metersift", "setup", "visitas.csv"]
    done = subprocess.run(command, stdin=terminal, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    source = load_settings(tmp_path / "workspace").sources["visitas"]
    assert (source.date_order, source.outcomes) == ("dmy", {"Enganche": "fraud"})
