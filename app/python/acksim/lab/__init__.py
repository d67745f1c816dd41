"""Runs a scenario on a real broker with real workers, and records what happens."""
