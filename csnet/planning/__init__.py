"""From a scenario to rates and powers."""
