"""One reader and writer for each tokenizer file format."""
