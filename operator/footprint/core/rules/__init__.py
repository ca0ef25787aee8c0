"""The rules of Kubernetes and Kueue as pure functions, with one file for each component that they come from."""
