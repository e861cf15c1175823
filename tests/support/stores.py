"""Fixtures for loopback stores."""
