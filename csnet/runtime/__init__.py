"""Where the planner, the sensors and the fusion centre run."""
