"""Learning the atoms of which signals are sparse combinations. Samples and atoms are rows."""
