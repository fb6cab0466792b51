"""The engine that every command shares. It never prints."""
