"""The belief engine: arrays in, arrays out, on a CPU or a GPU."""
