"""Scripts for building and maintaining the project."""
