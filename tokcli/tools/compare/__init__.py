"""Several tokenizers side by side: over texts, and as vocabularies."""
