"""Trials: acquiring signals, decoding them and scoring the outcome."""
