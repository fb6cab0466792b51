"""Renders chat templates in a separate process, and tracks where each character came from."""

MAX_TEMPLATE_LENGTH = 1 << 20
