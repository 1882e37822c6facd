"""The processes behind `wakeline up`."""
