"""One file for each command. Its function takes the arguments, and returns the exit status."""
