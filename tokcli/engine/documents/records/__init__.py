"""The formats that are parsed into rows, and the fields of a record."""
