"""The immutable graph, splits, flips, statistics, readers and data sets."""
