"""`push`, from a site that the `sender` fixture has prepared."""

from tests.push.stand_in import KEY

OPTIONS = "--token-file", "key", "--policy", "policy.yaml"


def push(site, url, *options, to="kit"):
    run = site.json("push", url, *OPTIONS, "--to", to, *options)
    for unwanted in KEY, "words of the server's own", "127.0.0.1":
        assert unwanted.encode() not in run.stdout + run.stderr
    return run


def outcomes(run):
    """For each line, the delivery's status, the error's code or "skipped"."""
    return [
        line["delivery"]["status"] if "delivery" in line else line["error"]["code"] if "error" in line else "skipped"
        for line in run.by_input.values()
    ]
