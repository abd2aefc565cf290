"""`compozoo report`: one page that shows where and how some runs fail."""
