"""The decoders: objects that own their settings, and turn measurements into signals."""
