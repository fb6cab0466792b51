"""From a corpus to counts, and from counts to a tokenizer."""
