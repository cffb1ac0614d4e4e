"""Bundled scenario files, and scripts that reproduce the papers."""
