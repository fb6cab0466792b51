"""`inspect` on the screen (`view`), on a `page`, and as JSON `records`."""
