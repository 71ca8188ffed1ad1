"""The command line: arguments, reading files, writing results."""
