"""From a conversation to the prompt that a model sees.

    reading ▶ conversation ▶ sandbox (text and origins) ▶ markers (IDs) ▶ breakdown (mask, overhead)

The template runs on strings that remember which message they came from. Only text that the
template itself wrote may become a marker. `worker`, `environment` and `tracing` run in the
sandbox's process, and the rest in ours.
"""
