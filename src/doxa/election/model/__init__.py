"""The definition of a race: its parameters, fake news and random signals."""
