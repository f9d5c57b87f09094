"""Find the lines of a prompt that no case guards, and propose cases for them."""
