"""From a path, a name or a hub ID to a tokenizer's files, and on to its cached image."""
