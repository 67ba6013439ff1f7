import pytest

from metersift.pipelines.results.case import gather_case, write_case
from metersift.pipelines.results.pipeline import gather_results, write_results
from tests import helpers
from tests.results.conftest import bills_of, visits_of


@pytest.mark.parametrize("has_bills", [True, False])
def test_pages_need_nothing_but_a_visit(new_job, has_bills):
    tables = {"readings": bills_of("a", [10] * 15 + [4] * 9)} if has_bills else {}
    helpers.ingest(new_job, tables | {"inspections": visits_of(("a", "2024-10-01", "fraud"))})
    case = gather_case(new_job, "a")
    assert "Fraud was found on 1 Oct 2024" in write_case(new_job, case).read_text()
    claim = case.billing.claims["highest_before"]
    assert (claim and claim.unbilled_kwh) == (6 * 183 if has_bills else None)
    folder = write_results(new_job, gather_results(new_job, None, None))
    assert "Frauds found: 1" in (folder / "report.html").read_text()
