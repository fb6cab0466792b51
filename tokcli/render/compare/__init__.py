"""Draws the result of `compare`: on the screen (`view`), as a web `page`, or as `markdown`."""
