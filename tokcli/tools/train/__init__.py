"""Trains a tokenizer, saves it, and reports on it."""
