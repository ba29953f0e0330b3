"""The report of a study that compares samplers and models over several seeds."""
