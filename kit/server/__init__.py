"""The intake service: the pipeline and the store behind HTTP."""
