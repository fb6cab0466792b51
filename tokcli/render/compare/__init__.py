"""`compare` on the screen (`sections`, `cuts`), on a `page`, and as `records`."""
