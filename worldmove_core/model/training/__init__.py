"""From surveys or traces to a model: its tables, its networks, and fine-tuning."""

import os

# Torch's threads otherwise spin while they wait, and beside other work take many times their fair share. OpenMP reads
# this as torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
