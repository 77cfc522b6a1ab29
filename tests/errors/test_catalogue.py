import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.errors import retries as retry
from kit.errors.catalogue import ERRORS, WARNINGS, Code, exit_status
from kit.errors.exception import KitError, classify
from kit.errors.retries import Exponential, Retries

TRACE = "b3:" + "5a" * 16
PROMISED = """
E1001 network_error transient 10 503 3 exponential
E1002 network_timeout transient 10 503 3 exponential
E1003 rate_limit transient 10 429 5 linear
E1004 service_unavailable transient 10 503 3 exponential
E1005 transient_io transient 10 503 2 fixed
E1006 lock_contention transient 10 503 3 exponential
E2001 signature_invalid authentication 3 400 0 None
E2002 signature_expired authentication 3 400 0 None
E2003 key_unknown authentication 3 400 0 None
E2004 key_expired authentication 3 400 0 None
E2005 key_revoked authentication 3 400 0 None
E2006 alg_unsupported authentication 3 400 0 None
E2007 hash_mismatch authentication 3 400 0 None
E2008 schema_invalid validation 2 400 0 None
E2009 version_unsupported unsupported 14 400 0 None
E2010 no_evidence permanent 1 400 0 None
E4001 usage_invalid validation 2 400 0 None
E4002 not_found not_found 4 404 0 None
E4003 format_unknown validation 2 400 0 None
E4004 limit_exceeded validation 2 413 0 None
E4005 storage_failed permanent 1 507 0 None
E4006 state_conflict conflict 5 409 0 None
E4007 credentials_invalid authentication 3 401 0 None
E4008 access_denied authorization 3 403 0 None
E4009 not_implemented not_implemented 11 501 0 None
E4010 date_required validation 2 400 0 None
E4011 cancelled cancelled 12 None 0 None
E4012 outcome_unknown unknown_outcome 13 None 0 None
E4013 remote_refused permanent 1 None 0 None
E4999 internal_unexpected internal 70 500 0 None
W3001 provenance_unknown None 0 None 0 None
W3002 degraded_confidence None 0 None 0 None
W3003 stale_data None 0 None 0 None
W3004 partial_mapping None 0 None 0 None
W3005 deprecated_format None 0 None 0 None
W3006 requirement_unmet None 0 None 0 None
"""


def test_explain_gives_what_scripts_rely_on(site):
    fields = "code", "category", "kind", "exitStatus", "httpStatus", "maxAttempts", "backoff"

    lines = site.json("explain").lines

    assert [" ".join(str(line[field]) for field in fields) for line in lines] == PROMISED.strip().splitlines()
    assert set(Code) == ERRORS.keys() | WARNINGS.keys()


@pytest.mark.parametrize("name", ["E2005", "e2005", "key_revoked"])
def test_explain_one_code(site, name):
    text = site.run("explain", name).text

    assert ERRORS[Code.KEY_REVOKED].remedy in text
    assert "authentication" in text
    assert "Exit status  3" in text


def test_explain_refuses_an_unknown_code(site):
    assert site.json("explain", "E9").error["code"] == "E4002"


def test_a_batch_exits_with_its_most_pressing_failure():
    remaining, order = set(ERRORS), []
    while remaining:
        order.append(exit_status(remaining))
        remaining = {code for code in remaining if exit_status([code]) != order[-1]}

    assert order == [12, 70, 13, 10, 3, 5, 4, 14, 11, 2, 1]
    assert exit_status([]) == 0


@given(st.integers(0, 40), st.text("0123456789abcdef", min_size=32, max_size=32))
def test_back_offs(n, digits):
    def delay(code):
        return retry.delay_ms(code, n, "b3:" + digits, Retries())

    base = min(1000 * 2**n, 60_000)
    assert base <= delay(Code.LOCK_CONTENTION) <= min(base * 1.1, 60_000)
    assert delay(Code.RATE_LIMIT) == min(1000 + 1000 * n, 30_000)
    assert delay(Code.TRANSIENT_IO) == 5000


def test_jitter_spreads_by_trace_id_and_can_be_turned_off():
    def delays(retries):
        return {retry.delay_ms(Code.NETWORK_ERROR, 0, f"b3:{n:032x}", retries) for n in range(50)}

    assert len(delays(Retries())) > 20
    assert delays(Retries(Exponential(initial_ms=7, jitter_percent=0))) == {7}


@pytest.mark.parametrize("code", ERRORS)
def test_only_transient_codes_are_retried(code):
    tries, waits = [], []

    def work():
        tries.append(1)
        raise KitError(code)

    with pytest.raises(KitError):
        retry.with_retries(work, Retries(), TRACE, waits.append)

    assert len(waits) == len(tries) - 1 == ERRORS[code].retries
    assert bool(waits) == code.startswith("E1")


def test_an_unclassified_exception_keeps_none_of_its_text():
    error = classify(ValueError("customer-secret"))

    assert error.code == "E4999"
    assert "customer-secret" not in f"{error.message}{error.details}"
