"""The web page over a journal: served on loopback, or exported as one file."""
