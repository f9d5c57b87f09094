"""`compare`: what the judge's preferences between replies mean for the verdict."""
