"""`serve`: the intake service."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from kit.api.log import log_file, logging_to
from kit.cli.console import Console
from kit.cli.options import PATH, command, rules_options, store_label, store_option
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.verdict import Output
from kit.trust.tokens import is_loopback, read_tokens


class Listening(Output):
    url: str
    port: int


class ListeningLine(Output):
    """Printed once requests are taken."""

    listening: Listening


_COUNT = click.IntRange(1)


@command("serve", checks_kit_itself=True)
@click.option("--token-file", type=PATH, required=True, metavar="FILE", help="A token a line. `read-only` may follow.")
@click.option("--port", type=click.IntRange(0, 65535), default=8470, metavar="N", help="Default: 8470. 0 picks one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1.")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="Its private key, unless that is in the same file.")
@click.option("--behind-proxy", is_flag=True, help="Allow another address without TLS, which a proxy then adds.")
@store_option
@rules_options
@click.option("--rate-limit", type=_COUNT, default=6000, metavar="N", help="A minute, for each token. Default: 6000.")
@click.option("--max-requests", type=_COUNT, default=256, metavar="N", help="In progress at once. Default: 256.")
@click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="Worker processes. Default: one a core, at least 2."
)
@click.option("--log", type=PATH, metavar="FILE", help="Write a JSON log, which holds no file names or tokens.")
def serve(
    console: Console,
    token_file: Path,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    store: Path | None,
    rate_limit: int,
    max_requests: int,
    jobs: int | None,
    log: Path | None,
    **options: Any,
) -> None:
    """Take documents over HTTP, and judge and store them as `ingest` does."""
    from kit.server.app import Service
    from kit.server.auth import AccessControl
    from kit.server.listen import Tls, bind, listen
    from kit.server.readers import Readers
    from kit.server.uploads import current
    from kit.server.workers import Workers
    from kit.server.writer import Writer

    site, log_target = console.open(store, jobs=jobs, **options), console.log(log)
    site.guard_outputs({"--log": log_file(log_target)}, [token_file, tls_cert, tls_key])
    with logging_to(log_target, site.describe) as write_log:
        rules = current(site.rules(), site.clock())
        access = AccessControl(read_tokens(token_file), rate_limit, max_requests, rules.authority.policy.limits)
        if tls_key and not tls_cert:
            raise KitError(Code.USAGE_INVALID, "A required option or argument is missing.", option="--tls-cert")
        if tls := Tls(tls_cert, tls_key) if tls_cert else None:
            tls.check()
        elif not (is_loopback(host) or behind_proxy):
            remedy = "Give `--tls-cert` and `--tls-key`, or `--behind-proxy` if a proxy in front adds TLS."
            raise KitError(Code.USAGE_INVALID, "Plain HTTP would show the tokens to the network.", remedy=remedy)
        with site.opened("create") as opened:
            site.apply_revocations(opened, rules)
        with (  # The workers come first, so that they inherit no socket, store or thread.
            closing(Workers(rules, jobs or max(2, site.jobs))) as workers,
            bind(host, port) as bound,
            closing(Writer(site, rules)) as writer,
            closing(Readers(site, access)) as readers,
        ):
            port = bound.getsockname()[1]
            url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

            def announce() -> None:
                if console.json:
                    console.line(ListeningLine(Listening(url, port)))
                else:
                    console.say(f"Listening on {url}. Storing in {store_label(store)}, as of {rules.basis.as_of}.")
                console.flush()

            listen(
                Service(site, rules, access, workers, writer, readers, write_log).app(), access, bound, tls, announce
            )


SCHEMAS = {"serve-output": ListeningLine}
