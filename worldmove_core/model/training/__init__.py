"""From surveys or traces to a model: its tables, its networks, and fine-tuning."""
