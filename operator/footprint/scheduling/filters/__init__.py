"""The filters that need no other subject, one file each."""
