"""Many runs at once: comparisons, sweeps and lifetimes."""
