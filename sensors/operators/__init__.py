"""The measurement matrices of a group of sensors."""
