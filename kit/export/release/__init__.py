"""`export --accepted`: a folder of originals that ingests again with the same verdicts."""
