"""What planning, runs and experiments give, as plain typed data."""
