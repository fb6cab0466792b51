"""Helpers that need no `Spec`: files, buffers, threads, versioned JSON and byte-level text."""
