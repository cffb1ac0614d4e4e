"""Linear steps: from an estimate and the measurements to new pseudo-data."""
