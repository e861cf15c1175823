"""Keeps track of which inputs a piece of work has read, and of their versions."""
