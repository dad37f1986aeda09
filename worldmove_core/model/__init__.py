"""Population synthesis, activity chains, scheduling by diffusion, location choice, mode choice and the week."""
