"""From run records to tables, reports and the numbers in the docs."""
