"""Users' files: recordings, pictures, positions and matrices."""
