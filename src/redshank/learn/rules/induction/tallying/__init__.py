"""The kernel of rule growing."""
