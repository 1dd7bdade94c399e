"""Render result tables as an HTML page, figures and table files."""
