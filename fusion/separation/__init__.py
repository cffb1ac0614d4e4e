"""Blind separation of sources that sensors observe mixed."""
