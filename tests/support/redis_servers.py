"""Fixtures for real Redis servers."""
