"""The encoder, the denoiser, the sampler and their training."""
