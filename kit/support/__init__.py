"""Support bundles: only what is known to be safe, and enough of it to reproduce a failure."""
