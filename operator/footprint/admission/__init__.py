"""What the API server makes of a pod: its defaults, its refusals, and what its containers are told."""
