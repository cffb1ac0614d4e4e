"""Turning many sensors' messages into signals."""
