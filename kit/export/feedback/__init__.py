"""`feedback`: a note for each supplier on what to fix."""
