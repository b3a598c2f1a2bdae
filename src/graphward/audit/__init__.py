"""Audits as plans of independent cells, with one runner and one store."""
