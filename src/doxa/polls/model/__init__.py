"""The state-space model of polls: its likelihood, fit and predictions."""
