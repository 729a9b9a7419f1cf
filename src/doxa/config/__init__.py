"""One schema for each model. Its fields are both a study's keys and a command's options.

A schema imports its model only in `build`, so that a command's help does not load NumPy.
"""
