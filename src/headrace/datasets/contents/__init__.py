"""Finds damage in a file without a manifest, with its format's own checksums and end markers."""
