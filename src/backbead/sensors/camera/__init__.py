"""The pool camera: its maths, guards, networks and fitting."""
