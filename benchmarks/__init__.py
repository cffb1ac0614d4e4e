"""Speed and scale, as ratios measured side by side in one run: `python -m benchmarks [PART ...]`."""
