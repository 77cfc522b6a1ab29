"""What `ingest --bundle` and `bundle create` both take. It imports little, since every `ingest` loads it."""

import click

from kit.cli.options import together

contents_options = together(
    click.option("--deny-word", multiple=True, metavar="WORD", help="Write no bundle that holds it. May be repeated."),
    click.option("--include-names", is_flag=True, help="Put the names of the failing files in the bundle."),
    click.option("--include-inputs", is_flag=True, help="Put the failing files themselves in the bundle, unmasked."),
)
