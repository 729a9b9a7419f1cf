"""Forecasts of the many two-candidate races of one day, and of their total."""
