"""Gives a task the code and the packages that its command names."""
