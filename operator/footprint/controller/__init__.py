"""The operator: handlers -> cache -> dirty keys -> evaluate -> writer."""
