"""One HTML file that says what a store holds, and works from disk."""
