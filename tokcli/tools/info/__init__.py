"""What a tokenizer is, with no text to try it on."""
