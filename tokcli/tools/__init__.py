"""One module for each job that is built on a tokenizer."""
