"""The as-of date judges, and the host's clock can only refuse."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from kit.trust.claims import Period
from kit.trust.validity import date_error
from tests.documents import LOG4J, cyclonedx
from tests.inventory.stores import openvex, says
from tests.judging import rules

ROOT_DATE, CLOCK = datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 6, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("starts", "ends", "by_clock", "by_stated_date"),
    [
        pytest.param("2026-01-01T23:00:00Z", None, None, None, id="later on the same day"),
        pytest.param("2026-05-31T00:00:00Z", None, None, "E4010", id="after the root was made"),
        pytest.param("2026-06-02T12:00:00Z", None, None, "E4010", id="a day ahead of the clock"),
        pytest.param("2026-06-02T12:00:01Z", None, "E4010", "E4010", id="over a day ahead"),
        pytest.param("2026-02-01T00:00:00Z", "2026-03-01T00:00:00Z", "E4010", "E4010", id="come and gone since"),
        pytest.param(None, "2026-03-01T00:00:00Z", "E4010", None, id="expired since"),
        pytest.param(None, "2026-01-01T00:00:00Z", "E2004", "E2004", id="expired"),
    ],
)
def test_a_period_at_the_roots_date_and_at_a_stated_one(starts, ends, by_clock, by_stated_date):
    errors = [
        date_error([Period(starts, ends)], replace(rules().authority, as_of=ROOT_DATE, clock=clock))
        for clock in (CLOCK, None)
    ]

    assert [error and error.code for error in errors] == [by_clock, by_stated_date]


def test_only_a_clearing_statement_from_the_future_is_refused(site):
    site.trust()
    now = datetime.now(UTC)
    for name, status, days in ("now", "fixed", 0), ("future", "not_affected", 3), ("warning", "affected", 3):
        site.write(f"{name}.json", openvex(says(status, LOG4J, timestamp=(now + timedelta(days)).isoformat())))

    assert site.ingest().outcomes == {"future.json": "E4010", "now.json": "unsigned", "warning.json": "unsigned"}
    assert site.ingest("--as-of", "2026-06-01").outcomes["now.json"] == "E4010"


def test_freshness_under_an_old_root_needs_a_date(site):
    site.trust()
    site.write("a.json", cyclonedx())
    policy, before = site.policy("freshness: {maxAgeDays: 100}"), datetime.now(UTC)

    refused, dated = site.ingest(*policy), site.ingest(*policy, "--as-of", "today")

    assert refused.error["code"] == "E4010"
    assert "W3003" in [warning["code"] for warning in dated.only["warnings"]]
    assert dated.only["diagnostics"]["asOf"] in {f"{day:%Y-%m-%d}T00:00:00Z" for day in (before, datetime.now(UTC))}
    site.run("trust", "renew", "root", "--root-key", "root.key")
    assert site.ingest(*policy).status == 0


def test_a_service_that_was_told_today_moves_on():
    stated = rules()
    following = replace(stated, follows_today=True).at(CLOCK)

    assert stated.at(CLOCK) == stated
    assert (following.basis.as_of, following.authority.clock) == ("2026-06-01T00:00:00Z", None)
