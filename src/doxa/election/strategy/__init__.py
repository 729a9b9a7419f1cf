"""Optimal fake news, defences against it, and optimal schedules of true information."""
