"""Encoders that compress on the node, and check their own error."""
