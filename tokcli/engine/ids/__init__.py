"""Streams of IDs: encoding documents, padding, and the file formats that hold IDs."""
