"""Routing: the relations, a packet's choice among their offers, and their analysis."""
