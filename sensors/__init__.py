"""What one node is: its prior, its matrix, its encoder, its half of a round and its link."""
