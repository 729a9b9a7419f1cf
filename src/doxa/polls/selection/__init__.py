"""Select from a poll table the polls of one race and one line-up."""
