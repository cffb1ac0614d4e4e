"""From noisy pseudo-data to evidence, and from a belief to an estimate."""
