"""What one sensor is: its signal, its operator, its half of a round and its link."""
