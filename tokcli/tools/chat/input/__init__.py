"""Reads conversations: from JSON in several shapes, or from a rendered prompt."""
