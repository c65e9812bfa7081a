"""Builders that tests share. They use nothing of the product, so that they cannot share its mistakes."""
