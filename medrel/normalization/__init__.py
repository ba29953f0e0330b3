"""Ingredients, classes, codes and doses."""
