"""Reading users' files as they are really saved."""
