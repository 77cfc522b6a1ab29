"""Sends accepted documents on, and knows afterwards which of them arrived."""
