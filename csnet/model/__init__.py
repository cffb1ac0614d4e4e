"""The model: all that nodes and fusion agree on beforehand, and its two uses."""
