"""Where a project is read from (a folder, the git index, a revision), users' code, and writing safely."""
