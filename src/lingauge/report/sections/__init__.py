"""One module per core section: each builds the page's and the files' content from a `Study`."""
