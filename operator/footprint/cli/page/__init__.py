"""The HTML page of `report`. Only that command imports it, so that the others start without Jinja."""
