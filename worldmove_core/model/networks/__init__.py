"""The location autoencoder, the denoiser and its sampler, and the form in which they see a day."""
