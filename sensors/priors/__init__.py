"""Priors on all sensors' signals together, with their posteriors and their least errors."""
