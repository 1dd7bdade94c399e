"""Reading users' text and table files, and declaring result tables."""
