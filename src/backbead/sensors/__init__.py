"""The sensors: their protocol, their registry, and what all sampled channels share."""
