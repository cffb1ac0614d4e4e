"""Decoders that see every sensor's matrix and measurements, for comparison with message passing."""
