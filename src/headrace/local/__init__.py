"""Runs a compiled pipeline YAML on this machine, one process for each task. Internal."""

__all__: list[str] = []
