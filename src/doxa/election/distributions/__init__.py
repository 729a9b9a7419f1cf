"""Closed-form distributions of a race's outcome, for voters who are unaware of any fake news."""
