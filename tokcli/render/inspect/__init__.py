"""Draws the result of `inspect`, on the screen (`view`) or as a web `page`."""
