"""Utilities that every layer shares. They know nothing of any model."""
