"""Where a project is read from (a folder, the git index, a revision), and how our own files are written."""
