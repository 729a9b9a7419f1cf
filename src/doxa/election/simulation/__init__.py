"""Monte Carlo simulation of a race, with every category of voter on the same draws."""
