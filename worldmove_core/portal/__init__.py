"""The portal's server, jobs and maps."""
