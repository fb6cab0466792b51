"""Renders chat templates in a separate process, and tracks where each character came from."""
