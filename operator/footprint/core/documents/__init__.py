"""YAML and JSON text to plain data that remembers its lines, for manifests, settings and kubeconfigs alike."""
