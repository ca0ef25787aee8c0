"""Reading a cluster. Imported only when one is needed, because the Kubernetes client is slow to load."""
