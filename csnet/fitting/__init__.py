"""From a scenario to a model: learning its statistics, planning, and checking the plan."""
