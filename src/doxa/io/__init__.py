"""Readers and writers that know nothing of the models."""
