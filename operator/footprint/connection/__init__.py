"""Reaches the cluster that kubectl would reach, as the user that kubectl would be. Operator and plugin both use it.

`kubeconfig` chooses the server and the user, `credentials` keeps the user logged in, and `client` sends requests.
`flags` imports no network library, so the plugin's offline commands can use it and still start quickly.
"""
