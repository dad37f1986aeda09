"""Scenarios: a stored run, changed only for the people whom a change touches."""
