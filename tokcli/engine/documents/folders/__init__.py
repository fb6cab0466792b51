"""Lists whatever holds files: a local folder, an archive, a URL, or a list of names."""
