"""Plumbing that knows nothing of tokenizers: files, threads and versioned JSON."""
