"""tokenizer.json, the format of `tokenizers`."""
