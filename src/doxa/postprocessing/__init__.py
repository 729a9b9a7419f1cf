"""Measures and exports that are computed from a finished result of any model with agents."""
