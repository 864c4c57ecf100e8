"""Recognising what a project is made of."""
