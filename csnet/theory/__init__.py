"""What theory says about a network: errors, thresholds and worst cases."""
