"""Find the lines of an edit that did the harm, and take them out."""
