"""From a conversation to the prompt that a model sees.

    JSON ▶ conversation ▶ sandbox (text, with tracing) ▶ markers (IDs) ▶ breakdown (mask, overhead)

The template runs once, on strings that remember which message they came from. Only text that
the template itself wrote may become a marker.
"""
