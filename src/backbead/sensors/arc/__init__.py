"""The arc's current and voltage: their maths, guards, networks and fitting."""
