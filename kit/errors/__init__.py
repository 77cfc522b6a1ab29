"""Every code, the one exception, and when to try again."""
