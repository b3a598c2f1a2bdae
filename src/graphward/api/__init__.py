"""The public functions: they resolve names and files to objects, and write outputs."""
