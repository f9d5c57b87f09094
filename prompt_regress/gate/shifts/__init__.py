"""What changed in the replies, whatever the checks say, and the limits of `max_change`."""
