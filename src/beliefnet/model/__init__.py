"""Nodes and tables."""
