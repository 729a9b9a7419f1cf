"""The compiled network step, for processors and for CUDA: arrays in, arrays out."""
