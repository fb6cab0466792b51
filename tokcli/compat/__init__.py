"""Adapters that give tokcli's engine the interface of another library."""
