"""Values, results, the rig and errors: what every other package shares."""
