"""All of grammarc that needs torch: model adapters, decoding, nudging, losses, energy networks and batch jobs."""
