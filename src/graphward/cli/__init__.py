"""The command line: parse options, call one function, show progress and errors."""
