"""The records of runs and their stages."""
