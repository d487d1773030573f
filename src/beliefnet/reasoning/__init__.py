"""Questions about why: each is a function of a network or of a joint table."""
