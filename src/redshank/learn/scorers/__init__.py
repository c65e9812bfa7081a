"""The few shapes that every fitted model is exported to. They are plain arrays, and need no training library."""
