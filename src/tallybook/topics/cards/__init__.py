"""Task cards."""
