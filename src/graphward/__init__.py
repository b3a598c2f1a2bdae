"""Security audits for graph neural networks."""
