"""Bills, prices and exchange rates."""
