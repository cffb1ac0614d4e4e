"""What fusion learns of a recording in training, and how it uses the network on that basis."""
