"""A short visit in Firefox, driven through its own Marionette protocol: Playwright needs a build of its own."""

import json
import socket
import subprocess
import time
from collections import Counter

import pytest

from tests.report import sites
from tests.report.reading import FINDINGS, as_facts, finding_of
from tests.site import environment, needs

_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}


@pytest.fixture
def firefox(tmp_path):
    """A function that sends one command, and gives its value."""
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--no-remote", "--marionette", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment(HOME=str(tmp_path)), **quiet) as process:
        try:
            with socket.create_connection(("127.0.0.1", _port(profile)), 120) as link, link.makefile("rwb") as stream:

                def send(name, **arguments):
                    message = json.dumps([0, 1, f"WebDriver:{name}", arguments]).encode()
                    stream.write(b"%d:%b" % (len(message), message))
                    stream.flush()
                    _, _, error, result = _receive(stream)
                    assert error is None, error
                    return result.get("value")

                _receive(stream)
                send("NewSession")
                yield send
        finally:
            process.terminate()


def _port(profile):
    for _ in range(1200):
        if (written := profile / "MarionetteActivePort").exists() and (port := written.read_text().strip()):
            return int(port)
        time.sleep(0.1)
    pytest.fail("Firefox did not start")


def _receive(stream):
    length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
    return json.loads(stream.read(int(length)))


@needs("firefox-esr")
def test_firefox_shows_the_same_facts_and_keeps_the_search_in_the_address(firefox, tmp_path):
    reported = sites.conflicting(tmp_path, 3)

    def evaluate(expression):
        return firefox("ExecuteScript", script=f"return {expression}", args=[])

    firefox("Navigate", url=reported.page().as_uri() + "#product?name=truck&state=all")
    assert as_facts(evaluate(f"({FINDINGS})()")) == Counter(map(finding_of, reported.matches("scan", "truck")))

    [box] = firefox("FindElement", using="css selector", value="#query").values()
    firefox("ElementSendKeys", id=box, text="@angular/core")
    firefox("Refresh")
    assert evaluate("document.querySelector('.shown h1').innerText") == "1 product contains @angular/core"
    firefox("Back")
    assert evaluate("location.hash") == "#product?name=truck&state=all"
