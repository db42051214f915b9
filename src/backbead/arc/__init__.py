"""Waveform maths on current and voltage."""
