"""Cuts text into chunks that fit a token limit."""
