"""One file for each upstream program's way of doing the sum."""
