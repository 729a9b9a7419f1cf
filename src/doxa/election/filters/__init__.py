"""Bayesian filters: the posterior of each category of voter, given a signal."""
